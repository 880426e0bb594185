/* What the writer and the reader of recordings agree on. docs/recording.md describes it. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/diag.h"
#include "base/digest.h"
#include "launch/launch.h"

#define RECORDING_FORMAT "regsim recording"
#define HEADER_FILE "recording.json"
#define CONTENT_FOLDER "content"
#define JOURNAL_FILE "process-%u.jsonl"
#define COUNTS_FILE "process-%u.counts"

enum {
    RECORDING_VERSION = 2,
    CHUNK_BYTES = 128 << 10,
    MAX_CODE_BYTES = 1 << 30,
    MAX_JOURNAL_BYTES = 256 << 20, /* of all the processes */
    MAX_PROCESSES = 4096,
    MAX_LAUNCH_REGIONS = 1 << 16,
    MAX_LAUNCH_SHARED_BYTES = 1 << 20,
};
#define MAX_LAUNCH_BYTES (4ULL << 30) /* of saved memory, uncompressed */

/* A record of a counts file, in little-endian. */
typedef struct {
    uint64_t launches;
    uint64_t unlike; /* those of them whose parameters, addresses aside, are not the kept launch's */
    uint64_t timed, nanoseconds;
} Counts;

/* Why memory has no contents. */
typedef enum { MEMORY_SAVED, MEMORY_NOT_COMPUTED, MEMORY_TOO_LARGE, MEMORY_UNREADABLE } MemoryState;
enum { MEMORY_STATE_COUNT = MEMORY_UNREADABLE + 1 };
extern const char *const MEMORY_STATE_NAMES[MEMORY_STATE_COUNT];

static inline bool has_sides_within(Dim3 dim, uint32_t most_columns, uint32_t most_rows)
{
    return dim.x && dim.y && dim.z && dim.x <= most_columns && dim.y <= most_rows && dim.z <= most_rows;
}

/* A recording holds no other shapes. */
static inline bool launch_is_possible(const Launch *shape)
{
    return has_sides_within(shape->grid, INT32_MAX, MAX_GRID_ROWS) &&
           has_sides_within(shape->cta, MAX_CTA_THREADS, MAX_CTA_THREADS) &&
           dim3_count(shape->cta) <= MAX_CTA_THREADS &&
           shape->dynamic_shared_bytes <= MAX_LAUNCH_SHARED_BYTES &&
           (dim3_equal(shape->cluster, (Dim3){0}) ||
            has_sides_within(shape->cluster, MAX_CLUSTER_CTAS, MAX_CLUSTER_CTAS));
}

/* ---- content.c: bytes, compressed and named by their digest. */

Digest content_digest(const void *bytes, size_t size);

/* Adds what it takes on disk to `written`: nothing if the recording has it already. */
bool content_put(const char *folder, const void *bytes, size_t size, DigestText *name, uint64_t *written,
                 Diag *diag);
/* Fails unless it has at most `limit` bytes and matches its name. The caller frees `bytes` in any case. */
bool content_get(const char *folder, const char *name, size_t limit, Buffer *bytes, Diag *diag);
