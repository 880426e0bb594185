#include "engine/walk.h"

bool walk_block(const Trace *trace, uint64_t block, uint32_t max_trips,
                bool (*see)(void *context, const Visit *visit), void *context, Diag *diag)
{
    BlockStream *stream = trace->paths->open(trace->paths, block, max_trips, diag);
    if (!stream) return false;
    unsigned warps = launch_warps_per_block(&trace->launch);
    Step step = STEP_END;
    /* The warps go in turn, so that a provider need not hold one's whole path while another reaches a
     * barrier. */
    uint64_t running = UINT64_MAX >> (64 - warps);
    for (unsigned warp = 0; running && step != STEP_ERROR; warp = (warp + 1) % warps) {
        if (!(running >> warp & 1)) continue;
        Visit visit;
        step = stream->next(stream, warp, &visit, diag);
        if (step == STEP_END) running &= ~((uint64_t)1 << warp);
        if (step == STEP_VISIT && !see(context, &visit)) break;
    }
    stream->close(stream);
    return step != STEP_ERROR;
}
