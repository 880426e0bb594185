/* A sweep at each setting of some axes. */
#pragma once

#include "study/axis.h"
#include "study/sweep.h"

/* The index-th of `count` consecutive parts of a study's points, from 1. */
typedef struct {
    size_t index, count;
} Shard;

typedef struct {
    Arena arena;
    const Axis *axes;
    size_t axis_count;
    Setting *settings; /* those that the shard reaches */
    Sweep *sweeps;     /* one for each, without its code */
    size_t count;
    VEC(Subject *) subjects;
} Study;

/* "I/N" */
bool shard_parse(const char *text, Shard *shard, Diag *diag);

/* `variants` is as sweep_build takes it. The axes must outlive the study. Call study_free in any case. */
bool study_run(Study *study, const StudyBase *base, const Axis *axes, size_t axis_count,
               const VariantList *variants, Shard shard, Diag *diag);
/* "block=128, gpu=h100" */
const char *study_label(const Study *study, size_t index, Arena *arena);
/* The setting whose chosen variant takes least time; `count` when none has a time. */
size_t study_fastest(const Study *study);
void study_free(Study *study);
