#include "toolchain/cuobjdump.h"

#include <errno.h>
#include <glob.h>
#include <unistd.h>

#include "base/file.h"
#include "toolchain/listing.h"
#include "toolchain/parts.h"
#include "toolchain/text.h"

#define LINK_NAME "binary"

enum { MAX_PART_BYTES = 1 << 30 };

typedef struct {
    const Toolkit *toolkit;
    const char *path, *folder;
    Diag *diag;
} Extraction;

static bool run_cuobjdump(const Extraction *job, const char *first, const char *second, Buffer *out)
{
    ProcessResult result;
    bool ran = tool_run(job->toolkit, TOOL_CUOBJDUMP, (const char *[]){first, second, LINK_NAME, NULL},
                        job->folder, true, &result, job->diag);
    if (ran && result.status != 0 && !strstr(result.err.data, "does not contain device code"))
        ran = tool_fail("cuobjdump cannot read", job->path, &result.err, job->diag);
    if (ran && out) buffer_puts(out, result.out.data);
    process_result_free(&result);
    return ran;
}

/* line := ( "ELF" | "PTX" ) "file" number ":" name ".sm_" arch [ "a" ] suffix */
static unsigned best_listed(const char *list, const char *kind, unsigned wanted)
{
    unsigned best = 0;
    for (; *list; list = next_line(list)) {
        const char *digits = NULL;
        for (const char *found = list; (found = after_in_line(found, ".sm_"));) digits = found;
        unsigned arch = digits && starts_with(list, kind) ? strtoul(digits, NULL, 10) : 0;
        if (arch_is_better(arch, best, wanted)) best = arch;
    }
    return best;
}

static bool gather(const Extraction *job, const char *pattern, Buffer *parts)
{
    char *path = xformat("%s/%s", job->folder, pattern);
    glob_t found;
    bool any = glob(path, 0, NULL, &found) == 0, read = any;
    for (size_t i = 0; read && i < found.gl_pathc; i++) {
        Buffer part = {0};
        read = file_read(found.gl_pathv[i], MAX_PART_BYTES, &part, job->diag);
        parts_add(parts, &part);
        buffer_free(&part);
    }
    if (any) globfree(&found);
    free(path);
    return read || diag_fail(job->diag, "cuobjdump lists GPU code in %s but extracts none", job->path);
}

static bool extract(const Extraction *job, unsigned wanted, Buffer *parts)
{
    Buffer list = {0};
    bool listed = run_cuobjdump(job, "--list-elf", "--list-ptx", &list);
    unsigned cubin = best_listed(buffer_text(&list), "ELF", wanted),
             ptx = best_listed(buffer_text(&list), "PTX", wanted);
    buffer_free(&list);
    if (!listed) return false;
    if (!cubin && !ptx) return diag_fail(job->diag, "%s holds no CUDA kernels", job->path);
    bool takes_ptx = ptx && !(cubin <= wanted && cubin / 10 == wanted / 10) &&
                     (ptx <= wanted || !cubin || cubin > NEWEST_ARCH);
    char *name = xformat(".sm_%u", takes_ptx ? ptx : cubin);
    bool done = run_cuobjdump(job, takes_ptx ? "--extract-ptx" : "--extract-elf", name, NULL) &&
                gather(job, takes_ptx ? "*.ptx" : "*.cubin", parts);
    free(name);
    return done;
}

bool cuobjdump_extract(const Toolkit *toolkit, const char *path, unsigned arch, Buffer *parts, Diag *diag)
{
    Digest key;
    if (!tool_start_key(toolkit, TOOL_CUOBJDUMP, &key, diag)) return false;
    digest_add_file_identity(&key, path); /* a library may be too large to read each time */
    digest_add_number(&key, arch);
    if (cache_get(toolkit->cache, key, parts)) return true;

    char *folder = workspace_create(diag);
    if (!folder) return false;
    char *link = xformat("%s/" LINK_NAME, folder), *absolute = realpath(path, NULL);
    bool done = ((absolute && symlink(absolute, link) == 0) ||
                 diag_fail(diag, "cannot link to %s: %s", path, strerror(errno))) &&
                extract(&(Extraction){toolkit, path, folder, diag}, arch, parts);
    if (done) cache_put(toolkit->cache, key, parts->data, parts->size);
    free(absolute);
    free(link);
    workspace_remove(folder);
    return done;
}
