/* A recording as an input: one of its launches as a subject, its kernels, and the model of its GPU. */
#include "model/card_names.h"
#include "model/model_file.h"
#include "study/pipeline.h"

bool input_is_recording(const InputFile *input)
{
    return !input->bytes && recording_is_at(input->name);
}

const char *recorded_model(const InputFile *input, Arena *arena, Diag *diag)
{
    ProgramRecording recording = {0};
    Diag unread = {0}; /* whatever opens it next will say so */
    const char *name = NULL;
    bool has_device =
        input_is_recording(input) && recording_read(input->name, &recording, &unread) && recording.device;
    for (size_t i = 0; has_device && !name && i < model_bundled_count(); i++) {
        Machine machine;
        if (model_load_bundled(i, &machine, &unread) &&
            card_name_means(recording.device, machine.name, machine.description))
            name = arena_strdup(arena, machine.name);
    }
    if (has_device && !name) {
        name = card_nearest(recording.device);
        diag_warn(diag, "%s was recorded for %s, of which there is no bundled model%s%s; name one with --gpu",
                  recording.folder, recording.device, name ? ": taking the nearest, " : "", name ? name : "");
    }
    recording_free(&recording);
    diag_free(&unread);
    return name;
}

/* The caller frees `code`, which `file` points into. */
static bool read_code(const char *folder, const char *name, Buffer *code, InputFile *file, InputKind *kind,
                      Diag *diag)
{
    if (!content_get(folder, name, MAX_CODE_BYTES, code, diag)) return false;
    if (!code->size) return diag_fail(diag, "the driver did not disclose the kernel's code");
    *file = (InputFile){folder, code->data, code->size};
    return input_identify(file, kind, diag) &&
           (*kind == INPUT_CUBIN || *kind == INPUT_HOST_BINARY || *kind == INPUT_PTX ||
            diag_fail(diag, "%s is damaged: its code is %s", folder, input_kind_name(*kind)));
}

static bool open_code(Subject *subject, Request request, const char *name, Diag *diag)
{
    Buffer code = {0};
    InputKind kind;
    bool opened = read_code(subject->file.name, name, &code, &request.file, &kind, diag) &&
                  subject_begin_module(subject, &request, kind, NULL, diag) &&
                  subject_read_module(subject, diag);
    buffer_free(&code);
    return opened;
}

static void confess_difference(const Build *recorded, const Build *rebuilt, Diag *diag)
{
    const Resources *own = &recorded->resources, *made = &rebuilt->resources;
    if (own->registers != made->registers || own->stack_bytes != made->stack_bytes)
        diag_assume(
            diag, "rebuilt-code", 0.25,
            "the program's own build has %u registers and %u bytes of stack, but its PTX gives %u and %u, as "
            "after a -maxrregcount or with another ptxas; `default` is the second, and --allocator builtin "
            "times the first",
            own->registers, own->stack_bytes, made->registers, made->stack_bytes);
    else if (!digest_equal(recorded->instructions, rebuilt->instructions))
        diag_warn(diag,
                  "every build is made from the PTX; the program's own has as many registers as the default, "
                  "but its code differs");
}

Module *recorded_open_module(const char *folder, const LaunchGroup *group, Request request, Cache *cache,
                             Diag *diag)
{
    Buffer code = {0};
    InputKind kind;
    request.allocator = ALLOCATOR_BUILTIN;
    Module *module = read_code(folder, group->code, &code, &request.file, &kind, diag)
                         ? request_open_module(&request, kind, cache, diag)
                         : NULL;
    buffer_free(&code);
    return module;
}

/* Says nothing when the recording has no machine code for this GPU. False when it has none at all. */
static bool compare_with_machine_code(const Subject *subject, Request request, const LaunchGroup *group,
                                      Diag *diag)
{
    Build build = {0};
    Diag unheard = {0};
    Module *module = recorded_open_module(subject->file.name, group, request, subject->cache, &unheard);
    const Kernel *kernel =
        module && !module_can_vary(module) ? module_choose_kernel(module, group->symbol, &unheard) : NULL;
    if (kernel && kernel->arch == subject->kernel->arch &&
        module_build(module, kernel, (Variant){.kind = VARIANT_DEFAULT}, 0, &build, &unheard))
        confess_difference(&build, &subject->compiled.default_build, diag);
    bool has_machine_code = kernel;
    build_free(&build);
    module_close(module);
    diag_free(&unheard);
    return has_machine_code;
}

/* Absolute calls are left out, as printf and malloc are called so. */
static bool calls_through_pointer(const Program *program)
{
    for (const Inst *inst = program->insts; inst != program->insts + program->inst_count; inst++)
        if (inst_is_indirect_call(inst) && !has_modifier(inst, MOD_ABS)) return true;
    return false;
}

/* PTX that this ptxas cannot build leaves the machine code, if there is some. So do pointers to functions,
 * whose recorded values mean nothing to another build. */
static bool open_ptx_or_machine_code(Subject *subject, Request request, const LaunchGroup *group, Diag *diag)
{
    if (request.allocator == ALLOCATOR_BUILTIN) return open_code(subject, request, group->code, diag);
    bool insists = request.allocator == ALLOCATOR_PTXAS;
    Diag of_ptx = {0}, of_cubin = {0};
    request.allocator = ALLOCATOR_PTXAS;
    bool opened = open_code(subject, request, group->source ? group->source : group->code, &of_ptx);
    bool has_both = opened && module_can_vary(subject->compiled.module) &&
                    compare_with_machine_code(subject, request, group, &of_ptx);
    bool needs_own_code = has_both && calls_through_pointer(&subject->compiled.default_program);
    if (needs_own_code && insists)
        opened = diag_fail(&of_ptx,
                           "the recorded pointers to functions fit no other build: leave out --allocator");
    bool falls_back = (!opened || needs_own_code) && !insists;
    if (falls_back) {
        compiled_input_free(&subject->compiled);
        request.allocator = ALLOCATOR_BUILTIN;
        opened = open_code(subject, request, group->code, &of_cubin);
        subject->compiled.needs_own_code = needs_own_code;
        falls_back = opened || needs_own_code;
    }
    if (falls_back && needs_own_code)
        diag_warn(diag,
                  "taking the machine code, since the recorded pointers to functions fit no other build");
    else if (falls_back)
        diag_warn(diag, "taking the machine code, since the PTX does not build: %.*s",
                  (int)strcspn(diag_message(&of_ptx), "\n"), diag_message(&of_ptx));
    diag_merge(diag, falls_back ? &of_cubin : &of_ptx);
    diag_free(&of_ptx);
    diag_free(&of_cubin);
    return opened;
}

static bool open_launch(Subject *subject, const Request *request, RecordedLaunch launch, Diag *diag)
{
    const Launch *shape = &launch.group->shape;
    Request own = *request;
    LaunchFlags *flags = &own.launch;
    own.recorded = launch;
    if (own.prefers_own_code && launch.recording->arch == own.machine.chip_arch)
        own.allocator = ALLOCATOR_BUILTIN;
    flags->kernel = launch.group->symbol;
    if (!flags->grid.x) flags->grid = shape->grid;
    if (!flags->cta.x) flags->cta = shape->cta;
    if (!flags->cluster.x) flags->cluster = shape->cluster;
    if (!flags->has_shared) flags->shared_bytes = shape->dynamic_shared_bytes;
    flags->has_shared = true;
    subject->source = FROM_MODULE;
    subject->file.name = arena_strdup(&subject->arena, launch.recording->folder);
    subject->recorded_numbers = recorded_launch_numbers(launch, &subject->arena);
    return recording_load_launch(launch.recording, launch.group, launch.kept, &subject->launch, diag) &&
           open_ptx_or_machine_code(subject, own, launch.group, diag);
}

bool subject_open_recorded(Subject *subject, const Request *request, Diag *diag)
{
    const LaunchFlags *flags = &request->launch;
    if (flags->arguments.count)
        return diag_fail(diag, "%s is a recording, which has its own arguments: leave out --arg",
                         request->file.name);
    if (request->recorded.kept) return open_launch(subject, request, request->recorded, diag);
    ProgramRecording recording = {0};
    RecordedLaunch chosen;
    Diag of_whole = {0}; /* what it lacks does not change one launch */
    bool opened = recording_read(request->file.name, &recording, &of_whole);
    if (!opened) diag_merge(diag, &of_whole);
    opened = opened && recording_choose(&recording, flags->kernel, flags->recorded, &chosen, diag) &&
             open_launch(subject, request, chosen, diag);
    diag_free(&of_whole);
    recording_free(&recording);
    return opened;
}
