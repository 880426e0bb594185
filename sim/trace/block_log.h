/* Watches which blocks a simulation asks a trace for, so that an export can record those very blocks. */
#pragma once

#include "trace/trace.h"

typedef struct {
    uint64_t block;
    double insts;
} CountedBlock;

typedef struct {
    PathSource paths;
    const Trace *watched;
    VEC(uint64_t) opened;
    VEC(CountedBlock) counted;
} BlockLog;

/* Gives the trace to simulate, on one thread. `log` must not move while that is in use. */
Trace block_log_watch(BlockLog *log, const Trace *trace);
void block_log_free(BlockLog *log);
