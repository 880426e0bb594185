/* The instructions that each warp of an Accel-Sim trace ran, packed into a byte or two each, and served as
 * visits. Past a budget of memory it keeps runs of neighbouring blocks, spread evenly over the grid. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "trace/accelsim/accelsim.h"

/* What a warp's next record is coded against. */
typedef struct {
    uint32_t inst, mask;
    uint64_t address;
} RecordContext;

/* Lanes that jumped, and have not been seen again. */
typedef struct {
    uint32_t from, lanes;
} Jump;
enum { MAX_OPEN_JUMPS = 6 };

typedef struct {
    Buffer records;
    RecordContext last;
    bool awaits_second_half; /* of an asynchronous copy in a raw trace */
    uint8_t jump_count;
    Jump jumps[MAX_OPEN_JUMPS];
} RecordedWarp;

typedef struct {
    uint64_t index;
    RecordedWarp *warps;
} RecordedBlock;

/* Where the Nth instruction to be seen ended up. */
typedef struct {
    uint32_t inst, block;
} Placement;

typedef struct {
    PathSource paths;
    AccelsimHeader header;
    VEC(RecordedBlock) blocks; /* in order once finished */
    Map slot_of_block;
    size_t bytes, budget;
    unsigned thinning; /* one run of blocks in 2^thinning is kept */
    uint64_t lowest_local, local_end;

    const Program *program;
    const Placement *placements;
} Recording;

/* It is released through `paths`. */
Recording *recording_new(const AccelsimHeader *header, size_t budget);
/* NULL for a block that is not kept. The pointer lasts until recording_make_room. */
RecordedWarp *recording_warp(Recording *recording, uint64_t block, unsigned warp);
/* `addresses` is NULL unless the instruction has an access; then it holds those of the lanes in `mask`. */
void recording_add(Recording *recording, RecordedWarp *warp, uint32_t inst, uint32_t mask,
                   const uint64_t *addresses);
/* Call when `bytes` is over `budget`. False if too little can be dropped. */
bool recording_make_room(Recording *recording);

/* Widens the stack frame to hold the access, if it is a local one. */
void recording_note_frame(Recording *recording, const Inst *inst, uint32_t mask, const uint64_t *addresses);

/* Makes the paths ready for use, and sets guarded[i] for each instruction that ever ran with fewer lanes than
 * the rest of its basic block. */
void recording_finish(Recording *recording, const Program *program, const Placement *placements,
                      bool *guarded);
