/* A student's questions and a class's marks, as plain values like those of result.h. */
#pragma once

#include "study/result.h"

enum { ANSWERS_VERSION = 1 };

/* A flag of the command, without its dashes. `value` is NULL for a switch. */
typedef struct {
    const char *name, *value;
} RunFlag;

typedef struct {
    const RunFlag *items;
    size_t count;
} RunFlags;

typedef struct {
    const char *id, *question;
    double points;
    bool wants_trace;
    const char *trace; /* to read, or to change; may be NULL */
    RunFlags flags;    /* under which the question is asked */
} PosedExercise;

/* A set of exercises, with one student's numbers. */
typedef struct Worksheet {
    Arena arena;
    const char *title, *seed;
    const char *fingerprint; /* of the questions, so that a sheet can say which ones it answers */
    PosedExercise *exercises;
    size_t count;
} Worksheet;

typedef enum { VERDICT_BLANK, VERDICT_UNREADABLE, VERDICT_WRONG, VERDICT_RIGHT } Grading;

static inline const char *verdict_key(Grading verdict)
{
    static const char *const KEYS[] = {"blank", "unreadable", "wrong", "right"};
    return KEYS[verdict];
}

typedef struct {
    Grading verdict;
    double score;
    const char *answer;  /* a number as it was typed, else NULL */
    const char *comment; /* may be NULL */
} Mark;

/* Its answer and its comment; "" when it has neither. */
static inline const char *mark_words(const Mark *mark, Arena *arena)
{
    if (mark->answer && mark->comment) return arena_format(arena, "%s (%s)", mark->answer, mark->comment);
    return mark->answer ? mark->answer : mark->comment ? mark->comment : "";
}

typedef struct {
    const char *file, *seed; /* the seed may be NULL when there is a problem */
    const char *problem;     /* why it has no marks, or NULL */
    const char *notes;       /* what the marker should look at, or NULL */
    double score;
    Mark *marks; /* one for each exercise */
} MarkedSheet;

typedef struct Markbook {
    Arena arena;
    const char *title;
    WordList ids;
    double points;
    VEC(MarkedSheet) sheets;
} Markbook;
