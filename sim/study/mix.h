/* The executed instructions of a build, by what they are for. */
#pragma once

#include "engine/prediction.h"
#include "isa/program.h"

/* PURPOSE(id, key for JSON, name) */
#define PURPOSES(PURPOSE)                                                                                    \
    PURPOSE(SPILL, "spill_stores", "spill stores")                                                           \
    PURPOSE(REFILL, "spill_loads", "spill loads")                                                            \
    PURPOSE(STACK, "stack_accesses", "stack array accesses")                                                 \
    PURPOSE(GLOBAL_LOAD, "global_loads", "global loads")                                                     \
    PURPOSE(SHARED_LOAD, "shared_loads", "shared loads")                                                     \
    PURPOSE(CONSTANT_LOAD, "constant_loads", "constant loads")                                               \
    PURPOSE(STORE, "stores", "stores and atomics")                                                           \
    PURPOSE(MOVE, "moves", "moves")                                                                          \
    PURPOSE(OTHER, "other", "arithmetic and control")

typedef enum {
#define PURPOSE(id, ...) PURPOSE_##id,
    PURPOSES(PURPOSE)
#undef PURPOSE
        PURPOSE_COUNT
} Purpose;

typedef struct {
    double executed[PURPOSE_COUNT]; /* by warps, over the whole grid */
} InstMix;

Purpose inst_purpose(const Inst *inst);
bool purpose_is_spill(Purpose purpose);
const char *purpose_key(Purpose purpose);
const char *purpose_name(Purpose purpose);

InstMix inst_mix(const Program *program, const Prediction *prediction);
double mix_spills(const InstMix *mix);
