/* Finds and runs the programs of the CUDA toolkit. */
#pragma once

#include "cache/cache.h"
#include "toolchain/process.h"

/* `Toolkit toolkit = {0}` searches the usual places and caches nothing. */
typedef struct {
    const char *folder; /* a toolkit, or its bin folder, that nvcc and ptxas must come from; may be NULL */
    Cache *cache;
    const char *ptxas; /* a program to take in place of the toolkit's own; may be NULL */
} Toolkit;

typedef enum { TOOL_NVCC, TOOL_PTXAS, TOOL_NVDISASM, TOOL_CUOBJDUMP, TOOL_NVLINK } Tool;

/* Looks on PATH, in the .cuda folder of the checkout that regsim was built in, in $CUDA_HOME, $CUDA_PATH and
 * /usr/local/cuda, on $REGSIM_TOOL_PATH and in the host's folders. Gives an absolute path to free, or NULL
 * with STATUS_MISSING_TOOL. */
char *tool_find(const Toolkit *toolkit, Tool tool, Diag *diag);
/* The first of that name in a list of folders such as PATH, which may be NULL; or NULL. The caller frees it.
 */
char *program_find(const char *list, const char *name);

/* As regsim_set_tool_path. */
void tool_set_host_folders(const char *list);

/* Starts a cache key for the tool's output, from which install of it is found. Runs nothing. */
bool tool_start_key(const Toolkit *toolkit, Tool tool, Digest *key, Diag *diag);

/* process_run, with `arguments` ending in NULL. */
bool tool_run(const Toolkit *toolkit, Tool tool, const char *const *arguments, const char *folder, bool enter,
              ProcessResult *result, Diag *diag);

/* Such as "13.0.88", to be freed. NULL on failure. */
char *tool_version(const Toolkit *toolkit, Tool tool, Diag *diag);

/* Records an error with the start of what a tool printed, and returns false. */
bool tool_fail(const char *what_failed, const char *file, const Buffer *output, Diag *diag);

/* The code of every function in a cubin, for listing_read. `file` is for messages. */
bool nvdisasm_cubin(const Toolkit *toolkit, const Buffer *cubin, const char *file, Buffer *listing,
                    Diag *diag);
