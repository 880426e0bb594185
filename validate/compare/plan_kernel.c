/* Adds a kernel's builds and launch to a measurement set, for the probe to carry out. */
#include "study/pipeline.h"
#include "validate/measure/code.h"
#include "validate/plan.h"

enum { SMALL_GRID_CTAS = 16, CUT_GRID_SIDE = 2 };

const char *experiment_name_for(const char *path, Arena *arena)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path, *dot = strrchr(name, '.');
    return arena_strndup(arena, name, dot && dot > name ? (size_t)(dot - name) : strlen(name));
}

/* A launch comment names files from its own folder, and an experiment from the working one. */
static const char *portable_text(const Pipeline *pipeline, const Argument *argument, Arena *arena)
{
    static const char FILE_FILL[] = ":file=";
    const char *text = argument->text;
    const LaunchFlags *comment = pipeline->subject->compiled.comment;
    const char *folder =
        !comment || words_contain(pipeline->request->launch.arguments, text) ? NULL : comment->folder;
    Buffer portable = {0};
    for (const char *fill; folder && (fill = strstr(text, FILE_FILL));) {
        const char *path = fill + strlen(FILE_FILL);
        buffer_add(&portable, text, (size_t)(path - text));
        if (*path != '/') buffer_printf(&portable, "%s/", folder);
        text = path;
    }
    text = arena_format(arena, "%s%s", buffer_text(&portable), text);
    buffer_free(&portable);
    return text;
}

/* A build has only the variables that its kernel needs. */
static void take_recorded_arguments(const Subject *subject, Experiment *experiment, Arena *arena)
{
    const Program *program = subject->original;
    const char **symbols = ARENA_NEW(arena, const char *, program->variable_count);
    experiment->recorded = arena_strdup(arena, subject->recorded_numbers);
    experiment->variables.items = symbols;
    for (uint32_t i = 0; i < program->variable_count; i++)
        if (arguments_recorded_variable(&subject->launch.arguments, program->variables[i].name))
            symbols[experiment->variables.count++] = arena_strdup(arena, program->variables[i].name);
}

static void take_arguments(const Pipeline *pipeline, Experiment *experiment, Arena *arena)
{
    const Subject *subject = pipeline->subject;
    const Arguments *arguments = &subject->launch.arguments;
    if (subject->recorded_numbers) {
        take_recorded_arguments(subject, experiment, arena);
        return;
    }
    size_t parameters = arguments->parameters.count, variables = arguments->variables.count;
    const char **texts = ARENA_NEW(arena, const char *, parameters + variables);
    const char **symbols = ARENA_NEW(arena, const char *, variables);
    for (size_t i = 0; i < parameters; i++)
        texts[i] = portable_text(pipeline, &arguments->parameters.items[i], arena);
    for (size_t i = 0; i < variables; i++) {
        const Argument *value = &arguments->variables.items[i];
        texts[parameters + i] = portable_text(pipeline, value, arena);
        symbols[i] = arena_strdup(arena, variable_find(subject->original, value->variable)->name);
    }
    experiment->arguments = (WordList){texts, parameters + variables};
    experiment->variables = (WordList){symbols, variables};
}

static bool add_run(Measurements *set, Experiment *experiment, const Row *row, const Build *build, Diag *diag)
{
    if (row->status != ROW_OK) {
        diag_warn(diag, "%s: %s is not measured: %s", experiment->name, row->name, row->reason);
        return true;
    }
    RecordedCode code = {.cubin = {build->cubin.data, build->cubin.size}};
    if (!build_code_id(build, &set->arena, &code.id, diag)) return false;
    experiment->runs[experiment->run_count++] =
        (Run){.variant = arena_strdup(&set->arena, row->name), .code = measurements_add_code(set, code)};
    return true;
}

static bool add_kernel_experiment(Measurements *set, const Pipeline *pipeline, bool wants_outputs, Diag *diag)
{
    const Subject *subject = pipeline->subject;
    const Sweep *sweep = pipeline->sweep;
    Arena *arena = &set->arena;
    Experiment experiment = {.name = experiment_name_for(subject->file.name, arena),
                             .source = arena_strdup(arena, pipeline->request->file.name),
                             .symbol = arena_strdup(arena, subject->kernel->symbol),
                             .launch = sweep->launch,
                             .wants_outputs = wants_outputs,
                             .runs = ARENA_NEW(arena, Run, sweep->built_count)};
    Dim3 *grid = &experiment.launch.grid, cluster = launch_cluster(&experiment.launch);
    if (wants_outputs && !pipeline->request->launch.grid.x && dim3_count(*grid) > SMALL_GRID_CTAS)
        *grid = (Dim3){MIN(grid->x, ROUND_UP(CUT_GRID_SIDE, cluster.x)),
                       MIN(grid->y, ROUND_UP(CUT_GRID_SIDE, cluster.y)), cluster.z};
    take_arguments(pipeline, &experiment, arena);
    for (size_t i = 0; i < sweep->built_count; i++)
        if (!add_run(set, &experiment, &sweep->rows[i], pipeline_compiled_build(pipeline, i), diag))
            return false;
    VEC_PUSH(&set->experiments, experiment);
    return true;
}

static bool check_replayable(const Subject *subject, bool wants_outputs, Diag *diag)
{
    if (!subject->recorded_numbers) return true;
    if (wants_outputs)
        return diag_fail(diag, "--outputs needs the types of the buffers, which a recording does not have");
    return !subject->launch.arguments.textures.count ||
           diag_fail(
               diag,
               "a recorded launch with textures cannot be made again on a GPU; type it with --arg tex:");
}

static bool check_measurable(const Subject *subject, const Request *request, Diag *diag)
{
    const Machine *gpu = &request->machine;
    const char *path = subject->file.name;
    if (subject->source != FROM_MODULE || !subject->compiled.default_build.cubin.size)
        return diag_fail(
            diag, "%s cannot run on a GPU; name a kernel that does the same work with --against KERNEL.cu",
            path);
    for (size_t i = 0; i < request->variant_count && subject->allocator != ALLOCATOR_PTXAS; i++)
        if (request->variants[i].kind != VARIANT_DEFAULT)
            return diag_fail(diag, "%s has no source or PTX, so only its default build can be measured",
                             path);
    return subject->original->arch == gpu->chip_arch ||
           diag_fail(diag, "%s holds sm_%u code, and the GPU runs sm_%.0f", path, subject->original->arch,
                     gpu->chip_arch);
}

bool plan_kernel(Measurements *set, const Request *request, bool wants_outputs, Diag *diag)
{
    static const Variant the_default = {.kind = VARIANT_DEFAULT};
    Request compiled = *request;
    compiled.allocator = ALLOCATOR_BY_INPUT;
    Sweep sweep = {0};
    Pipeline pipeline = {.request = &compiled, .sweep = &sweep};
    bool ok = pipeline_open(&pipeline, diag) && check_measurable(pipeline.subject, request, diag) &&
              check_replayable(pipeline.subject, wants_outputs, diag);
    bool has_source = sweep.allocator == ALLOCATOR_PTXAS;
    if (!compiled.variant_count && (wants_outputs || !has_source)) {
        compiled.variants = &the_default;
        compiled.variant_count = 1;
    }
    ok = ok && pipeline_build(&pipeline, diag) &&
         add_kernel_experiment(set, &pipeline, wants_outputs, diag) &&
         (!has_source || measurements_note_compiler(set, request->toolkit, diag));
    pipeline_close(&pipeline);
    sweep_free(&sweep);
    return ok;
}
