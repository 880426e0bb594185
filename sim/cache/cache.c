/* An entry is a file named after its key: one zstd frame, with a checksum, that holds the value, then the
 * key. */
#include "cache/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/call.h"
#include "base/file.h"

#define ENTRY_SUFFIX ".regsim1" /* ends in the format's version */

enum {
    KEY_BYTES = sizeof(DigestText) - 1,
    MAX_ENTRY_BYTES = 1 << 30,
    DEFAULT_MEGABYTES = 1024,
    DISK_UNIT_BYTES = 4096
};

struct Cache {
    char *folder;
    uint64_t limit_bytes;
    atomic_bool needs_trim;
};

Cache *cache_open(const char *folder, uint64_t limit_bytes)
{
    Cache *cache = xcalloc(1, sizeof *cache);
    cache->folder = xstrdup(folder);
    cache->limit_bytes = limit_bytes;
    return cache;
}

Cache *cache_open_default(void)
{
    static const struct {
        const char *variable, *below;
    } PLACES[] = {{"REGSIM_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/regsim"}, {"HOME", "/.cache/regsim"}};
    const char *limit = getenv("REGSIM_CACHE_MB");
    uint64_t megabytes = limit ? strtoull(limit, NULL, 10) : 0;
    megabytes = megabytes ? MIN(megabytes, UINT32_MAX) : DEFAULT_MEGABYTES;
    for (size_t i = 0; i < COUNT_OF(PLACES); i++) {
        const char *base = getenv(PLACES[i].variable);
        /* The XDG specification has a relative path ignored. */
        if (!base || !*base || (*PLACES[i].below && *base != '/')) continue;
        char *folder = xformat("%s%s", base, PLACES[i].below);
        Cache *cache = cache_open(folder, megabytes << 20);
        free(folder);
        return cache;
    }
    return NULL;
}

static char *entry_path(const Cache *cache, Digest key)
{
    DigestText name = digest_text(key);
    return xformat("%s/%s" ENTRY_SUFFIX, cache->folder, name.text);
}

static bool unpack(const Buffer *packed, Digest key, Buffer *value)
{
    unsigned long long size = ZSTD_getFrameContentSize(packed->data, packed->size);
    if (size < KEY_BYTES || size > MAX_ENTRY_BYTES) return false;
    char *bytes = xcalloc(size + 1, 1);
    DigestText name = digest_text(key);
    if (ZSTD_decompress(bytes, size, packed->data, packed->size) != size ||
        memcmp(bytes + size - KEY_BYTES, name.text, KEY_BYTES) != 0) {
        free(bytes);
        return false;
    }
    bytes[size - KEY_BYTES] = '\0';
    buffer_free(value);
    *value = (Buffer){bytes, size - KEY_BYTES, size + 1};
    return true;
}

bool cache_get(Cache *cache, Digest key, Buffer *value)
{
    if (!cache) return false;
    char *path = entry_path(cache, key);
    Buffer packed = {0};
    Diag ignored = {0};
    bool hit = file_read(path, MAX_ENTRY_BYTES, &packed, &ignored) && unpack(&packed, key, value);
    if (hit) utimensat(AT_FDCWD, path, NULL, 0);
    diag_free(&ignored);
    buffer_free(&packed);
    free(path);
    return hit;
}

/* Empty when it fails. */
static Buffer pack(Digest key, const void *bytes, size_t size)
{
    Buffer whole = {0};
    DigestText name = digest_text(key);
    if (size) buffer_add(&whole, bytes, size);
    buffer_puts(&whole, name.text);
    size_t bound = ZSTD_compressBound(whole.size);
    Buffer packed = {xcalloc(bound, 1), 0, bound};
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (context) {
        ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, 1);
        ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
        size_t result = ZSTD_compress2(context, packed.data, bound, whole.data, whole.size);
        packed.size = ZSTD_isError(result) ? 0 : result;
    }
    ZSTD_freeCCtx(context);
    buffer_free(&whole);
    return packed;
}

static void make_folders(const char *folder)
{
    char *path = xformat("%s/", folder);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0777);
    }
    free(path);
}

/* A trim looks at every entry. With the key for a die, one comes about as often as a small share of the limit
 * is written, by whichever processes. */
static bool is_time_to_trim(const Cache *cache, Digest key, size_t bytes)
{
    enum { TRIMS_PER_LIMIT = 256 };
    return key.low % MAX(cache->limit_bytes / TRIMS_PER_LIMIT, 1) < ROUND_UP(bytes, DISK_UNIT_BYTES);
}

void cache_put(Cache *cache, Digest key, const void *bytes, size_t size)
{
    /* What a call makes while it is being stopped may be cut short. */
    if (!cache || size > MAX_ENTRY_BYTES - KEY_BYTES || call_is_stopping()) return;
    if (access(cache->folder, F_OK) != 0) make_folders(cache->folder);
    char *path = entry_path(cache, key);
    Buffer packed = pack(key, bytes, size);
    Diag ignored = {0};
    if (is_time_to_trim(cache, key, packed.size)) cache->needs_trim = true;
    if (packed.size) file_write(path, packed.data, packed.size, &ignored);
    diag_free(&ignored);
    buffer_free(&packed);
    free(path);
}

typedef struct {
    const char *name;
    uint64_t bytes;
    double used;
} CacheEntry;

static int compare_newest_first(const void *a, const void *b)
{
    const CacheEntry *one = a, *other = b;
    return (one->used < other->used) - (one->used > other->used);
}

/* The folder may be one that the user keeps other files in. */
static bool is_entry_name(const char *name)
{
    return strspn(name, "0123456789abcdef") == KEY_BYTES &&
           strncmp(name + KEY_BYTES, ENTRY_SUFFIX, strlen(ENTRY_SUFFIX) - 1) == 0;
}

static void trim(const Cache *cache, DIR *folder)
{
    Arena names = {0};
    VEC(CacheEntry) entries = {0};
    for (const struct dirent *file; (file = readdir(folder));) {
        struct stat status;
        if (!is_entry_name(file->d_name) || fstatat(dirfd(folder), file->d_name, &status, 0) != 0) continue;
        VEC_PUSH(&entries,
                 (CacheEntry){arena_strdup(&names, file->d_name), ROUND_UP(status.st_size, DISK_UNIT_BYTES),
                              (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec});
    }
    if (entries.count) qsort(entries.items, entries.count, sizeof *entries.items, compare_newest_first);
    uint64_t total = 0;
    for (size_t i = 0; i < entries.count; i++) {
        total += entries.items[i].bytes;
        if (total > cache->limit_bytes) unlinkat(dirfd(folder), entries.items[i].name, 0);
    }
    VEC_FREE(&entries);
    arena_free(&names);
}

static void close_folder(void *folder)
{
    closedir(folder);
}

void cache_close(Cache *cache)
{
    if (!cache) return;
    DIR *folder = cache->needs_trim ? opendir(cache->folder) : NULL;
    if (folder) {
        CallGuard guard;
        call_guard(&guard, close_folder, folder);
        trim(cache, folder);
        call_dismiss(&guard);
        closedir(folder);
    }
    free(cache->folder);
    free(cache);
}
