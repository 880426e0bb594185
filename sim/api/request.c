/* From options to requests. */
#include <string.h>

#include "api/options.h"
#include "base/call.h"
#include "base/path.h"
#include "base/words.h"
#include "model/model_file.h"

#define DEFAULT_MODEL "h100"

enum { MOST_JOBS = 1024, MOST_REGISTERS_ASKED = 65535, MOST_BARRIERS_ASKED = 16 };
enum { LONGEST_CYCLE_RANGE = 4096, LATEST_CYCLE = 100000000 };
static const double LEAST_EFFORT = 0.01, MOST_EFFORT = 100;

bool machine_configure(const char *name, WordList assignments, Machine *machine, Diag *diag)
{
    return model_load(name ? name : DEFAULT_MODEL, machine, diag) &&
           machine_assign(machine, assignments, diag);
}

/* Without a name, a recording is predicted for the GPU that it was made for. */
static bool machine_for_input(const OptionValues *options, const char *name, Machine *machine, Diag *diag)
{
    Arena arena = {0};
    if (!name && options->inputs.count) name = recorded_model(options->inputs.items, &arena, diag);
    bool ok = machine_configure(name, option_words(options, OPTION_SET), machine, diag);
    arena_free(&arena);
    return ok;
}

bool machine_from_options(const OptionValues *options, Machine *machine, Diag *diag)
{
    return option_at_most(options, OPTION_GPU, 1, diag) &&
           machine_for_input(options, option_text(options, OPTION_GPU), machine, diag);
}

static bool launch_from_options(const OptionValues *options, LaunchFlags *launch, Diag *diag)
{
    static const OptionId parts[] = {OPTION_KERNEL, OPTION_ARCH,    OPTION_GRID,
                                     OPTION_BLOCK,  OPTION_CLUSTER, OPTION_SMEM};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *value = option_text(options, parts[i]);
        if (value && !launch_flags_set(launch, OPTIONS[parts[i]].name, value, NULL, diag)) return false;
    }
    launch->recorded = option_text(options, OPTION_LAUNCH);
    launch->arguments = option_words(options, OPTION_ARG);
    return true;
}

bool demand_from_options(const OptionValues *options, CtaDemand *demand, Diag *diag)
{
    int64_t registers = 0, barriers = 0;
    LaunchFlags launch = {0};
    bool ok = option_require(options, OPTION_REGS, diag) && option_require(options, OPTION_BLOCK, diag) &&
              option_integer(options, OPTION_REGS, 1, MOST_REGISTERS_ASKED, &registers, diag) &&
              option_integer(options, OPTION_BARRIERS, 0, MOST_BARRIERS_ASKED, &barriers, diag) &&
              launch_from_options(options, &launch, diag);
    *demand = (CtaDemand){(uint32_t)registers, (uint32_t)dim3_count(launch.cta), launch.shared_bytes,
                          (uint32_t)barriers};
    return ok;
}

static WordList read_nvcc_flags(const OptionValues *options, Arena *arena)
{
    static const struct {
        OptionId id;
        const char *prefix;
    } kinds[] = {{OPTION_INCLUDE, "-I"}, {OPTION_DEFINE, "-D"}, {OPTION_NVCC_FLAG, ""}};
    size_t total = 0, count = 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) total += options->values[kinds[i].id].count;
    const char **flags = ARENA_NEW(arena, const char *, total);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        for (size_t j = 0; j < options->values[kinds[i].id].count; j++)
            flags[count++] =
                arena_format(arena, "%s%s", kinds[i].prefix, options->values[kinds[i].id].items[j]);
    return (WordList){flags, count};
}

static bool read_allocator(const char *name, Allocator *allocator, Diag *diag)
{
    if (!name) return true;
    for (*allocator = ALLOCATOR_PTXAS; *allocator <= ALLOCATOR_BUILTIN; ++*allocator)
        if (strcasecmp(name, allocator_name(*allocator)) == 0) return true;
    return diag_fail(diag, "--allocator is ptxas or builtin, not '%s'", name);
}

/* "default,cap=64,blocks=4+smem" */
static bool read_variant_names(const char *text, Arena *arena, VariantList *list, Diag *diag)
{
    WordList words = list_split(text, ',', arena);
    for (size_t i = 0; i < words.count; i++) {
        Variant variant;
        if (!variant_parse(words.items[i], &variant, diag)) return false;
        variants_add(list, variant);
    }
    return true;
}

/* "32,64" or "32..128:8"; the default comes first. */
static bool read_caps(const char *text, Arena *arena, VariantList *list, Diag *diag)
{
    WordList words;
    if (!list_expand(text, arena, &words, diag)) return false;
    variants_add(list, (Variant){.kind = VARIANT_DEFAULT});
    for (size_t i = 0; i < words.count; i++) {
        int64_t cap;
        if (!parse_integer(words.items[i], 1, MAX_REGISTER_CAP, "a cap", NULL, &cap, diag)) return false;
        variants_add(list, (Variant){.kind = VARIANT_CAP, .value = (unsigned)cap});
    }
    return true;
}

static bool read_variant_list(const OptionValues *options, Arena *arena, Request *request, Diag *diag)
{
    const char *names = option_text(options, OPTION_VARIANTS), *caps = option_text(options, OPTION_CAPS);
    VariantList list = {0};
    bool ok = options_exclusive(options, OPTION_VARIANTS, OPTION_CAPS, diag) &&
              (!names || read_variant_names(names, arena, &list, diag)) &&
              (!caps || read_caps(caps, arena, &list, diag));
    request->variants = arena_copy(arena, list.items, list.count, sizeof *list.items);
    request->variant_count = list.count;
    VEC_FREE(&list);
    return ok;
}

static bool read_one_variant(const char *name, Arena *arena, Request *request, Diag *diag)
{
    Variant *variant = ARENA_NEW(arena, Variant, 1);
    request->variants = variant;
    request->variant_count = 1;
    return variant_parse(name, variant, diag);
}

/* FIRST..LAST, both included. */
static bool read_cycles(const char *text, CycleRange *range, Diag *diag)
{
    const char *dots = strstr(text, "..");
    if (!dots) return diag_fail(diag, "--cycles takes FIRST..LAST, such as 0..63, not '%s'", text);
    char *first = xformat("%.*s", (int)(dots - text), text);
    Cycle last = 0;
    bool ok = parse_integer(first, 0, LATEST_CYCLE, "the first of --cycles", NULL, &range->from, diag) &&
              parse_integer(dots + 2, range->from, range->from + LONGEST_CYCLE_RANGE - 1,
                            "the last of --cycles", NULL, &last, diag);
    free(first);
    range->until = last + 1;
    return ok;
}

static Producer read_producer(const OptionValues *options)
{
    return option_given(options, OPTION_TRITON)  ? PRODUCER_TRITON
           : option_given(options, OPTION_NUMBA) ? PRODUCER_NUMBA
           : option_given(options, OPTION_NVRTC) ? PRODUCER_NVRTC
                                                 : PRODUCER_UNKNOWN;
}

static InputFile safe_for_tools(InputFile file, Arena *arena)
{
    return (InputFile){path_for_tools(file.name, arena), file.bytes, file.size};
}

bool request_from_options(const OptionValues *options, Arena *arena, Request *request, Diag *diag)
{
    *request = (Request){.nvcc_flags = read_nvcc_flags(options, arena),
                         .toolkit = option_text(options, OPTION_TOOLKIT),
                         .ptxas = option_text(options, OPTION_PTXAS),
                         .producer = read_producer(options),
                         .compile_commands = option_text(options, OPTION_COMPILE_COMMANDS),
                         .links = option_words(options, OPTION_LINK),
                         .workers = options->workers,
                         .exact = option_given(options, OPTION_EXACT),
                         .no_cache = option_given(options, OPTION_NO_CACHE),
                         .timeline = option_given(options, OPTION_TIMELINE),
                         .dump_passes = option_given(options, OPTION_DUMP_PASSES),
                         .page_sweeps = option_given(options, OPTION_DETAILS)};
    if (options->inputs.count) request->file = safe_for_tools(options->inputs.items[0], arena);
    const char *cycles = option_text(options, OPTION_CYCLES);
    int64_t jobs = processor_count();
    bool ok = read_variant_list(options, arena, request, diag) &&
              (!cycles || read_cycles(cycles, &request->cycles, diag)) &&
              options_exclusive(options, OPTION_EXACT, OPTION_EFFORT, diag) &&
              option_real(options, OPTION_EFFORT, LEAST_EFFORT, MOST_EFFORT, &request->effort, diag) &&
              option_integer(options, OPTION_JOBS, 1, MOST_JOBS, &jobs, diag) &&
              launch_from_options(options, &request->launch, diag) &&
              read_allocator(option_text(options, OPTION_ALLOCATOR), &request->allocator, diag);
    request->workers.jobs = (unsigned)jobs;
    return ok;
}

bool compilers_are_given_once(const OptionValues *options, Diag *diag)
{
    return option_at_most(options, OPTION_TOOLKIT, 1, diag) &&
           option_at_most(options, OPTION_PTXAS, 1, diag) &&
           option_at_most(options, OPTION_COMPILE_COMMANDS, 1, diag);
}

bool lone_request_from_options(const OptionValues *options, Arena *arena, Request *request, Diag *diag)
{
    const char *variant = option_text(options, OPTION_VARIANT);
    return option_at_most(options, OPTION_VARIANT, 1, diag) && compilers_are_given_once(options, diag) &&
           request_from_options(options, arena, request, diag) &&
           (!variant || read_one_variant(variant, arena, request, diag)) &&
           machine_from_options(options, &request->machine, diag);
}

/* Given twice, an option is first for A and then for B. */
static const char *option_for_side(const OptionValues *options, OptionId id, size_t side)
{
    WordList words = option_words(options, id);
    return words.count ? words.items[MIN(side, words.count - 1)] : NULL;
}

static bool read_side(const OptionValues *options, size_t side, Arena *arena, Request *request, Diag *diag)
{
    if (!request_from_options(options, arena, request, diag)) return false;
    request->file = safe_for_tools(options->inputs.items[MIN(side, options->inputs.count - 1)], arena);
    request->toolkit = option_for_side(options, OPTION_TOOLKIT, side);
    request->ptxas = option_for_side(options, OPTION_PTXAS, side);
    request->compile_commands = option_for_side(options, OPTION_COMPILE_COMMANDS, side);
    request->page_sweeps *= 2;
    const char *variant = option_for_side(options, OPTION_VARIANT, side);
    /* Two recordings may differ in ptxas's flags alone. */
    request->prefers_own_code = !variant && !request->toolkit && request->allocator == ALLOCATOR_BY_INPUT;
    return read_one_variant(variant ? variant : "default", arena, request, diag) &&
           machine_for_input(options, option_for_side(options, OPTION_GPU, side), &request->machine, diag);
}

bool sides_from_options(const OptionValues *options, Arena *arena, Request sides[2], Diag *diag)
{
    static const OptionId sided[] = {OPTION_VARIANT, OPTION_TOOLKIT, OPTION_PTXAS, OPTION_COMPILE_COMMANDS,
                                     OPTION_GPU};
    bool differ = options->inputs.count == 2;
    for (size_t i = 0; i < COUNT_OF(sided); i++) {
        if (!option_at_most(options, sided[i], 2, diag)) return false;
        differ |= option_words(options, sided[i]).count == 2;
    }
    if (!differ) return diag_fail(diag, "name two inputs, or give --variant, --toolkit or --gpu twice");
    return read_side(options, 0, arena, &sides[0], diag) && read_side(options, 1, arena, &sides[1], diag);
}
