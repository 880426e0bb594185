/* How a recording is packed. Each warp has its runs of instructions, and apart from them their addresses.
 *
 * run := number(step from the last instruction, whether the mask changed) [ number(mask) ] number(length)
 * addresses := number(form) step(first address) ( step(stride) | width { step(address) } | nothing )
 *
 * A run's instructions have one mask, and were first seen one after the other. A number takes seven bits a
 * byte, and a step keeps its sign in the lowest bit. Listed steps all take `width` bytes. */
#pragma once

#include "trace/accelsim/accelsim.h"

enum {
    KEPT_RUN = 16,          /* neighbouring CTAs, whose addresses show what they share */
    WINDOW_BYTES = 1 << 24, /* of shared and of local memory */
    LONGEST_NUMBER = 10,
};

/* Any greater form is FORM_LISTED plus the number of a shape. */
enum { FORM_STRIDED, FORM_LISTED };

static inline uint8_t *put_number(uint8_t *out, uint64_t number)
{
    for (; number > 127; number >>= 7) *out++ = number | 128;
    *out++ = number;
    return out;
}

static inline uint64_t take_number(const uint8_t **in)
{
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*in)++;
        number |= (uint64_t)(byte & 127) << shift;
        if (byte < 128) return number;
    }
}

static inline uint64_t fold_sign(uint64_t step)
{
    return step << 1 ^ -(step >> 63);
}

static inline uint64_t unfold_sign(uint64_t number)
{
    return number >> 1 ^ -(number & 1);
}

static inline Space space_reached(const AccelsimHeader *header, const Inst *inst, uint64_t address)
{
    Space space = op_info(inst->op)->space;
    if (space != SPACE_GENERIC) return space;
    if (header->shared_window && address - header->shared_window < WINDOW_BYTES) return SPACE_SHARED;
    if (header->local_window && address - header->local_window < WINDOW_BYTES) return SPACE_LOCAL;
    return SPACE_GLOBAL;
}

/* The members of a finished recording's PathSource. */
CtaStream *playback_open(const PathSource *paths, uint64_t cta, Shortening shortening, Diag *diag);
bool playback_count(const PathSource *paths, uint64_t index, CtaCount *count, Diag *diag);
/* Makes each warp's tally, and sets `guarded` as recording_finish says. */
void playback_review(const Recording *recording, bool *guarded);
