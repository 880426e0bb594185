/* The library that NVIDIA's driver loads into a program under `regsim record --on-gpu`. CUPTI tells it of the
 * program's calls to the driver, through which every other API goes. */
#pragma once

#include <cuda.h>

#include "base/buffer.h"
#include "base/lists.h"
#include "base/map.h"
#include "recording/recorder.h"

/* The driver calls it, since CUDA_INJECTION64_PATH names this library. */
__attribute__((visibility("default"))) int InitializeInjection(void);

/* allocations.c: the device's live memory, by rising address */

typedef struct {
    VEC(LiveMemory) ranges;
    VEC(bool) is_mapping; /* of each: mappings that touch are joined, as one array may span several */
} LiveAllocations;

/* Replaces whatever it overlaps. NULL when it is empty. */
LiveMemory *allocations_add(LiveAllocations *all, uint64_t address, uint64_t size, bool is_mapping);
void allocations_remove(LiveAllocations *all, uint64_t address, uint64_t size);
/* NULL when none holds the address. */
const LiveMemory *allocations_find(const LiveAllocations *all, uint64_t address);

/* session.c: the session, which one thread has at a time. Nothing may wait for the GPU while it does, since
 * the GPU may be waiting for another thread. */

typedef struct {
    RecorderOptions options;
    Recorder *recorder; /* from the first launch on */
    unsigned arch;
    bool has_stopped;
    LiveAllocations allocations;
    Diag diag;
} InjectedSession;

extern InjectedSession injected;

/* Prints its message, and frees it. */
void tell_user(Diag *diag, const char *consequence);
void session_take(void);
void session_release(void);
/* Opens the recorder if need be. False once the recording has ended. */
bool session_is_recording(void);
/* Ends the recording with the message in its `diag`, unless `succeeded`. Gives `succeeded`. */
bool session_goes_on(bool succeeded);
/* Something that the recording lacks. */
void session_note(const char *text);

/* images.c: code as it is given to the driver, with no size */

/* Skips the runtime's wrapper, if there is one. `is_lasting` is then set: that code is part of a program. */
const void *image_unwrap(const void *image, bool *is_lasting);
/* Of a fat binary, a cubin or PTX. */
size_t image_size(const void *image);
/* Adds the PTX, or the cubins, that the architecture can use, in the image's own form; or nothing. */
void image_select(const void *image, bool wants_ptx, unsigned arch, Buffer *part);

/* modules.c: from a function's handle to its code. Only modules_add_cubin and modules_drop_cubin may overlap
 * with other calls. */

typedef struct {
    const char *symbol;
    Digest code, source;
    struct ParameterPlace {
        size_t offset, size;
    } * parameters;
    size_t parameter_count;
    const LiveMemory *variables;
    size_t variable_count;
} KnownFunction;

/* NULL when the map lacks the key. */
void *pointer_at(const Map *map, uint64_t key);

/* The driver has loaded this machine code, perhaps long after the image that it came from. */
void modules_add_cubin(uint32_t id, const void *bytes, size_t size);
void modules_drop_cubin(uint32_t id);
/* This thread starts or ends a call that loads an image. `owner` is its CUmodule or CUlibrary.
 * An image that is not lasting is copied. */
void modules_begin_load(void);
void modules_end_load(const void *owner, const void *bytes, bool is_lasting);
/* The program has got a CUmodule, a CUfunction or a CUkernel out of a CUlibrary. */
void modules_derive(const void *handle, const void *library);
/* With NULL, only forgets the functions, whose handles may now be used again. */
void modules_unload(const void *owner);

/* `handle` is a CUfunction or a CUkernel. When it is new, releases the session while the driver loads it, and
 * stores its code. NULL once the recording has ended. The result lasts until the session is released. */
const KnownFunction *modules_find_function(CUfunction handle, CUcontext context);

/* launches.c */

typedef struct {
    CUfunction function;
    CUcontext context;
    Launch shape;
    void **parameters, **extra;
    bool is_early; /* as in LiveLaunch */
} LaunchCall;

/* Of any of the driver's structures for a launch. */
#define SHAPE_OF(given)                                                                                      \
    ((Launch){.grid = {(given)->gridDimX, (given)->gridDimY, (given)->gridDimZ},                             \
              .cta = {(given)->blockDimX, (given)->blockDimY, (given)->blockDimZ},                           \
              .dynamic_shared_bytes = (given)->sharedMemBytes})

/* One call that puts a launch, or a graph's launches, into a stream. */
typedef struct {
    CUstream stream;
    uint32_t correlation;
    bool is_graph;
    bool has_waited, is_idle;
    Numbers tallies; /* that have counted its launches */
} Submission;

/* How long a kept launch waits for its stream. */
extern unsigned launch_patience_seconds;

/* Zeros where the call gives none. */
const void *launch_parameter(const LaunchCall *launch, const KnownFunction *known, size_t index,
                             Arena *arena);
/* Counts it, and keeps it if it is one of the few. May release the session for a while. */
void launch_record(const LaunchCall *launch, Submission *submission);
/* The driver has refused it. */
void launches_withdraw(const Submission *submission);

/* graphs.c: the kernel nodes of executable graphs, however they were made */

/* `ready` has been made from `graph`, or updated to be like it. */
void graphs_define(CUgraphExec ready, CUgraph graph, CUcontext context);
void graphs_forget(CUgraphExec ready);
/* Reads only the fields that every version of the parameters has, unless `func` is NULL. */
void graphs_change_node(CUgraphExec ready, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *given,
                        CUcontext context);
/* `graph` has the same nodes as the child had, with other parameters. */
void graphs_change_child(CUgraphExec ready, CUgraphNode child, CUgraph graph, CUcontext context);
void graphs_enable_node(CUgraphExec ready, CUgraphNode node, bool is_enabled);
void graphs_launch(CUgraphExec ready, Submission *submission);

/* textures.c: texture and surface objects. A CUDA array has no address, so it is given one that no memory
 * has. */

/* `sampling` is NULL for a surface. */
void textures_add(uint64_t handle, const CUDA_RESOURCE_DESC *resource, const CUDA_TEXTURE_DESC *sampling,
                  bool has_view, CUcontext context);
void textures_remove(uint64_t handle, bool is_surface);
void textures_forget_array(CUarray array);
/* Its arrays have gone with it. NULL stands for every context. */
void textures_forget_context(CUcontext context);
void textures_list(LiveLaunch *launch);
bool textures_is_array_address(uint64_t address);
/* `texels` holds an array between the calls, which go through it from its start. */
bool textures_read_array(uint64_t address, size_t size, void *into, CUstream stream, Buffer *texels);

/* times.c: what the GPU took. Only CUPTI's own calls may overlap with these. */

bool times_start(Diag *diag);
void times_expect(const Submission *submission, const LiveLaunch *launch, uint32_t tally);
/* A launch of a graph was refused, so no time will come. */
void times_withdraw_node(uint32_t tally);
/* Passes on the times that CUPTI has delivered. */
bool times_record(Recorder *recorder, Diag *diag);
