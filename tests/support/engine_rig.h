/* Runs a few lines of SASS on a small machine, and records when each warp issued what. */
#pragma once

#include "engine/predict.h"

enum { RIG_WARPS = 16, RIG_ISSUES = 256, RIG_SYNCING = 4 };

typedef struct {
    /* One SM with one scheduler, and odd values that no calibration will change. */
    Machine machine;
    Launch launch;
    Resources resources;
    /* Every warp runs each basic block in turn, `trips` times if the block branches to itself. */
    unsigned trips;
    /* Every access is at its operand's offset, plus these multiples of the lane, trip, warp and block. */
    int64_t lane_stride, trip_stride, warp_stride, block_stride;
    bool exact;
    bool is_unwatched; /* there is no observer, so only `prediction` is a result */
    /* By warp of the CTA: the records of its visits to each of the first basic blocks, up to one whose
     * `access` is 0. */
    Sync syncs[RIG_SYNCING][RIG_SYNCING][RIG_SYNCING];

    /* Results. The first three are by warp, in the order in which the warps started. */
    Cycle started[RIG_WARPS];
    Cycle issued[RIG_WARPS][RIG_ISSUES];
    Cycle stalled[RIG_WARPS][STALL_COUNT];
    Prediction prediction; /* without `insts` */
    char error[256];
} Rig;

void rig_init(Rig *rig);
/* `code` has one instruction a line. False, with `error` set, when the engine refuses it. Fails the test if
 * the observer's calls do not cover each cycle of each warp once. */
bool rig_run(Rig *rig, const char *code);
/* The same for a trace with machine code, which brings its own launch, addresses and records. */
bool rig_run_trace(Rig *rig, const char *text);
