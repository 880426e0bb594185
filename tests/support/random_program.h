/* Programs to try the allocator on. */
#pragma once

#include "isa/program.h"

/* One instruction a line, 16 bytes apart. Spill code is marked by a leading "spill" or "refill". A physical
 * program is given the register count that it names, plus two. Aborts on a bad line. */
void program_from_text(Program *program, const char *text, bool physical);

typedef struct {
    uint32_t insts;     /* about this many */
    uint32_t registers; /* at least 16; all are set at the start and stored at the end */
    uint32_t run;       /* the longest stretch without a branch */
    bool physical, calls, wide;
} ProgramShape;

/* Nested loops, branches and calls around guarded writes, loads, stores and barriers. */
void random_program(Program *program, ProgramShape shape, uint64_t seed);
