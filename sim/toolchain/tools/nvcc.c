/* nvcc hands file names to a shell and reads neither UTF-16 nor every BOM, so it never sees the user's file:
 * it gets a copy in a temporary folder, beside a link to the folder of the original. */
#include <errno.h>
#include <libgen.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cache/cache.h"
#include "toolchain/tools/tools.h"

/* What the copy is called in the PTX and in the cache. */
#define SOURCE_NAME "/regsim/source.cu"
#define COPY_NAME "regsim_source.cu"

enum { MAX_FILE_BYTES = 1 << 30 };

static const char *folder_of(const char *path, Arena *arena)
{
    char *folder = dirname(arena_strdup(arena, path)), *absolute = realpath(folder, NULL);
    if (absolute) folder = arena_strdup(arena, absolute);
    free(absolute);
    return folder;
}

const char *nvcc_real_path(const char *name, const char *source_path, Arena *arena)
{
    if (strcmp(name, SOURCE_NAME) == 0) return arena_strdup(arena, source_path);
    if (!starts_with(name, NVCC_FOLDER_NAME "/")) return name;
    return arena_format(arena, "%s%s", dirname(arena_strdup(arena, source_path)),
                        name + strlen(NVCC_FOLDER_NAME));
}

static const char *target_flag(const NvccJob *job, Arena *arena)
{
    return arena_format(arena, "-arch=sm_%u%s", job->arch,
                        job->is_specific ? arch_target_suffix(job->arch) : "");
}

static bool make_key(const NvccJob *job, const char *source, Arena *arena, Digest *key, Diag *diag)
{
    static const char *const VARIABLES[] = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH",
                                            "CPLUS_INCLUDE_PATH"};
    if (!tool_start_key(job->toolkit, TOOL_NVCC, key, diag)) return false;
    digest_add_text(key, "headers, places, digest, PTX");
    digest_add_text(key, source);
    digest_add_text(key, target_flag(job, arena));
    for (size_t i = 0; i < job->flags->count; i++) digest_add_text(key, job->flags->items[i]);
    for (size_t i = 0; i < COUNT_OF(VARIABLES); i++) {
        const char *value = getenv(VARIABLES[i]);
        digest_add_text(key, value ? value : "");
    }
    /* A header that is found through the flags in one place may be hidden by another one elsewhere. */
    if (job->flags->count) digest_add_text(key, folder_of(job->path, arena));
    return true;
}

/* entry := headers, the places searched for them, the digest of both, PTX */
static bool load_cached(const NvccJob *job, Digest key, Buffer *headers, Buffer *ptx)
{
    Buffer entry = {0}, places = {0}, then = {0}, now = {0};
    size_t offset = 0;
    bool current = cache_get(job->toolkit->cache, key, &entry) && parts_next(&entry, &offset, headers) &&
                   parts_next(&entry, &offset, &places) && parts_next(&entry, &offset, &then) &&
                   headers_digest(job, headers->data, places.data, NULL, &now) &&
                   strcmp(now.data, then.data) == 0 && parts_next(&entry, &offset, ptx);
    buffer_free(&entry);
    buffer_free(&places);
    buffer_free(&then);
    buffer_free(&now);
    return current;
}

/* rule := target ":" source { header }, as for make: a backslash goes before a space or # in a path and at
 * the end of a line that goes on, and a $ is doubled. */
static Buffer headers_in_rule(const char *rule)
{
    Buffer headers = {0};
    for (size_t word = 0; *(rule += strspn(rule, " \n"));) {
        if (starts_with(rule, "\\\n")) {
            rule++;
            continue;
        }
        bool is_header = word++ > 1;
        for (; *rule && !strchr(" \n", *rule); rule++) {
            rule += starts_with(rule, "\\ ") || starts_with(rule, "\\#") || starts_with(rule, "$$");
            if (is_header) buffer_add(&headers, rule, 1);
        }
        if (is_header) buffer_puts(&headers, "\n");
    }
    return headers;
}

typedef struct {
    const NvccJob *job;
    Arena *arena;
    const char *folder, *copy, *link, *ptx, *rule;
    struct timespec started;
} NvccRun;

static void use_lasting_names(const NvccRun *run, Buffer *text)
{
    text_replace(text, run->copy, SOURCE_NAME);
    text_replace(text, run->link, NVCC_FOLDER_NAME);
}

static bool read_headers(const NvccRun *run, Buffer *headers, Diag *diag)
{
    Buffer rule = {0};
    bool read = file_read(run->rule, MAX_FILE_BYTES, &rule, diag);
    buffer_free(headers);
    *headers = headers_in_rule(buffer_text(&rule));
    buffer_puts(headers, "");
    use_lasting_names(run, headers);
    buffer_free(&rule);
    return read;
}

static void save(const NvccRun *run, Digest key, const char *source, const Buffer *headers, const Buffer *ptx)
{
    Buffer places = headers_places_searched(run->job, source, buffer_text(headers)), digits = {0},
           entry = {0};
    if (headers_digest(run->job, buffer_text(headers), places.data, &run->started, &digits)) {
        parts_add(&entry, headers);
        parts_add(&entry, &places);
        parts_add(&entry, &digits);
        parts_add(&entry, ptx);
        cache_put(run->job->toolkit->cache, key, entry.data, entry.size);
    }
    buffer_free(&places);
    buffer_free(&digits);
    buffer_free(&entry);
}

static bool fail_with_output(const NvccRun *run, ProcessResult *result, Diag *diag)
{
    buffer_puts(&result->err, result->out.data);
    use_lasting_names(run, &result->err);
    text_replace(&result->err, SOURCE_NAME, run->job->path);
    text_replace(&result->err, NVCC_FOLDER_NAME, dirname(arena_strdup(run->arena, run->job->path)));
    if (strstr(result->err.data, "Failed to preprocess host compiler properties"))
        return diag_missing(diag, "nvcc needs a C++ compiler that it supports: install g++, or name one with "
                                  "--nvcc-flag=-ccbin=PATH");
    const char *cause = ptxas_wrong_generation(result->err.data);
    if (cause)
        return diag_fail(diag, "%s does not build for sm_%u: %s", run->job->path, run->job->arch, cause);
    return tool_fail("nvcc cannot compile", run->job->path, &result->err, diag);
}

static bool call_nvcc(const NvccRun *run, const char *flag, const char *value, ProcessResult *result,
                      Diag *diag)
{
    const NvccJob *job = run->job;
    /* The host compiler lists the headers, as nvcc's own -MD would preprocess the source a second time. */
    const char *own[] = {target_flag(job, run->arena),
                         "-ptx",
                         "-lineinfo",
                         "-w",
                         flag,
                         value,
                         "-Xcompiler",
                         arena_format(run->arena, "-MD,\"-MF%s\"", run->rule),
                         "-o",
                         run->ptx,
                         run->copy};
    ToolArguments arguments = {0};
    for (size_t i = 0; i < COUNT_OF(own); i++) VEC_PUSH(&arguments, own[i]);
    bool is_safe = nvcc_add_user_flags(job->flags, run->folder, run->arena, &arguments, diag);
    VEC_PUSH(&arguments, NULL);
    bool ran =
        is_safe && tool_run(job->toolkit, TOOL_NVCC, arguments.items, run->folder, false, result, diag);
    VEC_FREE(&arguments);
    return ran;
}

/* An earlier rule may be there, from nvcc's trial of the host compiler. */
static bool was_preprocessed(const NvccRun *run)
{
    Buffer rule = {0};
    Diag absent = {0};
    bool names_source = file_read(run->rule, MAX_FILE_BYTES, &rule, &absent) && strstr(rule.data, COPY_NAME);
    diag_free(&absent);
    buffer_free(&rule);
    return names_source;
}

/* The source's folder serves #include "..." alone, as it would for the original: a program called `vector` in
 * it must not hide <vector>. Only a source that then lacks a header gets it for <...> too. */
static bool run_nvcc(const NvccRun *run, Diag *diag)
{
    ProcessResult result = {0};
    bool ran =
        call_nvcc(run, "-Xcompiler", arena_format(run->arena, "\"-iquote%s\"", run->link), &result, diag);
    if (ran && result.status && !was_preprocessed(run)) {
        process_result_free(&result);
        result = (ProcessResult){0};
        ran = call_nvcc(run, "-I", run->link, &result, diag);
    }
    bool compiled = ran && (result.status == 0 || fail_with_output(run, &result, diag));
    process_result_free(&result);
    return compiled;
}

static bool compile(const NvccJob *job, const char *source, Digest key, Arena *arena, Buffer *headers,
                    Buffer *ptx, Diag *diag)
{
    char *folder = workspace_create(diag);
    if (!folder) return false;
    NvccRun run = {.job = job,
                   .arena = arena,
                   .folder = folder,
                   .copy = arena_format(arena, "%s/" COPY_NAME, folder),
                   .link = arena_format(arena, "%s/regsim_folder", folder),
                   .ptx = arena_format(arena, "%s/regsim_source.ptx", folder),
                   .rule = arena_format(arena, "%s/regsim_source.d", folder)};
    timespec_get(&run.started, TIME_UTC);
    const char *text = arena_format(arena, "#line 1 \"" SOURCE_NAME "\"\n%s\n", source);
    bool compiled = (symlink(folder_of(job->path, arena), run.link) == 0 ||
                     diag_fail(diag, "cannot write %s: %s", run.link, strerror(errno))) &&
                    file_write(run.copy, text, strlen(text), diag) && run_nvcc(&run, diag) &&
                    file_read(run.ptx, MAX_FILE_BYTES, ptx, diag) && read_headers(&run, headers, diag);
    if (compiled) use_lasting_names(&run, ptx);
    if (compiled && job->toolkit->cache) save(&run, key, source, headers, ptx);
    workspace_remove(folder);
    return compiled;
}

static void add_header(Buffer *headers, const char *path)
{
    input_announce(path);
    buffer_printf(headers, "%s\n", path);
}

bool nvcc_compile(const NvccJob *job, const char *source, Buffer *ptx, Diag *diag)
{
    Arena arena = {0};
    Digest key;
    Buffer headers = {0};
    bool compiled =
        make_key(job, source, &arena, &key, diag) &&
        (load_cached(job, key, &headers, ptx) || compile(job, source, key, &arena, &headers, ptx, diag));
    for (const char *line = buffer_text(&headers); compiled && job->headers && *line; line = next_line(line))
        add_header(job->headers,
                   nvcc_real_path(arena_strndup(&arena, line, line_length(line)), job->path, &arena));
    buffer_free(&headers);
    arena_free(&arena);
    return compiled;
}
