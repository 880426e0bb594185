/* A stand-in for NVIDIA's driver and CUPTI. Device memory is the host's, and kernels do nothing. */
#pragma once

#include <cupti.h>
#include <stdbool.h>

#include "base/buffer.h"

/* A library with one kernel, whose parameters are a pointer and an int, and one variable. */
typedef struct {
    Buffer cubin; /* given to the subscriber when the kernel is first needed; may be empty */
    const char *kernel, *variable;
    int value; /* of the variable */
    bool is_loaded;
    char as_function, as_kernel, as_module; /* their addresses are the handles */
} MockLibrary;

extern MockLibrary *mock_library; /* the one that the handles are taken to be of */
extern bool mock_is_capturing;
extern unsigned mock_syncs_in_capture; /* each of which would have spoilt it */
extern CUresult mock_result;           /* of the program's calls */
extern bool (*mock_is_busy)(void);     /* the legacy stream; may be NULL */

/* The address of one is a CUgraph. Each node follows the one before. One with no `func` is a child, whose
 * graph is its `extra`. */
typedef struct {
    CUDA_KERNEL_NODE_PARAMS *nodes;
    size_t count;
} MockGraph;

/* The address of one is a CUarray. */
typedef struct {
    CUDA_ARRAY3D_DESCRIPTOR shape;
    const void *texels;
} MockArray;

/* Tells the subscriber of a call, if it asked for those. Gives the call's correlation number. */
uint32_t mock_call(CUpti_CallbackId id, const void *parameters);
/* The kernel has run on one block of 32 threads. CUPTI keeps the time until it is flushed. */
void mock_time(uint32_t correlation, uint32_t graph, uint64_t nanoseconds);
