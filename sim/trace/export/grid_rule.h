/* How addresses move from block to block. */
#pragma once

#include "trace/export/fold.h"
#include "trace/trace_file.h"

enum { MAX_DIGITS = 6, MAX_BLOCK_WARPS = MAX_BLOCK_THREADS / WARP_SIZE };

/* A block's coordinate on `axis`, divided by `unit`, modulo `size`. An axis has several digits when the
 * kernel splits its index, as in blockIdx.x / 32 and blockIdx.x % 32. */
typedef struct {
    unsigned axis;
    uint64_t unit, size;
} Digit;

typedef struct {
    Dim3 grid;
    Digit digits[MAX_DIGITS];
    unsigned count;
} Digits;

/* What a base gains with each digit. */
typedef struct {
    uint64_t by_digit[MAX_DIGITS];
} BlockSteps;

/* Each base of a block is that of `origin`, plus the steps times how far its digits differ. */
typedef struct {
    Digits digits;
    const FoldedBlock *origin;
    BlockSteps *steps[MAX_BLOCK_WARPS]; /* by warp, then by base */
} GridRule;

uint64_t digit_of(const Digits *digits, unsigned index, uint64_t block);
uint64_t axis_size(Dim3 grid, unsigned axis);

/* A block inside the grid, away from its edges. */
uint64_t inner_block(Dim3 grid);

/* Looks for a rule that fits blocks from all over the grid; `origin` is NULL if it finds none. */
bool find_grid_rule(Folder *folder, GridRule *rule, Diag *diag);
/* Every block repeats the origin. It is kept in the folder. */
GridRule rule_without_steps(Folder *folder, const FoldedBlock *origin);
bool rule_fits(const Folder *folder, const GridRule *rule, const FoldedBlock *block);

/* Where paths differ, an instruction may still address a buffer by its block's coordinates. */
typedef struct {
    Digits digits;
    uint32_t *first_access; /* by basic block: where its accesses start in `steps` */
    BlockSteps *steps;
} InstSteps;

bool find_inst_steps(Folder *folder, InstSteps *found, Diag *diag);
/* A rule by which other blocks can borrow this one's path. It is kept in the folder. */
GridRule borrowing_rule(Folder *folder, const InstSteps *found, const FoldedBlock *block);
