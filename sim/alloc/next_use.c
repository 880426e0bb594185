#include "alloc/next_use.h"

enum { MOST_SWEEPS = 6 }; /* each carries distances round one more level of loops */

uint32_t loop_exit_penalty(const Code *code, uint32_t from, uint32_t to)
{
    uint32_t inner = code->program->blocks[from].loop_depth, outer = code->program->blocks[to].loop_depth;
    uint32_t loops_left = inner - MIN(inner, outer);
    if (code->flow.blocks[to].aside && !code->flow.blocks[from].aside) loops_left++;
    return MIN(loops_left, NEVER / LOOP_EXIT) * LOOP_EXIT;
}

void find_exit_distances(const Code *code, const uint32_t *entry_distances, uint32_t block,
                         uint32_t *distance)
{
    FOR_LIST (value, &code->live_out, block) distance[*value] = NEVER;
    const BasicBlock *from = &code->program->blocks[block];
    for (uint32_t s = 0; s < from->successor_count; s++) {
        uint32_t penalty = loop_exit_penalty(code, block, from->successors[s]);
        FOR_LIST (value, &code->live_in, from->successors[s]) {
            uint32_t through = penalty + entry_distances[value - code->live_in.items];
            distance[*value] = MIN(distance[*value], through);
        }
    }
}

/* Returns whether any distance fell. */
static bool update_block(const Code *code, uint32_t *entry_distances, uint32_t block, uint32_t *distance)
{
    uint32_t first = code->block_start[block], length = code->block_start[block + 1] - first;
    find_exit_distances(code, entry_distances, block, distance);
    FOR_LIST (value, &code->live_out, block) distance[*value] += length;
    for (uint32_t position = length; position-- > 0;)
        FOR_READS (word, code, &code->nodes.items[first + position]) distance[word->value] = position;
    bool fell = false;
    FOR_LIST (value, &code->live_in, block) {
        uint32_t *known = &entry_distances[value - code->live_in.items];
        fell |= distance[*value] < *known;
        *known = MIN(*known, distance[*value]);
    }
    return fell;
}

uint32_t *find_entry_distances(const Code *code)
{
    uint32_t *entry_distances = numbers_filled(code->live_in.start[code->flow.block_count], NEVER);
    uint32_t *distance = numbers_filled(code->values.count, NEVER);
    bool fell = true;
    for (unsigned sweep = 0; fell && sweep < MOST_SWEEPS; sweep++) {
        fell = false;
        for (uint32_t b = code->flow.block_count; b-- > 0;)
            fell |= update_block(code, entry_distances, b, distance);
    }
    free(distance);
    return entry_distances;
}
