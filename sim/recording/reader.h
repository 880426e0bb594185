/* Reads a recording: the launches of a whole program, with their code and data. */
#pragma once

#include "base/map.h"
#include "launch/arguments.h"
#include "recording/format.h"

/* A launch that was kept, and the launches that it stands for. */
typedef struct {
    struct json_t *entry;
    const char *place; /* "run1/process-1.jsonl:3" */
    uint64_t ordinal;  /* among its process's launches of that kernel and shape, from 1 */
    Counts counts;
} KeptLaunch;

/* The launches of one kernel and shape. */
typedef struct {
    const char *symbol;
    const char *name;          /* demangled, with its parameter list */
    const char *code, *source; /* names of content; `source` may be NULL */
    Launch shape;
    Counts counts;
    /* Warp instructions, where they were counted: if each launch were like its kept one, and in fact. */
    double assumed_work, executed_work;
    VEC(KeptLaunch) kept; /* none when the recorder was told to leave the kernel out */
} LaunchGroup;

/* `ProgramRecording recording = {0}` is ready. */
typedef struct {
    Arena arena;
    const char *folder;
    const char *command; /* its words, with spaces between */
    const char *device;  /* NULL when no process used one */
    unsigned arch;
    bool is_real;            /* a GPU ran it */
    bool is_incomplete;      /* it may lack launches that a sound run makes */
    long long status;        /* the program's; 0 when it is unknown */
    VEC(LaunchGroup) groups; /* in the order of their first launches */
    Map group_numbers;
    uint64_t largest_launch_bytes; /* of memory */
} ProgramRecording;

/* Whether it is a folder with a recording's header. */
bool recording_is_at(const char *path);

/* Reads no content. What the recording lacks becomes an assumption in `diag`. The caller frees `recording`,
 * also after a failure. */
bool recording_read(const char *folder, ProgramRecording *recording, Diag *diag);
void recording_free(ProgramRecording *recording);

/* The step of recording_read that adds one process. `name` is the journal's, for messages. */
bool recording_add_process(ProgramRecording *recording, const char *name, const Buffer *journal,
                           const Buffer *counts, Diag *diag);

/* The one that stands for most launches. The group must have one. */
const KeptLaunch *group_typical_launch(const LaunchGroup *group);

/* Whether zeros, or earlier contents, stand in for some of its memory. */
bool kept_launch_lacks_data(const KeptLaunch *kept);

/* Its shape, its parameters, and a buffer at its real address for each allocation and variable. The caller
 * frees `launch`, also after a failure. */
bool recording_load_launch(const ProgramRecording *recording, const LaunchGroup *group,
                           const KeptLaunch *kept, KernelLaunch *launch, Diag *diag);

/* ---- choose.c */

typedef struct {
    const ProgramRecording *recording;
    const LaunchGroup *group;
    const KeptLaunch *kept;
} RecordedLaunch;

#define LEFT_OUT_REASON "only counted, because of the --kernel that record was given"

bool recording_check_launches(const ProgramRecording *recording, Diag *diag);

/* `numbers` is "N" for a group or "N:K" for one of its kept launches, both from 1. Without it, `kernel`
 * chooses as it does in a file of source. Either may be NULL. */
bool recording_choose(const ProgramRecording *recording, const char *kernel, const char *numbers,
                      RecordedLaunch *chosen, Diag *diag);
/* "N:K" */
const char *recorded_launch_numbers(RecordedLaunch launch, Arena *arena);

/* ---- For load.c. */

bool sides_from_json(const struct json_t *sides, Dim3 *dim);
