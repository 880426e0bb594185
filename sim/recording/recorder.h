/* Writes a recording, from inside the program that is being recorded. docs/recording.md has the format. */
#pragma once

#include "base/digest.h"
#include "launch/texture.h"

enum { DEFAULT_KEPT_LAUNCHES = 6, MAX_KEPT_LAUNCHES = 64 };
#define DEFAULT_RECORDING_BYTES (1ULL << 30)

/* What is 0 takes its default. */
typedef struct {
    const char *folder;
    const char *kernel; /* only kernels whose name contains it are kept; the others are counted */
    unsigned keep;      /* launches of each kernel and shape, at most */
    uint64_t max_bytes; /* of one process's compressed memory; past it, memory is saved as unknown */
} RecorderOptions;

/* ---- For the command that starts the program. */

/* Makes the folder a recording with no launches. It may be absent, empty, or a recording, which is replaced.
 * `command` ends with NULL. */
bool recording_create(const char *folder, const char *const *command, Diag *diag);

/* Notes how the program exited, as a shell would give it. */
bool recording_set_status(const char *folder, int status, Diag *diag);

/* The options as "NAME=VALUE" for the program's environment, ending with NULL. The folder must exist. */
const char **recorder_environment(const RecorderOptions *options, Arena *arena);

/* Also in that environment, on a GPU: the seconds that a kept launch waits for its stream. */
#define PATIENCE_SETTING "REGSIM_RECORD_PATIENCE"

/* ---- For the program. Calls must not overlap. Several processes may write to one recording. */

/* What recorder_environment said. False when this process is not being recorded. */
bool recorder_options_inherited(RecorderOptions *options);

typedef struct {
    const char *name; /* "NVIDIA H100 80GB HBM3", or the model's */
    unsigned arch;    /* 90 for sm_90 */
    bool is_real;     /* a GPU runs the kernels */
} RecordedDevice;

typedef struct Recorder Recorder;

/* NULL on failure. */
Recorder *recorder_open(const RecorderOptions *options, RecordedDevice device, Diag *diag);
/* Marks the run as complete. Only recorder_add_work waits for it: the other calls write at once. */
void recorder_close(Recorder *recorder);

/* Stores a fat binary, a cubin or PTX, and gives the name by which launches refer to it. */
bool recorder_add_code(Recorder *recorder, const void *bytes, size_t size, Digest *code, Diag *diag);

/* An allocation, or a variable. */
typedef struct {
    uint64_t address, size;
    const void *bytes;  /* its contents; NULL to have LiveLaunch.read fetch them */
    bool is_unknown;    /* a launch that was not run may have written it, so its contents are not saved */
    const char *symbol; /* of a variable, as in the code */
} LiveMemory;

typedef struct {
    const void *bytes;
    uint32_t size;
} LiveParameter;

typedef struct {
    uint64_t handle;
    uint64_t address; /* of the texels, inside an allocation, with x fastest and no gaps */
    Texture texture;  /* without its `buffer` */
} LiveTexture;

/* `mode` is one of CUDA's four address modes, which its runtime and its driver number alike. Only normalised
 * coordinates wrap or mirror. */
static inline TextureEdge texture_edge_of_mode(const Texture *texture, unsigned mode)
{
    static const TextureEdge EDGES[] = {EDGE_WRAP, EDGE_CLAMP, EDGE_MIRROR, EDGE_BORDER};
    TextureEdge edge = EDGES[mode % 4];
    return texture->is_normalised || edge == EDGE_BORDER ? edge : EDGE_CLAMP;
}

/* A launch that is about to run. */
typedef struct {
    Digest code;
    Digest source; /* code with the kernel's PTX, where `code` is a bare cubin; or zero */
    const char *symbol;
    Launch shape;
    const LiveParameter *parameters;
    size_t parameter_count;

    /* All of the device's, by rising address. Those that the launch can reach are found and saved. */
    const LiveMemory *allocations;
    size_t allocation_count;
    const LiveMemory *variables; /* the __device__ and __constant__ ones of its code, in any order */
    size_t variable_count;
    const LiveTexture *textures; /* all of the device's, with the surfaces */
    size_t texture_count;

    /* Called only for a launch that is kept. After a failure that memory is saved as unknown. */
    bool (*read)(void *user, uint64_t address, size_t size, void *into);
    void *user;
    bool is_unreadable; /* no memory can be read just now, so it is kept only if it is the first */
    bool is_early;      /* its memory is read before the work ahead of it has run, as in a graph */
} LiveLaunch;

/* Whether recorder_add_launch would now keep it, and read its memory. */
bool recorder_would_read(Recorder *recorder, const LiveLaunch *launch);

/* Counts the launch, and keeps it if it is one of the few. That costs a microsecond or two unless it is kept.
 * `tally` may be NULL; it gets the number of the tally that counted it. */
bool recorder_add_launch(Recorder *recorder, const LiveLaunch *launch, uint32_t *tally, Diag *diag);

/* A launch that the tally counted did not take place after all. */
bool recorder_withdraw_launch(Recorder *recorder, uint32_t tally, Diag *diag);

/* What a GPU took for one launch of that tally. */
bool recorder_add_time(Recorder *recorder, uint32_t tally, uint64_t nanoseconds, Diag *diag);

/* The warp instructions that the latest launch of that tally executed. */
void recorder_add_work(Recorder *recorder, uint32_t tally, uint64_t instructions);

/* Something that the recording lacks, which every report of it will warn of. A repeat is dropped. */
bool recorder_add_note(Recorder *recorder, const char *text, Diag *diag);
