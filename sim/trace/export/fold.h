/* Folds a block's streams into nested repeats, losing nothing. A folded path is a Shape, which warps and
 * blocks that behave alike share, and the base addresses, in which they differ. */
#pragma once

#include "base/map.h"
#include "trace/trace.h"

#define NO_REGION UINT32_MAX

/* Lane i lies at the base + stride * (i % period) + jump * (i / period), or else + offsets[i]. */
typedef struct {
    uint32_t mask, region;
    Space space;
    unsigned period;
    int64_t stride, jump;
    const uint64_t *offsets;
} AccessShape;

/* One visit, or some trips through a list of parts. Equal shapes are the same object. */
typedef struct Shape Shape;
struct Shape {
    uint64_t hash;
    size_t base_count;

    Visit visit; /* without its accesses */
    const AccessShape *accesses;

    uint64_t trips; /* 0 for a visit */
    const Shape **parts;
    size_t part_count;
    const uint64_t *steps; /* what a trip adds to each base */
};

typedef struct {
    const Shape *shape;
    const uint64_t *bases; /* of the first trip, in the order of the accesses */
} Path;

typedef struct {
    uint64_t block;
    double insts;
    Path warps[];
} FoldedBlock;

/* `Folder folder = {.trace = trace}` is ready. */
typedef struct {
    const Trace *trace;
    Arena arena;
    Map shapes, blocks;
    Map shortened; /* the set of basic blocks that the trace has given weighted visits */
} Folder;

/* It lasts as long as the folder, which remembers it. NULL on failure. */
const FoldedBlock *fold_block(Folder *folder, uint64_t block, Diag *diag);
/* Whether the repeat is long enough to be shortened, but the trace itself would keep all its trips. */
bool must_stay_whole(const Folder *folder, const Shape *repeat);
void folder_free(Folder *folder);
