#include "alloc/analysis.h"

#include "alloc/liveness.h"
#include "alloc/values.h"
#include "base/map.h"
#include "base/sets.h"

typedef struct {
    RegisterAnalysis *analysis;
    Code code;
    uint32_t *family;   /* the union-find of webs that hold one value */
    uint32_t *value_of; /* by web: its index in `values` */
} Study;

static uint32_t inst_index(const Study *study, const Node *node)
{
    return (uint32_t)(node->inst - study->code.program->insts);
}

/* A recomputation has the pc of what it repeats, and of a wide load repeats the word at its own offset. */
static uint64_t origin_key(const Inst *inst, unsigned word)
{
    const Operand *last = &inst->operands[inst->operand_count - 1];
    bool loads = op_info(inst->op)->flags & OPF_LOAD;
    return (uint64_t)inst->pc << 16 | (uint16_t)((loads ? (uint64_t)last->value / 4 : 0) + word);
}

static void join_copies(Study *study)
{
    const Code *code = &study->code;
    Map origins = {0}; /* to 1 + the web */
    for (const Node *node = code->nodes.items; node < code->nodes.items + code->nodes.count; node++)
        FOR_WRITES (word, code, node)
            if (node->inst->role == ROLE_RECOMPUTE)
                *map_slot(&origins, origin_key(node->inst, word->index)) = 1 + word->value;
    for (const Node *node = code->nodes.items; node < code->nodes.items + code->nodes.count; node++) {
        const Word *from = copy_source(code, node);
        FOR_WRITES (word, code, node) {
            const uint64_t *twin = from ? NULL : map_find(&origins, origin_key(node->inst, word->index));
            if (twin) sets_join(study->family, word->value, (uint32_t)*twin - 1);
            if (from) sets_join(study->family, word->value, from[word->index].value);
        }
    }
    map_free(&origins);
}

static void number_values(Study *study)
{
    RegisterAnalysis *analysis = study->analysis;
    for (uint32_t web = 0; web < study->code.values.count; web++) {
        uint32_t root = sets_find(study->family, web);
        study->value_of[web] = root == web ? analysis->value_count++ : study->value_of[root];
    }
    analysis->values = ARENA_NEW(&analysis->arena, ValueSummary, analysis->value_count);
    for (uint32_t v = 0; v < analysis->value_count; v++) analysis->values[v].definition = NO_DEFINITION;
}

static void count_events(Study *study)
{
    RegisterAnalysis *analysis = study->analysis;
    const Code *code = &study->code;
    VEC(ValueEvent) events = {0};
    for (const Node *node = code->nodes.items; node < code->nodes.items + code->nodes.count; node++) {
        uint32_t index = inst_index(study, node);
        Role role = node->inst->role;
        analysis->live[index] = node->pressure;
        if (node->pressure > analysis->peak) {
            analysis->peak = node->pressure;
            analysis->peak_inst = index;
        }
        FOR_WRITES (word, code, node) {
            ValueSummary *value = &analysis->values[study->value_of[word->value]];
            if (role == ROLE_PROGRAM || role == ROLE_RECOMPUTE)
                value->definition = MIN(value->definition, index);
            if (role != ROLE_PROGRAM)
                VEC_PUSH(&events, (ValueEvent){index, study->value_of[word->value], role});
        }
    }
    analysis->event_count = (uint32_t)events.count;
    analysis->events = arena_copy(&analysis->arena, events.items, events.count, sizeof(ValueEvent));
    VEC_FREE(&events);
}

/* Gives a value the name of the register that the same operand has in the named program. */
static void name_values(Study *study, const Program *named)
{
    const Code *code = &study->code;
    Map by_pc = {0};
    for (uint32_t i = 0; i < named->inst_count; i++) *map_slot(&by_pc, named->insts[i].pc) = i;
    for (const Node *node = code->nodes.items; node < code->nodes.items + code->nodes.count; node++) {
        const uint64_t *index = node->inst->role == ROLE_PROGRAM ? map_find(&by_pc, node->inst->pc) : NULL;
        const Inst *original = named == code->program ? node->inst : index ? &named->insts[*index] : NULL;
        if (!original || original->operand_count != node->inst->operand_count) continue;
        FOR_WORDS (word, code, node) {
            uint64_t reg = (uint64_t)original->operands[word->operand].reg + word->index;
            const char **name = &study->analysis->values[study->value_of[word->value]].name;
            if (!*name && reg < named->register_name_count) *name = named->register_names[reg];
        }
    }
    map_free(&by_pc);
}

static int compare_ranges(const void *left, const void *right)
{
    const LiveRange *a = left, *b = right;
    if (a->first != b->first) return a->first < b->first ? -1 : 1;
    if (a->space != b->space) return a->space < b->space ? -1 : 1;
    if (a->location != b->location) return a->location < b->location ? -1 : 1;
    return (a->last > b->last) - (a->last < b->last);
}

/* A range that starts at a gap starts with the instruction before it, and one that ends there ends with the
 * instruction after it, within the gap's block. */
static void list_ranges(Study *study)
{
    RegisterAnalysis *analysis = study->analysis;
    const Code *code = &study->code;
    Segment *around = xcalloc(gap_count(code), sizeof *around);
    uint32_t *location = xcalloc(code->values.count, sizeof *location);
    for (uint32_t b = 0; b < code->flow.block_count; b++)
        FOR_NODES (node, code, b) {
            uint32_t gap = gap_before(code, b, node), index = inst_index(study, node);
            if (gap == code->block_start[b] + b) around[gap].first = index;
            around[gap].last = index;
            around[gap + 1] = (Segment){index, index};
            FOR_WORDS (word, code, node) location[word->value] = word->location;
        }
    Ranges ranges = find_ranges(code);
    analysis->ranges = ARENA_NEW(&analysis->arena, LiveRange, ranges.segments.count);
    for (uint32_t web = 0; web < code->values.count; web++)
        FOR_LIST (index, &ranges.of_value, web) {
            Segment segment = ranges.segments.items[*index];
            analysis->ranges[analysis->range_count++] =
                (LiveRange){study->value_of[web], around[segment.first].first, around[segment.last].last,
                            location[web], code->values.items[web].space};
        }
    qsort(analysis->ranges, analysis->range_count, sizeof(LiveRange), compare_ranges);
    ranges_free(&ranges);
    free(around);
    free(location);
}

/* Whether R1 is a stack pointer, which is no value of the program's. */
static bool addresses_frame(const Program *program)
{
    for (const Inst *inst = program->insts; inst < program->insts + program->inst_count; inst++)
        for (unsigned i = 0; (op_info(inst->op)->space == SPACE_LOCAL || inst->access == ACCESS_FRAME_SLOT) &&
                             i < inst->operand_count;
             i++)
            if (inst->operands[i].kind == OPERAND_ADDRESS && inst->operands[i].reg == STACK_POINTER)
                return true;
    return false;
}

void analyse_registers(RegisterAnalysis *analysis, const Program *program, const Program *source)
{
    *analysis = (RegisterAnalysis){0};
    analysis->live = ARENA_NEW(&analysis->arena, uint32_t, program->inst_count);
    Study study = {.analysis = analysis};
    code_from_program(&study.code, program, addresses_frame(program));
    tie_guarded_writes(&study.code);
    compute_liveness(&study.code);
    split_into_webs(&study.code);
    study.family = sets_new(study.code.values.count);
    study.value_of = xcalloc(study.code.values.count, sizeof(uint32_t));
    join_copies(&study);
    number_values(&study);
    count_events(&study);
    const Program *named = source && source->register_names ? source : program;
    if (named->register_names) name_values(&study, named);
    list_ranges(&study);
    free(study.family);
    free(study.value_of);
    code_free(&study.code);
}

void register_analysis_free(RegisterAnalysis *analysis)
{
    arena_free(&analysis->arena);
    *analysis = (RegisterAnalysis){0};
}
