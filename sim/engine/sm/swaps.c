/* Shared memory adds floats by loops of compare-and-swap. The trace has the retries that a warp's own lanes
 * cause. A swap also fails if another warp has changed the word since it was read, so warps succeed on one
 * word only so often. */
#include "engine/sm/sm.h"

enum { SWAP_PLACES = 4096 };

typedef struct LastSwap {
    uint64_t place, warp;
    double at;
} LastSwap;

double swaps_take_turn(Lsu *lsu, const LsuRequest *request)
{
    if (!lsu->swaps) lsu->swaps = xcalloc(SWAP_PLACES, sizeof *lsu->swaps);
    const Access *access = request->access;
    uint64_t warp = request->first_local_line;
    double end = lsu->free_at;
    for (uint32_t lanes = access->mask; lanes; lanes &= lanes - 1) {
        uint32_t address = (uint32_t)access_address(access, (unsigned)__builtin_ctz(lanes));
        uint64_t place = request->cta << 32 | address;
        LastSwap *last = &lsu->swaps[mix64(place) % SWAP_PLACES];
        double at = lsu->free_at;
        if (last->warp && last->place == place)
            at = MAX(at, last->at + (last->warp == warp ? 0 : lsu->machine->shared_swap_cycles));
        *last = (LastSwap){place, warp, at};
        end = MAX(end, at);
    }
    return end;
}
