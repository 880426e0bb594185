/* Which trips of a script's repeats a warp takes, and how many visits that comes to. */
#pragma once

#include "trace/text/script.h"

typedef struct {
    uint32_t max_trips;  /* 0 keeps every trip */
    bool spare_barriers; /* a repeat that holds a barrier is kept whole */
} Shortening;

/* Consecutive trips that the same lanes take; `kept` of them stand for all. Empty after the last trip. */
typedef struct {
    uint64_t first, length, kept;
    uint32_t mask;
    bool scattered; /* the kept ones are spread over the run */
} Run;

/* A fault is reported at `at` in the source. */
bool script_evaluate(const Script *script, const Expr *expr, const char *at, const Position *position,
                     uint32_t mask, Lanes *lanes, Diag *diag);
/* Those of the lanes in `mask` that take the choice's body. */
bool choice_taken(const Script *script, const Node *choice, const Position *position, uint32_t mask,
                  uint32_t *taken, Diag *diag);
/* The run that starts at trip `first`, for the lanes in `mask`. */
bool repeat_run(const Script *script, const Node *repeat, const Position *position, uint32_t mask,
                uint64_t first, Shortening shortening, Run *run, Diag *diag);
/* The trip that is kept at `index`, and how many it stands for. */
uint64_t run_trip(const Run *run, uint64_t index, double *weight);

/* PathSource.count. */
bool script_count(const PathSource *paths, uint64_t block, double *visits, Diag *diag);
/* Shortens so that the block's warps still meet at their barriers. Fails if a stream would be too long. */
bool script_plan_shortening(const Script *script, uint64_t block, uint32_t max_trips, Shortening *shortening,
                            Diag *diag);
