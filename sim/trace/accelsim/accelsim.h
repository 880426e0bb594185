/* Reads Accel-Sim's traces: lines, then a recording of each warp, then the program that those imply. */
#pragma once

#include "base/buffer.h"
#include "base/file.h"
#include "base/map.h"
#include "trace/formats.h"

/* ---- The lines of an Accel-Sim trace: text that may be compressed with xz, and may be far larger than
 * memory. */

typedef struct LineSource LineSource;

bool is_xz(const void *head, size_t size);
/* Adds up to `limit` bytes of what the start of an xz file holds. */
void xz_peek(const void *head, size_t size, size_t limit, Buffer *text);

/* NULL on failure. The name and bytes of `input` must outlast the source. */
LineSource *lines_open(const InputFile *input, Diag *diag);
void lines_close(LineSource *source);

/* The next line that is not blank, ending in a NUL, with no blanks at either end. It lasts until the next
 * call, and LINE_PADDING bytes after it may be read. NULL at the end, and on an error, which then is in
 * `diag`. */
enum { LINE_PADDING = 16 };
char *lines_next(LineSource *source, Diag *diag);
/* The NUL of the last line given. */
const char *lines_end(const LineSource *source);
/* As much of the text after that line as has been read, with a NUL at `*end`. */
const char *lines_ahead(const LineSource *source, const char **end);
/* Passes over the first `count` lines of that text, which take `bytes`. */
void lines_skip(LineSource *source, size_t count, size_t bytes);
/* Of a character in the last line given. */
Place *lines_place(const LineSource *source, const char *at, Place *place);
/* Whether the last line given had no line end, as when a file is cut. */
bool lines_ended_abruptly(const LineSource *source);
/* Whether compressed data stopped before its end. */
bool lines_truncated(const LineSource *source);

/* ---- Traces from Accel-Sim's NVBit tracer, versions 3 to 6. */

typedef struct {
    const char *name;
    uint64_t id;
    Launch launch;
    Resources resources;
    uint32_t arch, version;
    uint64_t shared_window,
        local_window; /* where those spaces lie among generic addresses; 0 if not stated */
    bool has_source_lines;
    bool has_two_immediates; /* which the version does not settle: a comment after the header may say so */
} AccelsimHeader;

/* Both take normalised text. */
bool accelsim_recognise(const char *text);
bool kernel_list_recognise(const char *text);

/* Gives the first line after the header, or NULL if there is none. */
bool accelsim_read_header(LineSource *lines, const char *name, Arena *arena, AccelsimHeader *header,
                          char **rest, Diag *diag);

/* The caller frees `file`, also after a failure. */
bool accelsim_read(LineSource *lines, const char *name, const TraceOptions *options, TraceFile *file,
                   Diag *diag);

/* `wanted` is as in TraceOptions. NULL on failure. */
const ListedKernel *kernel_list_choose(const KernelList *list, const char *path, const char *wanted,
                                       Diag *diag);

/* ---- The instructions that each warp of an Accel-Sim trace ran, packed into runs, and served
 * as visits. Past a budget of memory it keeps runs of neighbouring CTAs, spread evenly over the grid. */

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
    Buffer runs, addresses;
    Buffer tally; /* basic blocks, each with its number of visits; made by recording_finish */
    RecordContext last;
    uint32_t run_length;     /* of the last run, which is still open */
    bool awaits_second_half; /* of an asynchronous copy in a raw trace */
    uint8_t jump_count;
    Jump jumps[MAX_OPEN_JUMPS];
} RecordedWarp;

typedef struct {
    uint64_t index;
    RecordedWarp *warps;
} RecordedCta;

/* The addresses of an instruction's active lanes. */
typedef struct {
    uint64_t first;          /* that of the lowest */
    int64_t stride;          /* from lane to lane, unless there are offsets */
    const uint64_t *offsets; /* from the first, by lane */
    uint32_t shape;          /* as recording_shape gave it for those, or 0 */
} SeenAddresses;

typedef struct {
    uint64_t offsets[WARP_SIZE];
} LaneShape;

/* Where the Nth instruction to be seen ended up. */
typedef struct {
    uint32_t inst, block;
} InstPlace;

typedef struct {
    PathSource paths;
    AccelsimHeader header;
    VEC(RecordedCta) ctas; /* in order once finished */
    Map slot_of_cta;
    size_t bytes, budget;
    unsigned thinning; /* one run of CTAs in 2^thinning is kept */
    uint64_t lowest_local, local_end;
    VEC(LaneShape) shapes; /* that many accesses may share */
    Map shape_of_hash;

    const Program *program;
    const InstPlace *placements;
    uint32_t *next_access; /* by instruction: the first from there on that has one, or the program's end */
} Recording;

/* It is released through `paths`. */
Recording *recording_new(const AccelsimHeader *header, size_t budget);
/* NULL for a CTA that is not kept. The pointer lasts until recording_make_room. */
RecordedWarp *recording_warp(Recording *recording, uint64_t cta, unsigned warp);
void recording_add(Recording *recording, RecordedWarp *warp, uint32_t inst, uint32_t mask);
/* Adds the `count` instructions that were first seen after the warp's last one, with its mask. */
void recording_run_on(RecordedWarp *warp, uint32_t count);
/* For the warp's last instruction, if that has an access and an active lane. It widens the stack frame to
 * hold a local one. */
void recording_add_addresses(Recording *recording, RecordedWarp *warp, const Inst *inst,
                             const SeenAddresses *addresses);
/* A number that stands for these offsets, or 0. One that is new takes one from `*allowance`. */
uint32_t recording_shape(Recording *recording, const LaneShape *shape, uint8_t *allowance);
/* Call when `bytes` is over `budget`. False if too little can be dropped. */
bool recording_make_room(Recording *recording);

/* Makes the paths ready for use, and sets guarded[i] for each instruction that ever ran with fewer lanes than
 * the rest of its basic block. */
void recording_finish(Recording *recording, const Program *program, const InstPlace *placements,
                      bool *guarded);

/* ---- The program behind an Accel-Sim trace, pieced together from the instructions that ran. */

#define NOT_SEEN UINT32_MAX
enum { MAX_LISTED_OPERANDS = 16 };

/* Most lines repeat all or part of their PC's last one, and need not be parsed again. */
typedef struct {
    Buffer text; /* of an instruction with addresses, what follows the first; of any other, the whole line */
    uint32_t mask;
    uint32_t shape; /* of those addresses; 0 if `text` is of no use */
    bool runs_on;   /* after the instruction that was first seen before it, this line tells nothing new */
    uint8_t shapes_left;
} LineMemory;

/* The longest stretch of such lines that has started at an instruction, as the file had it. */
typedef struct {
    Buffer text;
    uint32_t lines, mask;
} Passage;

typedef struct {
    LineMemory memory;
    Passage passage;
    Inst inst;        /* with the operands as listed, until seen_code_build */
    const char *text; /* the part of its line that never changes */
    uint32_t length;
    int64_t immediates[2];
    bool has_addresses, is_jump;

    uint32_t follower, leader; /* the first instructions seen right after and before it */
    bool starts_block, ends_block;
    bool fallen_into; /* lanes have reached it without a jump */
} SeenInst;

typedef struct {
    VEC(SeenInst) insts; /* in the order first seen */
    Map index_of_pc;     /* one more than the index */
    Map jumps;           /* a set of (from << 32 | to) */
} SeenCode;

/* Notes how the warp came to the instruction. Call before recording it. */
void seen_code_arrive(SeenCode *code, RecordedWarp *warp, uint32_t inst, uint32_t mask);
/* Fills in the program's code and resources, and finishes the recording. */
void seen_code_build(SeenCode *code, Recording *recording, Program *program, Diag *diag);
void seen_code_free(SeenCode *code);

/* What the instructions so far, in code order, have written. */
typedef struct {
    const AccelsimHeader *header;
    Arena *arena;
    uint32_t next_predicate;
    Operand last_predicate;
    bool starts_pair[UINT8_MAX];
} OperandHistory;

/* Gives the instruction the operands that the tracer leaves out or misplaces, and their widths. */
void complete_operands(OperandHistory *history, const SeenInst *seen, Inst *inst, Diag *diag);
