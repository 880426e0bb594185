/* From flags to what the commands work with. */
#pragma once

#include "cli/options.h"
#include "study/axis.h"
#include "study/variants.h"

#define MODEL_OPTIONS (TAKES(GPU) | TAKES(SET))
#define COMPILE_OPTIONS (TAKES(INCLUDE) | TAKES(DEFINE) | TAKES(NVCC_FLAG) | TAKES(TOOLKIT) | TAKES(NO_CACHE))
#define INPUT_OPTIONS                                                                                        \
    (MODEL_OPTIONS | COMPILE_OPTIONS | TAKES(KERNEL) | TAKES(GRID) | TAKES(BLOCK) | TAKES(SMEM) |            \
     TAKES(ARG) | TAKES(ALLOCATOR))
#define EFFORT_OPTIONS (TAKES(JOBS) | TAKES(EXACT))
#define VARIANT_OPTIONS (TAKES(VARIANTS) | TAKES(CAPS))

#define DEFAULT_MODEL "h100"

WordList option_words(const Options *options, OptionId id);

/* The one --gpu, with each --set applied. */
bool machine_from_options(const Options *options, Machine *machine, Diag *diag);

bool launch_from_options(const Options *options, LaunchFlags *launch, Diag *diag);
/* The request points into `options` and `arena`. */
bool request_from_options(const Options *options, const char *path, Arena *arena, Request *request,
                          Diag *diag);

/* From --variants or --caps; it stays empty with neither. */
bool variants_from_options(const Options *options, VariantList *variants, Diag *diag);

/* One variant of the first operand. */
typedef struct {
    Arena arena;
    Machine machine;
    Variant variant;
    Subject *subject;
} Target;

/* `target` starts as zero. Call target_close in any case. */
bool target_open(const Options *options, Target *target, Diag *diag);
void target_close(Target *target);

/* Refuses to write over an operand, or the file of --from or --against. */
bool check_output_is_not_input(const Options *options, const char *output, Diag *diag);

/* The path as it can be opened and passed to tools. What lies under workloads/ is looked for beside the
 * installed program when the working folder lacks it. */
const char *input_path(const char *typed, Arena *arena);
