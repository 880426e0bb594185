/* Lists of variants: as users give them, and the one that a sweep makes for itself. */
#pragma once

#include "study/candidate.h"

typedef VEC(Variant) VariantList;

/* These append, leaving out what the list has already. */
void variants_add(VariantList *list, Variant variant);
/* "default,cap=64,blocks=4+smem" */
bool variants_parse(const char *text, VariantList *list, Diag *diag);
/* "32,64" or "32..128:8"; the default comes first. */
bool variants_parse_caps(const char *text, VariantList *list, Diag *diag);
/* The default, then the highest cap of each occupancy step, from the lowest up. */
void variants_of_steps(const Subject *subject, const Machine *machine, VariantList *list);
