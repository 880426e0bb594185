/* Loop nesting by Tarjan's method: inner loops collapse into their headers, in reverse order of a depth-first
 * search. Within a function a call leads to the next block and a return leads nowhere, or else two calls of
 * one function would look like a loop. A second way into a loop is ignored. */
#include "base/sets.h"
#include "isa/program.h"

typedef struct {
    uint32_t from, next;
} Edge;

typedef struct {
    uint32_t entered, left; /* its descendants were entered in [entered, left); 0 until it is reached */
    uint32_t edges_taken;
    uint32_t first_edge; /* into it; 0 ends the list */
    uint32_t header;     /* of the innermost other loop that holds it */
    uint32_t function;   /* the block from which the search reached it */
    uint32_t call_depth; /* of a function: the loop depth of its deepest caller */
    bool is_header;
} Node;

typedef struct {
    Program *program;
    Node *nodes;
    uint32_t *collapsed;
    VEC(uint32_t) order, stack;
    VEC(Edge) edges;
} Search;

static bool ends_in_call(const Program *program, uint32_t block)
{
    return program->blocks[block].count && inst_is_call(last_inst(program, block));
}

/* ptxas also uses CALL as a far jump out of a loop. The block after such a call is a bare jump. */
static bool is_far_jump(const Program *program, uint32_t block)
{
    const Inst *call = last_inst(program, block);
    if (!inst_is_guarded(call) || block + 1 == program->block_count) return false;
    const BasicBlock *next = &program->blocks[block + 1];
    return next->count == 1 && call[1].op == OP_BRA && next->successor_count == 1 &&
           next->successors[0] <= block;
}

static uint32_t local_successor(const Program *program, uint32_t block, uint32_t index)
{
    const BasicBlock *from = &program->blocks[block];
    const Inst *last = from->count ? last_inst(program, block) : NULL;
    bool calls = ends_in_call(program, block) && !is_far_jump(program, block);
    if (calls || (last && last->op == OP_RET)) {
        bool goes_on = (calls || inst_falls_through(last)) && block + 1 < program->block_count;
        return index == 0 && goes_on ? block + 1 : NO_BASIC_BLOCK;
    }
    return index < from->successor_count ? from->successors[index] : NO_BASIC_BLOCK;
}

static void enter(Search *search, uint32_t block, uint32_t function)
{
    VEC_PUSH(&search->order, block);
    VEC_PUSH(&search->stack, block);
    search->nodes[block].entered = search->order.count;
    search->nodes[block].header = NO_BASIC_BLOCK;
    search->nodes[block].function = function;
}

static void search_from(Search *search, uint32_t root)
{
    if (search->nodes[root].entered) return;
    enter(search, root, root);
    while (search->stack.count) {
        uint32_t block = search->stack.items[search->stack.count - 1];
        uint32_t next = local_successor(search->program, block, search->nodes[block].edges_taken++);
        if (next == NO_BASIC_BLOCK) {
            search->nodes[block].left = search->order.count + 1;
            search->stack.count--;
            continue;
        }
        VEC_PUSH(&search->edges, (Edge){block, search->nodes[next].first_edge});
        search->nodes[next].first_edge = search->edges.count - 1;
        if (!search->nodes[next].entered) enter(search, next, root);
    }
}

static bool descends_from(const Node *node, const Node *ancestor)
{
    return ancestor->entered <= node->entered && node->entered < ancestor->left;
}

/* Walks back from the header for as long as the blocks descend from it. */
static void collapse_loop(Search *search, uint32_t header)
{
    Node *nodes = search->nodes;
    VEC_PUSH(&search->stack, header);
    while (search->stack.count) {
        uint32_t block = search->stack.items[--search->stack.count];
        for (uint32_t edge = nodes[block].first_edge; edge; edge = search->edges.items[edge].next) {
            uint32_t before = sets_find(search->collapsed, search->edges.items[edge].from);
            if (!descends_from(&nodes[before], &nodes[header])) continue;
            nodes[header].is_header = true;
            if (before == header) continue;
            nodes[before].header = search->collapsed[before] = header;
            VEC_PUSH(&search->stack, before);
        }
    }
}

static void deepen_callees(Search *search, uint32_t block)
{
    const BasicBlock *caller = &search->program->blocks[block];
    uint32_t function = search->nodes[block].function;
    for (uint32_t i = 0; i < caller->successor_count; i++) {
        Node *callee = &search->nodes[search->nodes[caller->successors[i]].function];
        if (callee != &search->nodes[function])
            callee->call_depth =
                MAX(callee->call_depth, caller->loop_depth + search->nodes[function].call_depth);
    }
}

/* Each round carries the depth at least one call further; the bound also ends recursion. */
static void add_call_depths(Search *search)
{
    enum { ROUNDS = 4 };
    Program *program = search->program;
    for (unsigned round = 0; round < ROUNDS; round++)
        for (uint32_t block = 0; block < program->block_count; block++)
            if (ends_in_call(program, block)) deepen_callees(search, block);
    for (uint32_t block = 0; block < program->block_count; block++)
        program->blocks[block].loop_depth += search->nodes[search->nodes[block].function].call_depth;
}

void program_find_loops(Program *program)
{
    Arena scratch = {0};
    Search search = {.program = program,
                     .nodes = ARENA_NEW(&scratch, Node, program->block_count),
                     .collapsed = sets_make(&scratch, program->block_count)};
    VEC_PUSH(&search.edges, (Edge){0});
    for (uint32_t block = 0; block < program->block_count; block++) search_from(&search, block);
    for (size_t i = search.order.count; i-- > 0;) collapse_loop(&search, search.order.items[i]);
    for (size_t i = 0; i < search.order.count; i++) {
        const Node *node = &search.nodes[search.order.items[i]];
        uint32_t outer = node->header == NO_BASIC_BLOCK ? 0 : program->blocks[node->header].loop_depth;
        program->blocks[search.order.items[i]].loop_depth = outer + node->is_header;
    }
    add_call_depths(&search);
    VEC_FREE(&search.order);
    VEC_FREE(&search.stack);
    VEC_FREE(&search.edges);
    arena_free(&scratch);
}
