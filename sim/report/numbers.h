/* Numbers as people read them, to about three digits. */
#pragma once

#include "base/memory.h"

const char *time_text(Arena *arena, double microseconds);          /* 452 us, 1.61 ms */
const char *count_text(Arena *arena, double count);                /* 1,024; 12.3 M */
const char *bytes_text(Arena *arena, double bytes);                /* 448 B, 20 KiB */
const char *percent_text(Arena *arena, double share);              /* 34%, 2.5% */
const char *ratio_text(Arena *arena, double ratio);                /* 1.34x, 14.1x */
const char *counted(Arena *arena, double count, const char *noun); /* 1 block, 2 blocks */
