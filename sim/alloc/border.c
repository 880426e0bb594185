/* Which values stay in registers from one block to the next. */
#include "alloc/next_use.h"
#include "alloc/spiller.h"

/* The deepest loop that the bundle leads into from outside, or NONE. */
static uint32_t loop_entered(const Code *code, uint32_t bundle)
{
    const BasicBlock *blocks = code->program->blocks;
    uint32_t header = NONE;
    FOR_LIST (block, &code->flow.starting, bundle)
        if (code->flow.blocks[*block].loop_end != NONE &&
            (header == NONE || blocks[*block].loop_depth > blocks[header].loop_depth))
            header = *block;
    return header;
}

static bool is_written_in(const Spiller *spiller, uint32_t value, uint32_t first_block, uint32_t last_block)
{
    const uint32_t *blocks = spiller->writes_of.items;
    uint32_t low = spiller->writes_of.start[value], end = spiller->writes_of.start[value + 1];
    for (uint32_t high = end; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (blocks[middle] < first_block)
            low = middle + 1;
        else
            high = middle;
    }
    return low < end && blocks[low] <= last_block;
}

static bool is_written_in_loop(const Spiller *spiller, uint32_t value, uint32_t header)
{
    return is_written_in(spiller, value, header, spiller->code->flow.blocks[header].loop_end);
}

/* (distance, value), the nearest first. */
static Pairs list_candidates(Spiller *spiller, uint32_t bundle, uint32_t header)
{
    const Code *code = spiller->code;
    Pairs candidates = {0};
    spiller->mark++;
    FOR_LIST (block, &code->flow.starting, bundle) {
        uint32_t penalty = header == NONE ? 0 : loop_exit_penalty(code, header, *block);
        FOR_LIST (value, &code->live_in, *block) {
            if (spiller->resident[*value]) continue;
            uint32_t distance = penalty + spiller->entry_distances[value - code->live_in.items];
            bool is_new = spiller->states[*value].mark != spiller->mark;
            if (is_new) VEC_PUSH(&candidates, (Pair){0, *value});
            if (is_new || distance < spiller->distance[*value]) spiller->distance[*value] = distance;
            spiller->states[*value].mark = spiller->mark;
        }
    }
    for (size_t i = 0; i < candidates.count; i++) {
        Pair *next = &candidates.items[i];
        next->key = spiller->distance[next->item];
        if (header != NONE && next->key < LOOP_EXIT && is_written_in_loop(spiller, next->item, header))
            next->key /= STORED_BIAS;
    }
    pairs_sort(&candidates);
    return candidates;
}

/* A loop starts with the values that it reads first. Those that only pass through stay if it has room to
 * spare. If it has to spill, what it never writes is stored before it, once. */
static void keep_for_loop(Spiller *spiller, const Pairs *candidates, uint32_t header, uint32_t room)
{
    int64_t spare = spiller->budget, peak = 0;
    for (uint32_t b = header; b <= spiller->code->flow.blocks[header].loop_end; b++)
        peak = MAX(peak, spiller->block_peaks[b]);
    spare -= peak;
    FOR_LIST (value, &spiller->code->live_in, header)
        spare += spiller->entry_distances[value - spiller->code->live_in.items] >= LOOP_EXIT;
    bool spills = spare < 0;
    for (size_t i = 0; i < candidates->count && room > 0; i++) {
        uint32_t value = candidates->items[i].item;
        const ValueState *state = &spiller->states[value];
        bool in_memory = state->place == NONE && state->mark == spiller->mark;
        if (candidates->items[i].key >= LOOP_EXIT && peak > spiller->budget && (in_memory || spare-- <= 0))
            continue;
        bool stored = spills || in_memory || (state->place != NONE && state->stored);
        VEC_PUSH(&spiller->kept, (Kept){value, stored && !is_written_in_loop(spiller, value, header)});
        room--;
    }
}

/* What is held stays. The rest of the room goes to values that only come in over other edges. A value
 * that another way here writes again need not be stored again. */
static void keep_as_held(Spiller *spiller, const Pairs *candidates, uint32_t bundle, uint32_t from,
                         uint32_t room)
{
    const Lists *ending = &spiller->code->flow.ending;
    for (size_t i = 0; i < candidates->count && room > 0; i++) {
        const ValueState *state = &spiller->states[candidates->items[i].item];
        if (state->place == NONE) continue;
        uint32_t value = candidates->items[i].item, last_way = ending->items[ending->start[bundle + 1] - 1];
        VEC_PUSH(&spiller->kept,
                 (Kept){value, state->stored && !is_written_in(spiller, value, from + 1, last_way)});
        room--;
    }
    for (size_t i = 0; i < candidates->count && room > 0; i++) {
        const ValueState *state = &spiller->states[candidates->items[i].item];
        if (state->place != NONE || state->mark == spiller->mark) continue;
        VEC_PUSH(&spiller->kept, (Kept){candidates->items[i].item, false});
        room--;
    }
}

void decide_border(Spiller *spiller, uint32_t bundle, uint32_t from)
{
    const Code *code = spiller->code;
    uint32_t header = loop_entered(code, bundle),
             room = spiller->budget - bundle_reserve(code, bundle).registers;
    Pairs candidates = list_candidates(spiller, bundle, header);
    spiller->mark++; /* now marks the values that come from `from` */
    if (from != NONE)
        FOR_LIST (value, &code->live_out, from) spiller->states[*value].mark = spiller->mark;

    uint32_t first = (uint32_t)spiller->kept.count;
    if (header == NONE)
        keep_as_held(spiller, &candidates, bundle, from, room);
    else
        keep_for_loop(spiller, &candidates, header, room);
    spiller->borders[bundle] = (Border){true, first, (uint32_t)spiller->kept.count - first};
    VEC_FREE(&candidates);
}
