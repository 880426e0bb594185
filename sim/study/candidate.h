/* One variant of a subject as code, whichever allocator made it, and its trace for the engine. */
#pragma once

#include "engine/predict.h"
#include "exec/executor.h"
#include "study/subject.h"

typedef struct {
    Variant variant;
    Build build;      /* its refusal, notes, resources and digest; a cubin only if the compiler made it */
    bool reallocated; /* by the built-in allocator, from Subject.original */
    Program program;  /* has no instructions until candidate_read, unless `reallocated` */
} Candidate;

/* A variant that the allocator refuses is a success with a refusal. Only the built-in allocator looks at
 * `machine`; `dump` may be NULL, and receives its passes. Call candidate_free in any case. */
bool candidate_build(Candidate *candidate, const Subject *subject, const Machine *machine, Variant variant,
                     Buffer *dump, Diag *diag);
/* Fills in the program, which can cost more than the build did. */
bool candidate_read(Candidate *candidate, const Subject *subject, Diag *diag);
void candidate_free(Candidate *candidate);

/* `trace` is ready for predict, any number of times and from any thread. It serves every Machine whose fixed
 * latencies are those that it was opened with. It points into the Playback, which must not move. */
typedef struct {
    Trace trace;
    Executor *executor;
    Program retimed; /* used where the control fields had to be derived */
} Playback;

/* For a candidate that has been read. It and the subject must outlive the playback. Call playback_close in
 * any case. */
bool playback_open(Playback *playback, const Subject *subject, const Candidate *candidate,
                   const Machine *machine, Diag *diag);
void playback_close(Playback *playback);
