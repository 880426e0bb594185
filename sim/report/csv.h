/* A study as tidy CSV: one row for each variant at each setting. */
#pragma once

#include "study/study.h"

void study_csv(const Study *study, bool with_header, Buffer *out);
void sweep_csv(Sweep *sweep, Buffer *out);

/* Adds one cell that a spreadsheet will show as text, never run as a formula. */
void csv_add_text(Buffer *out, const char *text);
