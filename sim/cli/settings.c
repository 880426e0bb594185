#include "cli/settings.h"

#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/parallel.h"
#include "base/text.h"
#include "cli/progress.h"

enum { MOST_JOBS = 1024 };

static const char WORKLOADS[] = "workloads/";

WordList option_words(const Options *options, OptionId id)
{
    return (WordList){options->values[id].items, options->values[id].count};
}

bool machine_from_options(const Options *options, Machine *machine, Diag *diag)
{
    const char *name = option_text(options, OPTION_GPU);
    return option_at_most(options, OPTION_GPU, 1, diag) &&
           machine_configure(name ? name : DEFAULT_MODEL, option_words(options, OPTION_SET), machine, diag);
}

const char *input_path(const char *typed, Arena *arena)
{
    if (*typed == '-') return arena_format(arena, "./%s", typed);
    if (!starts_with(typed, WORKLOADS) || access(typed, F_OK) == 0) return typed;
    char *program = realpath("/proc/self/exe", NULL);
    if (!program) return typed;
    const char *installed = arena_format(arena, "%s/share/regsim/%s", dirname(dirname(program)), typed);
    free(program);
    return access(installed, F_OK) == 0 ? installed : typed;
}

bool launch_from_options(const Options *options, LaunchFlags *launch, Diag *diag)
{
    static const OptionId parts[] = {OPTION_KERNEL, OPTION_GRID, OPTION_BLOCK, OPTION_SMEM};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *value = option_text(options, parts[i]);
        if (value && !launch_flags_set(launch, OPTIONS[parts[i]].name, value, NULL, diag)) return false;
    }
    launch->arguments = option_words(options, OPTION_ARG);
    return true;
}

static WordList read_nvcc_flags(const Options *options, Arena *arena)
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

bool request_from_options(const Options *options, const char *path, Arena *arena, Request *request,
                          Diag *diag)
{
    int64_t jobs = processor_count();
    if (!option_integer(options, OPTION_JOBS, 1, MOST_JOBS, &jobs, diag)) return false;
    *request = (Request){.path = input_path(path, arena),
                         .nvcc_flags = read_nvcc_flags(options, arena),
                         .toolkit = option_text(options, OPTION_TOOLKIT),
                         .jobs = (unsigned)jobs,
                         .exact = option_given(options, OPTION_EXACT),
                         .no_cache = option_given(options, OPTION_NO_CACHE),
                         .progress = progress_show};
    return launch_from_options(options, &request->launch, diag) &&
           read_allocator(option_text(options, OPTION_ALLOCATOR), &request->allocator, diag);
}

bool variants_from_options(const Options *options, VariantList *variants, Diag *diag)
{
    const char *names = option_text(options, OPTION_VARIANTS), *caps = option_text(options, OPTION_CAPS);
    return options_exclusive(options, OPTION_VARIANTS, OPTION_CAPS, diag) &&
           (!names || variants_parse(names, variants, diag)) &&
           (!caps || variants_parse_caps(caps, variants, diag));
}

bool target_open(const Options *options, Target *target, Diag *diag)
{
    const char *variant = option_text(options, OPTION_VARIANT);
    Request request;
    if (!option_at_most(options, OPTION_VARIANT, 1, diag) ||
        !option_at_most(options, OPTION_TOOLKIT, 1, diag) ||
        !variant_parse(variant ? variant : "default", &target->variant, diag) ||
        !machine_from_options(options, &target->machine, diag) ||
        !request_from_options(options, options->operands.items[0], &target->arena, &request, diag))
        return false;
    target->subject = subject_open(&request, &target->machine, diag);
    return target->subject != NULL;
}

void target_close(Target *target)
{
    subject_free(target->subject);
    arena_free(&target->arena);
}

static bool names_file(WordList paths, const struct stat *file)
{
    struct stat named;
    for (size_t i = 0; i < paths.count; i++)
        if (stat(paths.items[i], &named) == 0 && named.st_dev == file->st_dev && named.st_ino == file->st_ino)
            return true;
    return false;
}

bool check_output_is_not_input(const Options *options, const char *output, Diag *diag)
{
    struct stat written;
    if (stat(output, &written) != 0 || !S_ISREG(written.st_mode)) return true;
    bool is_input = names_file((WordList){options->operands.items, options->operands.count}, &written) ||
                    names_file(option_words(options, OPTION_FROM), &written) ||
                    names_file(option_words(options, OPTION_AGAINST), &written);
    return !is_input || diag_fail(diag, "%s is the input; write to another file", output);
}
