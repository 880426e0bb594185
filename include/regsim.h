/* libregsim predicts a CUDA kernel's runtime under each register cap, with no GPU.
 *
 * Fill in a regsim_options, pass it to one of the calls, and read the regsim_result. The calls and the
 * options have the names of the regsim command's own commands and flags. docs/library.md has more.
 *
 * Any number of threads may make calls at once, and share options and results as long as none changes or
 * frees them. Numbers are read and written with a decimal point in any locale. The library never prints,
 * exits, forks or handles a signal. For compiled inputs it starts NVIDIA's tools with posix_spawn and
 * waits for them, so the host must not ignore SIGCHLD.
 *
 * Later versions add functions, options, JSON fields and enumerators, and change none that is here. */
#ifndef REGSIM_H
#define REGSIM_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

/* Of the library, such as "0.1.0". */
const char *regsim_version(void);

/* More folders, with colons between, in which every later call looks for a tool of NVIDIA's that it finds
 * nowhere else. The text is not copied, and must last while calls are made. NULL takes them away. */
void regsim_set_tool_path(const char *folders);

/* What to ask. These functions copy their arguments and report nothing: a misspelt option, a bad value or a
 * lack of memory becomes the error of the call that is given the options. */

typedef struct regsim_options regsim_options;

regsim_options *regsim_options_new(void);
void regsim_options_free(regsim_options *options);

/* A flag of the command, without its dashes: ("gpu", "a100"), ("caps", "32..128:8"). The value of a switch,
 * such as "exact", is NULL. An option such as "arg" or "set" may be added again and again.
 *
 * The flags that choose the output (such as json, html and output) are replaced by regsim_result_report and
 * these options:
 *
 * - details: also gather the listings and timelines that the HTML page shows.
 * - no-advice: leave out a sweep's text to paste, and so the build that checks it.
 * - width: the columns of REGSIM_TEXT; 80 by default.
 * - colour, unicode: let REGSIM_TEXT use a terminal's colours, and block characters for its bars. */
void regsim_options_add(regsim_options *options, const char *name, const char *value);

/* An input: CUDA source, PTX, a cubin, a program or library, a SASS listing or a trace, told by content. */
void regsim_options_add_path(regsim_options *options, const char *path);
/* The same from memory. `name` stands for the path in results and messages; no such file need exist. */
void regsim_options_add_bytes(regsim_options *options, const char *name, const void *bytes, size_t size);

/* Callbacks may come from any thread that works for a call, but one at a time, and not after it returns. */

/* `done` of the `total` pieces of that stage are finished; `total` is 0 when it is not known. */
typedef void regsim_progress_callback(void *context, const char *stage, size_t done, size_t total);
void regsim_options_on_progress(regsim_options *options, regsim_progress_callback *callback, void *context);

/* Asked often, so it should be quick. Anything but 0 ends the call with REGSIM_CANCELLED. */
typedef int regsim_cancel_callback(void *context);
void regsim_options_on_cancel(regsim_options *options, regsim_cancel_callback *callback, void *context);

/* The calls. Each gives a result, also when it fails, which depends on neither the options nor the input any
 * longer. A NULL result means REGSIM_OUT_OF_MEMORY, and every function below takes it as that. */

typedef struct regsim_result regsim_result;

/* Compares the variants of a kernel. With "vary" or several GPUs there is one sweep for each setting.
 * Several inputs are a batch whose options are all common. */
regsim_result *regsim_sweep(const regsim_options *options);
/* Ranks inputs, with one sweep for each of `each`, in order. Each has one input, and may have options of
 * regsim_sweep and a "label". These replace the options of the same name in `common`, which may be NULL and
 * also gives the callbacks and "jobs". ("variants", "default") times only the default build.
 * An input that fails gives the result its status, but the others and the reports are all there. */
regsim_result *regsim_batch(const regsim_options *common, const regsim_options *const *each, size_t count);
/* Explains one variant in depth: one sweep, of that variant. */
regsim_result *regsim_run(const regsim_options *options);
/* Sets two inputs, variants, toolkits or GPUs side by side: two sweeps, of one variant each. */
regsim_result *regsim_diff(const regsim_options *options);
/* Lists the kernels of an input. */
regsim_result *regsim_kernels(const regsim_options *options);
/* Ranks the kernels of any number of inputs, folders too, by what is worth a look. It needs no launch. */
regsim_result *regsim_audit(const regsim_options *options);
/* Works out how many blocks fit on an SM. It takes no input. */
regsim_result *regsim_occupancy(const regsim_options *options);
/* Exports a kernel's trace, which is the result's REGSIM_TEXT. */
regsim_result *regsim_trace(const regsim_options *options);
/* Lists the bundled GPU models. With "gpu" it gives that one, and its REGSIM_TEXT is a model file. */
regsim_result *regsim_gpus(const regsim_options *options);
/* Poses a set of exercises with the numbers of one "seed". Its REGSIM_TEXT is the blank answer sheet. */
regsim_result *regsim_exercises(const regsim_options *options);
/* Marks answers. The first input is the set, and the others are answer sheets or folders of them. */
regsim_result *regsim_mark(const regsim_options *options);

void regsim_result_free(regsim_result *result);

/* How it went. Strings and variants last as long as their result. */

typedef enum {
    REGSIM_OK = 0,
    REGSIM_CHECK_FAILED = 1, /* such as "fail-if-slower" */
    REGSIM_BAD_INPUT = 2,
    REGSIM_MISSING_TOOL = 3,
    REGSIM_CANCELLED = 4,
    REGSIM_OUT_OF_MEMORY = 5
} regsim_status;

regsim_status regsim_result_status(const regsim_result *result);
/* NULL with REGSIM_OK. */
const char *regsim_result_error(const regsim_result *result);
/* From 0; NULL past the last. */
const char *regsim_result_warning(const regsim_result *result, size_t index);

/* Reports, as the command gives them. */

typedef enum {
    REGSIM_TEXT = 0,
    REGSIM_JSON = 1,
    REGSIM_CSV = 2,
    REGSIM_HTML = 3,
    REGSIM_SARIF = 4,   /* of an audit */
    REGSIM_BASELINE = 5 /* of an audit: the file that "baseline" names */
} regsim_format;

/* UTF-8 that ends in a NUL, to be released with regsim_report_free. NULL when the result has no such form,
 * when the call failed before it had anything to show, or when memory runs out. A failed call may still have
 * reports: code that cannot be timed has its registers and occupancy. */
char *regsim_result_report(const regsim_result *result, regsim_format format);
void regsim_report_free(char *report);

/* The main figures, for those who would rather not read JSON. Indices count from 0. */

typedef struct regsim_variant regsim_variant;

size_t regsim_result_sweep_count(const regsim_result *result);
/* Why that input of a batch has no variants; otherwise NULL. */
const char *regsim_result_sweep_error(const regsim_result *result, size_t sweep);
/* The sweep whose recommended variant is fastest; the count of sweeps when none has a time. */
size_t regsim_result_fastest(const regsim_result *result);
/* NULL past the last. */
const regsim_variant *regsim_result_variant(const regsim_result *result, size_t sweep, size_t index);
/* The fastest; NULL when none has a time. */
const regsim_variant *regsim_result_best(const regsim_result *result, size_t sweep);
/* What to build: the default, even if "variants" left it out, unless the best beats it by more than that can
 * be wrong. NULL as above. */
const regsim_variant *regsim_result_recommended(const regsim_result *result, size_t sweep);

/* None of these takes NULL. */
const char *regsim_variant_name(const regsim_variant *variant);   /* "default", "cap=64" */
const char *regsim_variant_reason(const regsim_variant *variant); /* why it has no time, or NULL */
unsigned regsim_variant_registers(const regsim_variant *variant); /* 0 when it cannot be built */
unsigned regsim_variant_blocks_per_sm(const regsim_variant *variant);
/* The predicted time, and the band in which the real one is likely to lie. NaN when there is none. */
double regsim_variant_time_us(const regsim_variant *variant);
double regsim_variant_time_low_us(const regsim_variant *variant);
double regsim_variant_time_high_us(const regsim_variant *variant);
/* What that time rests on: a word for programs, and a sentence that is also a warning. NULL past the last. */
const char *regsim_variant_assumption_kind(const regsim_variant *variant, size_t index);
const char *regsim_variant_assumption_text(const regsim_variant *variant, size_t index);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
