#include "trace/block_log.h"

#include "trace/walk.h"

static BlockStream *open_block(const PathSource *paths, uint64_t block, uint32_t max_trips, Diag *diag)
{
    BlockLog *log = (BlockLog *)paths;
    VEC_PUSH(&log->opened, block);
    return log->watched->paths->open(log->watched->paths, block, max_trips, diag);
}

static bool count_block(const PathSource *paths, uint64_t block, double *visits, Diag *diag)
{
    BlockLog *log = (BlockLog *)paths;
    const Program *program = log->watched->program;
    double insts = 0;
    for (uint32_t i = 0; i < program->block_count; i++) insts -= visits[i] * program->blocks[i].count;
    if (!trace_count_visits(log->watched, block, visits, diag)) return false;
    for (uint32_t i = 0; i < program->block_count; i++) insts += visits[i] * program->blocks[i].count;
    VEC_PUSH(&log->counted, (CountedBlock){block, insts});
    return true;
}

Trace block_log_watch(BlockLog *log, const Trace *trace)
{
    *log = (BlockLog){.paths = {.open = open_block, .count = count_block}, .watched = trace};
    Trace watching = *trace;
    watching.paths = &log->paths;
    return watching;
}

void block_log_free(BlockLog *log)
{
    VEC_FREE(&log->opened);
    VEC_FREE(&log->counted);
}
