/* Greedy colouring of whole live ranges, hardest first: wide operands, then values that outlive their block,
 * then the rest in code order. It is only advice, so it may leave values out. */
#include "alloc/assign.h"

enum { MOST_BANKS = 8, MOST_VOTES = 64 };

/* Values that lie at fixed lanes of one aligned run of registers. */
typedef struct {
    uint32_t group, lane;
} Membership;

typedef struct {
    const Code *code;
    RegisterSpace space;
    Occupants *occupants;
    uint32_t *home;
    Membership *membership;
    Numbers group_sizes;
    Lists members;   /* by group */
    Lists readers;   /* by value: the nodes that read it from a bank along with other values */
    uint32_t *twin;  /* by value: one that it is moved to or from, or NONE */
    double *weights; /* by node */
    uint32_t in_use; /* registers below this cost nothing more */
} Homes;

static void group_operand(Homes *homes, const Word *words)
{
    uint32_t group = NONE, first_lane = 0, width = words->width;
    for (uint32_t i = 0; i < width && group == NONE; i++) {
        group = homes->membership[words[i].value].group;
        if (group != NONE) first_lane = homes->membership[words[i].value].lane - i;
    }
    if (group == NONE) {
        group = (uint32_t)homes->group_sizes.count;
        VEC_PUSH(&homes->group_sizes, width);
    }
    uint32_t size = homes->group_sizes.items[group];
    if (first_lane % alignment_for(width) || first_lane > size || first_lane + width > size) return;
    for (uint32_t i = 0; i < width; i++)
        if (homes->membership[words[i].value].group == NONE)
            homes->membership[words[i].value] = (Membership){group, first_lane + i};
}

static void find_groups(Homes *homes)
{
    const Code *code = homes->code;
    for (uint32_t v = 0; v < code->values.count; v++) homes->membership[v].group = NONE;
    for (unsigned alignment = WIDEST_TRANSFER; alignment > 1; alignment /= 2)
        for (size_t n = 0; n < code->nodes.count; n++)
            FOR_WORDS (word, code, &code->nodes.items[n])
                if (!word->index && alignment_for(word->width) == alignment && !is_slot(code, word->value))
                    group_operand(homes, word);
    Pairs members = {0};
    for (uint32_t v = 0; v < code->values.count; v++)
        if (homes->membership[v].group != NONE) VEC_PUSH(&members, (Pair){homes->membership[v].group, v});
    homes->members = lists_from_pairs(&members, homes->group_sizes.count);
}

/* An operand that the node before had in the same place comes from the reuse cache. */
static bool reads_bank(const Code *code, const Node *node, const Word *word)
{
    if (word->width > 1 || word->flags & WORD_TIED) return false;
    if (node == code->nodes.items) return true;
    FOR_READS (before, code, node - 1)
        if (before->value == word->value && before->operand == word->operand) return false;
    return true;
}

static void find_neighbours(Homes *homes)
{
    const Code *code = homes->code;
    Pairs readers = {0};
    for (uint32_t b = 0; b < code->flow.block_count; b++)
        FOR_NODES (node, code, b) {
            uint32_t n = (uint32_t)(node - code->nodes.items);
            homes->weights[n] = code->flow.blocks[b].weight;
            if (node->inst->role == ROLE_MOVE) {
                uint32_t to = node_writes(code, node)->value, from = node_writes(code, node)[-1].value;
                homes->twin[to] = from;
                homes->twin[from] = to;
            }
            if (node->reads < 2 || op_info(node->inst->op)->timing == CLASS_MEMORY) continue;
            FOR_READS (word, code, node)
                if (reads_bank(code, node, word)) VEC_PUSH(&readers, (Pair){word->value, n});
        }
    homes->readers = lists_from_pairs(&readers, code->values.count);
}

/* A neighbour that has no home yet is expected in the bank that its compiler gave it. */
static void price_banks(const Homes *homes, uint32_t value, double *cost)
{
    const Code *code = homes->code;
    unsigned votes = 0;
    FOR_LIST (n, &homes->readers, value) {
        if (votes++ == MOST_VOTES) break;
        const Node *node = &code->nodes.items[*n];
        FOR_READS (word, code, node) {
            uint32_t reg = homes->home[word->value];
            if (reg == NONE && code->program->has_physical_registers)
                reg = code->values.items[word->value].name;
            if (word->value != value && reg != NONE && reads_bank(code, node, word))
                cost[reg % homes->space.banks] += homes->weights[*n];
        }
    }
}

static void settle(Homes *homes, uint32_t value, uint32_t reg)
{
    homes->home[value] = reg;
    homes->in_use = MAX(homes->in_use, reg + 1);
    occupants_claim(homes->occupants, value, reg);
}

static void place_single(Homes *homes, uint32_t value)
{
    RegisterSet blocking = occupants_blocking(homes->occupants, value);
    uint32_t best = set_first_absent(&blocking), banks = homes->space.banks;
    if (best == NONE) return;
    double cost[MOST_BANKS] = {0};
    price_banks(homes, value, cost);
    for (uint32_t reg = best + 1; reg < homes->in_use && cost[best % banks] > 0; reg++)
        if (!set_has(&blocking, reg) && cost[reg % banks] < cost[best % banks]) best = reg;
    uint32_t twin_home = homes->twin[value] == NONE ? NONE : homes->home[homes->twin[value]];
    settle(homes, value, twin_home != NONE && !set_has(&blocking, twin_home) ? twin_home : best);
}

static void place_group(Homes *homes, uint32_t group)
{
    uint32_t size = homes->group_sizes.items[group], step = alignment_for(size);
    RegisterSet bad_starts = {0};
    FOR_LIST (value, &homes->members, group) {
        RegisterSet blocking = occupants_blocking(homes->occupants, *value);
        for (uint32_t start = 0; start + size <= homes->space.count; start += step)
            if (set_has(&blocking, start + homes->membership[*value].lane)) set_add(&bad_starts, start);
    }
    uint32_t start = 0;
    while (start + size <= homes->space.count && set_has(&bad_starts, start)) start += step;
    if (start + size > homes->space.count) return;
    FOR_LIST (value, &homes->members, group) {
        uint32_t reg = start + homes->membership[*value].lane;
        RegisterSet blocking =
            occupants_blocking(homes->occupants, *value); /* two members may want one lane */
        if (!set_has(&blocking, reg)) settle(homes, *value, reg);
    }
}

/* Values and groups are numbered as the code meets them, so each loop is in code order. */
static void place_all(Homes *homes)
{
    const Code *code = homes->code;
    bool *placed = xcalloc(code->values.count, sizeof *placed);
    for (uint32_t v = 0; v < code->values.count; v++) placed[v] = is_slot(code, v);
    for (uint32_t group = 0; group < homes->group_sizes.count; group++) place_group(homes, group);
    for (uint32_t i = 0; i < code->live_in.start[code->flow.block_count]; i++) {
        uint32_t value = code->live_in.items[i];
        if (!placed[value] && homes->home[value] == NONE) place_single(homes, value);
        placed[value] = true;
    }
    for (size_t n = 0; n < code->nodes.count; n++)
        FOR_WRITES (word, code, &code->nodes.items[n]) {
            if (!placed[word->value] && homes->home[word->value] == NONE) place_single(homes, word->value);
            placed[word->value] = true;
        }
    free(placed);
}

uint32_t *choose_homes(const Code *code, RegisterSpace space, Occupants *occupants)
{
    Homes homes = {.code = code,
                   .space = space,
                   .occupants = occupants,
                   .home = numbers_filled(code->values.count, NONE),
                   .membership = xcalloc(code->values.count, sizeof(Membership)),
                   .twin = numbers_filled(code->values.count, NONE),
                   .weights = xcalloc(code->nodes.count, sizeof(double)),
                   .in_use = MIN(space.count, code->peak + space.has_stack_pointer)};
    find_groups(&homes);
    find_neighbours(&homes);
    place_all(&homes);
    free(homes.membership);
    free(homes.twin);
    free(homes.weights);
    VEC_FREE(&homes.group_sizes);
    lists_free(&homes.members);
    lists_free(&homes.readers);
    return homes.home;
}
