/* What the parts of the exercise checker share. */
#pragma once

#include "base/map.h"
#include "study/exercises.h"

/* ---- read_set.c: a set as its author wrote it. */

enum { MAX_SET_BYTES = 1 << 20, MAX_DEFINITIONS = 256, MAX_EXERCISES = 100 };

/* A formula, or a template: text with ${formulas} in it. */
typedef struct {
    const char *text; /* NULL when the set has no such line */
    unsigned long line;
    size_t scope; /* how many definitions come before it; it can name only those */
} Snippet;

typedef enum {
    DEFINE_VARY,
    DEFINE_TRY,
    DEFINE_LET,
    DEFINE_TRACE,
    DEFINE_RUN,
    DEFINE_OCCUPANCY
} DefinitionKind;

typedef struct Definition {
    DefinitionKind kind;
    const char *name;
    Snippet body;                   /* a formula, a trace, or flags */
    WordList values;                /* of a vary or a try */
    const struct Definition *trace; /* of a run */
    Snippet common_flags;           /* of a run or an occupancy */
} Definition;

/* What a changed trace need not keep. */
typedef struct {
    bool launch, inputs, results, chains, waits;
    bool fewer[OP_COUNT];
} Allowances;

typedef struct {
    const char *id;
    unsigned long line;
    Snippet question, answer, goal;
    const Definition *shown; /* with a goal, the run whose trace is to be changed */
    double points;
    double tolerance; /* below 0 when none is stated */
    bool is_share;    /* the tolerance is a share of the answer */
    Allowances allowed;
} Exercise;

typedef struct {
    Arena arena;
    const char *file, *title;
    Definition *definitions;
    Exercise *exercises;
    size_t definition_count, exercise_count;
} ExerciseSet;

/* The caller frees the arena, also after a failure. */
bool set_read(const InputFile *input, ExerciseSet *set, Diag *diag);
/* Among the first `scope`; NULL when absent. */
const Definition *set_find(const ExerciseSet *set, size_t scope, const char *name, size_t length);

/* Without the blanks around it. */
char *trimmed(const char *text, size_t length, Arena *arena);
/* Only its letters and digits, in lower case: what is compared of an id. */
char *plain_key(const char *text, size_t length, Arena *arena);

/* ---- draw.c: a set with one seed's values, and the runs that its formulas name. */

/* Runs that are done, by their trace and flags. Students who draw the same numbers share them. */
typedef struct {
    FigureSource *source;
    json_t *done;
} RunStore;

typedef struct {
    const ExerciseSet *set;
    RunStore *runs;
    Diag *diag;
    Arena arena;
    const char *values[MAX_DEFINITIONS]; /* of each vary, and of each try that is being searched */
    json_t *yours;                       /* the figures of the student's trace, in a goal */
    const char *yours_read;              /* those that the goal has read, in words; or NULL */
    unsigned depth;
    size_t steps, simulations;
} Draw;

#define draw_fail(draw, snippet, ...)                                                                        \
    diag_fail_at((draw)->diag, (&(Place){.file = (draw)->set->file, .line = (snippet)->line}), __VA_ARGS__)

enum { MAX_SEED_BYTES = 200 };

/* In lower case, with single spaces: the form that the numbers are drawn from. NULL if it is no seed. */
const char *seed_normalise(const char *typed, Arena *arena, Diag *diag);
/* The caller frees its arena. */
Draw draw_start(const ExerciseSet *set, const char *seed, RunStore *runs, Diag *diag);
bool draw_flags(Draw *draw, const Definition *run, RunFlags *flags);
/* Borrowed from the store. NULL on failure. */
json_t *draw_figures(Draw *draw, const Definition *run);
/* Its strings go in the draw's arena. */
bool draw_worksheet(Draw *draw, Worksheet *worksheet);
/* A trace that starts in that line of a file, with blank lines before it so that messages give its place. */
InputFile placed_trace(const char *file, unsigned long line, const char *text, Arena *arena);

/* ---- formula.c */

bool formula_value(Draw *draw, const Snippet *formula, double *value);
/* NULL on failure. */
const char *template_fill(Draw *draw, const Snippet *template);

/* ---- work.c: what a typed trace does, whatever its order and whichever threads do it. */

/* Where a value comes from. */
typedef struct {
    uint32_t least, most; /* of the hashes of the global words that feed it: equal sets give equal pairs */
    uint32_t opcodes;     /* a bit for each kind of arithmetic on the way; several share one */
    uint32_t chain;       /* the most dependent operations in a row, since it was last in memory */
} Lineage;

typedef struct {
    const char *buffer;
    uint64_t offset;
    bool is_loaded, is_stored;
    Lineage stored;
} GlobalWord;

typedef struct {
    Arena arena;
    Launch launch;
    bool shares_work;
    double amounts[OP_COUNT]; /* lanes whose result is used; for an access, their bytes */
    uint64_t waits;           /* waits and arrivals */
    uint64_t shared_words;    /* different ones that are loaded, added over the blocks */
    uint32_t inputs;          /* the most registers that a warp needs from its start */
    VEC(GlobalWord) words;
    Map word_places; /* from word_key to a place in `words`, plus 1 */
} TraceWork;

/* Fails on anything but a small typed trace. The caller frees `work`, also after a failure. */
bool work_measure(const InputFile *trace, TraceWork *work, Diag *diag);
/* NULL when the trace never touches that word. */
const GlobalWord *work_word(const TraceWork *work, const char *buffer, uint64_t offset);
void work_free(TraceWork *work);

/* ---- guards.c: what `changed` leaves out of the work, as a sentence; NULL for nothing. */
const char *work_missing(const TraceWork *original, const TraceWork *changed, const Allowances *allowed,
                         Arena *arena);

/* ---- read_sheet.c: answers as students save and type them. */

enum { MAX_SHEET_BYTES = 256 << 10 };

typedef struct {
    const char *text; /* NULL when it is blank */
    unsigned long line;
    bool is_repeated; /* with different texts */
} Answer;

typedef struct {
    Answer seed, fingerprint;
    Answer *answers;   /* one for each exercise */
    const char *stray; /* a remark on the first answer whose id is unknown, or NULL */
} Sheet;

bool sheet_read(const InputFile *input, const ExerciseSet *set, Arena *arena, Sheet *sheet, Diag *diag);

/* ---- read_number.c */

/* What a typed number can mean. 1,352 and 75% have two readings, too far apart for one to be a second guess.
 * Gives why it is no number, or NULL. */
const char *number_readings(const char *typed, double readings[2]);

/* ---- judge.c */

/* Fails only on a fault of the set. The mark's strings last as long as the draw and the answer. */
bool judge(Draw *draw, const Exercise *exercise, const PosedExercise *posed, const char *file,
           const Answer *answer, Mark *mark);
