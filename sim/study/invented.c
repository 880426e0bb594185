/* Confesses the data that regsim made up, where it steers the kernel. */
#include <string.h>

#include "exec/influence.h"
#include "isa/arch.h"
#include "study/pipeline.h"

enum { BANK_END = 1 << 16 };

/* By Decision. A guess that any value may replace is worse than a random one. The doubts are judgements. */
static const double RANDOM_DOUBTS[DECISION_COUNT] = {0, 0.15, 0.15, 0.5};
static const double GUESS_DOUBTS[DECISION_COUNT] = {0.15, 0.5, 0.5, 1};

typedef struct {
    const char *kind, *fact, *remedy; /* with no remedy, the fact is the assumption's whole text */
    const double *doubts;             /* NULL when the user chose it */
} Invention;

typedef struct {
    Arena arena;
    const Subject *subject;
    VEC(Invention) inventions;
    VEC(FollowedInput) inputs; /* one for each */
} Inventions;

static void add_invention(Inventions *all, Invention invention, FollowedInput input)
{
    VEC_PUSH(&all->inventions, invention);
    VEC_PUSH(&all->inputs, input);
}

static Invention random_fill(const char *name, const Fill *fill, Arena *arena)
{
    if (fill->is_chosen)
        return (Invention){"random-data", arena_format(arena, "%s holds random values", name),
                           "if real data has more order, give it with file=PATH", NULL};
    return (Invention){
        "made-up-data",
        arena_format(arena, "%s has no fill, so it holds made-up random %s", name,
                     element_is_real(fill->type) ? "reals from 0 to 1" : "integers of any size"),
        "give real data with file=PATH, or its range with rand=LO..HI", RANDOM_DOUBTS};
}

/* Reals behind an `int *` are read as integers. */
static bool is_read_as_integers(const Subject *subject, uint32_t buffer)
{
    const Arguments *arguments = &subject->launch.arguments;
    for (size_t i = 0; i < MIN(arguments->parameters.count, subject->kernel->parameter_count); i++) {
        const Argument *argument = &arguments->parameters.items[i];
        const char *type = subject->kernel->parameters[i].type;
        if (argument->pointer_count == 1 && argument->pointers->buffer == buffer)
            return type && strchr("iu", *type);
    }
    return false;
}

static bool is_declared_real(const Subject *subject, const ArgumentBuffer *buffer)
{
    const Arguments *arguments = &subject->launch.arguments;
    bool is_real = false;
    for (size_t i = 0; i < MIN(arguments->parameters.count, subject->kernel->parameter_count); i++) {
        const char *type = subject->kernel->parameters[i].type;
        if (!argument_points_into(&arguments->parameters.items[i], buffer)) continue;
        if (!type || strchr("iu", *type)) return false;
        is_real = true;
    }
    return is_real;
}

static Invention unknown_memory(const ArgumentBuffer *buffer, Arena *arena)
{
    return (Invention){
        "unknown-data",
        arena_format(arena,
                     buffer->is_early
                         ? "the recording has %s as it was before the earlier nodes of its graph ran"
                         : "the recording lacks the data of %s, so it holds zeros",
                     buffer->name),
        buffer->why_unknown, GUESS_DOUBTS};
}

static void list_buffers(Inventions *all)
{
    const Arguments *arguments = &all->subject->launch.arguments;
    for (uint32_t i = 0; i < arguments->buffers.count; i++) {
        const ArgumentBuffer *buffer = &arguments->buffers.items[i];
        bool is_real = element_is_real(buffer->fill.type) && !is_read_as_integers(all->subject, i);
        if (fill_is_random(&buffer->fill))
            add_invention(all, random_fill(buffer->name, &buffer->fill, &all->arena),
                          (FollowedInput){.place = IN_BUFFER, .index = i, .is_real = is_real});
        if (buffer->why_unknown && !buffer->symbol)
            add_invention(all, unknown_memory(buffer, &all->arena),
                          (FollowedInput){.place = IN_BUFFER,
                                          .index = i,
                                          .is_real = is_declared_real(all->subject, buffer)});
    }
}

/* `whole` is where the argument lies. */
static void list_random_array(Inventions *all, const Argument *argument, const char *name,
                              FollowedInput whole)
{
    if (!argument->random.size) return;
    whole.offset += argument->random.offset;
    whole.size = argument->random.size;
    whole.is_real = element_is_real(argument->random.fill.type);
    add_invention(all, random_fill(name, &argument->random.fill, &all->arena), whole);
}

static void list_parameters(Inventions *all)
{
    const Program *program = all->subject->original;
    const Arguments *arguments = &all->subject->launch.arguments;
    uint32_t offset = arch_of(program->arch)->bank0.parameters;
    for (size_t i = 0; i < arguments->parameters.count; i++) {
        const Argument *argument = &arguments->parameters.items[i];
        uint32_t alignment = argument->pointer_count ? 8 : MIN(argument->size & -argument->size, 8);
        offset = program->parameters_known ? program->parameters[i].offset : ROUND_UP(offset, alignment);
        FollowedInput whole = {.place = IN_CONSTANTS, .offset = offset, .size = argument->size};
        const char *mismatch = kernel_type_mismatch(all->subject->kernel, arguments, i, &all->arena);
        if (mismatch) add_invention(all, (Invention){"argument-type", mismatch, NULL, GUESS_DOUBTS}, whole);
        list_random_array(all, argument, arena_format(&all->arena, "argument %zu", i + 1), whole);
        offset += argument->size;
    }
    if (program->parameters_known) return;
    const char *fact =
        arena_format(&all->arena, "the code reads parameters past the %zu given, and finds zeros",
                     arguments->parameters.count);
    add_invention(all,
                  (Invention){"missing-argument", fact, "give one --arg for each parameter", GUESS_DOUBTS},
                  (FollowedInput){.place = IN_CONSTANTS, .offset = offset, .size = BANK_END});
}

/* The file does not tell `= 0` from no value at all. */
static bool is_unset(const Program *program, const Variable *variable)
{
    for (uint64_t i = 0; variable->initial && i < variable->size; i++)
        if (variable->initial[i]) return false;
    for (const Relocation *at = program->relocations; at != program->relocations + program->relocation_count;
         at++)
        if (at->variable ? variable_find(program, at->variable) == variable
                         : variable->space == SPACE_CONSTANT && at->bank == variable->bank &&
                               at->offset - variable->offset < variable->size)
            return false;
    return true;
}

/* For the address that this relocation gives. */
static bool is_loaded(const Program *program, const Relocation *relocation)
{
    for (const Inst *inst = program->insts; inst < program->insts + program->inst_count; inst++)
        for (const Operand *operand = inst->operands; operand != inst->operands + inst->operand_count;
             operand++)
            if (operand->kind == OPERAND_CONST && operand->bank == relocation->bank &&
                (operand->reg != REG_NONE || operand->ureg != NO_UREG ||
                 (uint64_t)operand->value - relocation->offset < sizeof(uint64_t)))
                return true;
    return false;
}

/* C++ libraries leave many __device__ objects in a module whose addresses no code ever takes. */
static bool is_out_of_reach(const Program *program, const Variable *variable)
{
    bool is_listed = false;
    for (const Relocation *at = program->relocations; at != program->relocations + program->relocation_count;
         at++) {
        if (strcmp(at->symbol, variable->name) != 0) continue;
        if (at->variable || is_loaded(program, at)) return false;
        is_listed = true;
    }
    return is_listed && variable->space == SPACE_GLOBAL;
}

static Invention unset_variable(const Variable *variable, Arena *arena)
{
    char *full = demangle(variable->name);
    const char *colon = strrchr(full, ':'), *name = colon ? colon + 1 : full;
    Invention invention = {
        "unset-variable",
        arena_format(arena, "the %s variable %s was never set, so it holds zeros",
                     variable->space == SPACE_CONSTANT ? "__constant__" : "__device__", name),
        arena_format(arena, "set it with --arg %s=%s", name,
                     variable->size > sizeof(double) ? "array:TYPE:COUNT:file=PATH" : "TYPE:VALUE"),
        GUESS_DOUBTS};
    free(full);
    return invention;
}

static void list_variables(Inventions *all)
{
    const Program *program = all->subject->original;
    const Arguments *arguments = &all->subject->launch.arguments;
    for (uint32_t i = 0; i < program->variable_count; i++) {
        const Variable *variable = &program->variables[i];
        FollowedInput whole = {.place = variable->space == SPACE_CONSTANT ? IN_CONSTANTS : IN_DEVICE_VARIABLE,
                               .index = i,
                               .bank = variable->bank,
                               .offset = variable->offset,
                               .size = (uint32_t)variable->size};
        const Argument *value = NULL;
        for (size_t given = 0; given < arguments->variables.count; given++)
            if (variable_find(program, arguments->variables.items[given].variable) == variable)
                value = &arguments->variables.items[given];
        const ArgumentBuffer *recorded = arguments_recorded_variable(arguments, variable->name);
        if (recorded) {
            if (recorded->why_unknown) add_invention(all, unknown_memory(recorded, &all->arena), whole);
        } else if (value) {
            list_random_array(all, value, value->variable, whole);
        } else if (is_unset(program, variable) && !is_out_of_reach(program, variable)) {
            whole.may_be_state = whole.place == IN_DEVICE_VARIABLE;
            add_invention(all, unset_variable(variable, &all->arena), whole);
        }
    }
}

/* A few at a time, as the analysis takes them. */
static bool follow_inputs(Inventions *all, const Row *baseline)
{
    const Program *program = all->subject->original;
    const Prediction *profile = baseline->same_as ? &baseline->same_as->prediction : &baseline->prediction;
    double *executed = NULL;
    if (baseline->status == ROW_OK && profile->inst_count == program->inst_count) {
        executed = ARENA_NEW(&all->arena, double, program->inst_count);
        for (uint32_t i = 0; i < program->inst_count; i++) executed[i] = profile->insts[i].executed;
    }
    for (size_t first = 0; first < all->inputs.count; first += MAX_FOLLOWED_INPUTS)
        if (!influence_find(program, &all->subject->launch, executed, all->inputs.items + first,
                            MIN(all->inputs.count - first, MAX_FOLLOWED_INPUTS)))
            return false;
    return true;
}

static const char *place_words(const Program *program, const Inst *inst, Arena *arena)
{
    if (!inst->line || inst->file >= program->file_count) return arena_format(arena, "at 0x%x", inst->pc);
    const char *path = program->files[inst->file], *slash = strrchr(path, '/');
    return arena_format(arena, "%s:%u", slash ? slash + 1 : path, inst->line);
}

/* Names the two weightiest things that it decides. An ordered second fill covers only a gather. */
static void confess_invention(Inventions *all, size_t index, bool is_covered, Diag *diag)
{
    static const char *const WORDS[DECISION_COUNT] = {"the addresses of a table lookup", "a branch",
                                                      "the addresses of a gather or scatter",
                                                      "a loop's trip count"};
    const Invention *invention = &all->inventions.items[index];
    const char *decisions = NULL;
    double doubt = 0;
    for (int decision = DECISION_COUNT - 1, named = 0; decision >= 0 && named < 2; decision--) {
        const Inst *inst = all->inputs.items[index].decides[decision];
        bool guards_its_loop = decision == DECIDES_BRANCH && all->inputs.items[index].decides[DECIDES_TRIPS];
        if (!inst || guards_its_loop) continue;
        if (invention->doubts && !(is_covered && decision == DECIDES_GATHER))
            doubt = MAX(doubt, invention->doubts[decision]);
        decisions = arena_format(&all->arena, "%s%s%s (%s)", named ? decisions : "", named ? " and " : "",
                                 WORDS[decision], place_words(all->subject->original, inst, &all->arena));
        named++;
    }
    if (decisions && invention->remedy)
        diag_assume(diag, invention->kind, doubt, "%s, which decide %s; %s", invention->fact, decisions,
                    invention->remedy);
    else if (decisions)
        diag_assume(diag, invention->kind, doubt, "%s", invention->fact);
}

/* A chosen range says what trip counts and branches need to know, but not in what order indices come. Where
 * indices decide trips too, as in a linked list, order could make a loop endless. */
static Refill refill_for(const FollowedInput *input, const Arguments *arguments)
{
    if (input->place != IN_BUFFER) return REFILL_NONE;
    const Fill *fill = &arguments->buffers.items[input->index].fill;
    if (element_is_real(fill->type) || arguments->is_recorded) return REFILL_NONE;
    if (input->decides[DECIDES_TRIPS]) return fill->is_chosen ? REFILL_NONE : REFILL_SMALL;
    return input->decides[DECIDES_GATHER] ? REFILL_ORDERED : REFILL_NONE;
}

static void confess_inventions(Inventions *all, const Pipeline *pipeline, Diag *diag)
{
    const Arguments *arguments = &all->subject->launch.arguments;
    Refill *refills = ARENA_NEW(&all->arena, Refill, arguments->buffers.count);
    for (const FollowedInput *input = all->inputs.items; input < all->inputs.items + all->inputs.count;
         input++)
        if (input->place == IN_BUFFER) refills[input->index] = refill_for(input, arguments);
    bool is_tried = pipeline_try_second_fill(pipeline, refills);
    for (size_t i = 0; i < all->inputs.count; i++)
        confess_invention(all, i, is_tried && refill_for(&all->inputs.items[i], arguments) == REFILL_ORDERED,
                          diag);
}

void pipeline_confess_data(const Pipeline *pipeline, Diag *diag)
{
    if (pipeline->subject->source == FROM_TRACE || pipeline->request->data_is_real ||
        !sweep_fastest(pipeline->sweep))
        return;
    Inventions all = {.subject = pipeline->subject};
    list_parameters(&all);
    list_buffers(&all);
    list_variables(&all);
    if (!follow_inputs(&all, pipeline->sweep->baseline))
        diag_assume(diag, "unchecked-data", 0,
                    "the code is too large to follow its data; assuming that random fills and unset "
                    "variables decide no branch or address");
    else if (all.inputs.count)
        confess_inventions(&all, pipeline, diag);
    VEC_FREE(&all.inventions);
    VEC_FREE(&all.inputs);
    arena_free(&all.arena);
}
