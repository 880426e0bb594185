/* What the readers of a trace's body and of its instruction lines share. */
#pragma once

#include <inttypes.h>
#include <string.h>

#include "base/vectorised.h"
#include "trace/accelsim/accelsim.h"

typedef struct {
    LineSource *lines;
    const char *at, *end; /* in the line */
    Diag *diag;
    Program *program;
    Recording *recording;
    SeenCode code;
    Arena texts;
    size_t passage_bytes; /* that have been copied */

    bool is_grouped, in_warp, has_count, is_cut;
    uint64_t cta, lines_left, idle_lines;
    unsigned warp;
    RecordedWarp *recorded; /* NULL while the CTA is not kept */
} Body;

#define body_fail(body, at, ...)                                                                             \
    diag_fail_at((body)->diag, lines_place((body)->lines, at, &(Place){0}), __VA_ARGS__)

ALWAYS_INLINE const char *skip_blanks(Body *body)
{
    while (*body->at == ' ' || *body->at == '\t') body->at++;
    return body->at;
}

/* A hexadecimal digit's value plus one, or 0. */
extern const uint8_t DIGIT_RANKS[UINT8_MAX + 1];

ALWAYS_INLINE unsigned digit_value(char letter)
{
    return DIGIT_RANKS[(unsigned char)letter] - 1U;
}

ALWAYS_INLINE bool ends_token(char letter)
{
    return letter == ' ' || !letter || letter == '\t' || letter == ',';
}

/* Written out because strtoull would take most of the time on a large trace. */
ALWAYS_INLINE bool read_number(Body *body, unsigned base, uint64_t max, const char *what, uint64_t *number)
{
    const char *start = skip_blanks(body);
    const char *digits = base == 16 && start[0] == '0' && (start[1] | 0x20) == 'x' ? start + 2 : start,
               *at = digits;
    uint64_t value = 0;
    for (unsigned digit; (digit = digit_value(*at)) < base; at++) value = value * base + digit;
    *number = value;
    body->at = at;
    if (at == digits || !ends_token(*at)) return body_fail(body, start, "expected %s", what);
    return (value <= max && at - digits <= (base == 16 ? 16 : 19)) ||
           body_fail(body, start, "%s may be %" PRIu64 " at most", what, max);
}

/* Passes over the text, but for its spacing and letter case, if the line goes on with it. */
bool accept_text(Body *body, const char *text);

/* These are for a warp that is kept. The first reads the rest of an instruction's line. */
bool read_line(Body *body);
/* Passes over as many of the next lines as only repeat what is known, up to `most`. Gives their number. */
uint32_t skip_known_lines(Body *body, uint64_t most);
