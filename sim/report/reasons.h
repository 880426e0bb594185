/* Why one build takes another time than a second, in words. */
#pragma once

#include "study/row.h"

/* For two timed rows: a sentence or two in which "it" is `to`. */
const char *reason_for_change(const Row *from, const Row *to, Arena *arena);

/* Of the warps' cycles. */
double stall_share(const Prediction *prediction, StallReason reason);
