/* Gives a launch to the recorder, with a way to read the GPU's memory as the launch will find it. */
#include <time.h>

#include "recording/format.h"
#include "validate/inject/inject.h"

/* No device memory lies outside these. */
#define LOWEST_POINTER (1ULL << 32)
#define POINTER_END (1ULL << 56)

enum { POLL_NANOSECONDS = 100000 };
unsigned launch_patience_seconds = 10;

typedef struct {
    CUstream stream; /* of its own, so that a copy waits for no work of the program's */
    Buffer texels;
} MemoryReading;

static bool read_memory(void *user, uint64_t address, size_t size, void *into)
{
    MemoryReading *reading = user;
    if (!reading->stream && cuStreamCreate(&reading->stream, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS)
        return false;
    if (textures_is_array_address(address))
        return textures_read_array(address, size, into, reading->stream, &reading->texels);
    return cuMemcpyAsync((CUdeviceptr)(uintptr_t)into, address, size, reading->stream) == CUDA_SUCCESS &&
           cuStreamSynchronize(reading->stream) == CUDA_SUCCESS;
}

/* A launch in a blocking stream also waits for the legacy stream. A query of that one would spoil a capture
 * in any blocking stream, which cuStreamIsCapturing reports as an error. */
static CUresult query_earlier_work(CUstream stream)
{
    unsigned flags;
    CUstreamCaptureStatus status;
    CUresult result = cuStreamQuery(stream);
    bool follows_legacy = result == CUDA_SUCCESS && stream != CU_STREAM_LEGACY &&
                          cuStreamGetFlags(stream, &flags) == CUDA_SUCCESS &&
                          !(flags & CU_STREAM_NON_BLOCKING) &&
                          cuStreamIsCapturing(CU_STREAM_LEGACY, &status) == CUDA_SUCCESS;
    return follows_legacy ? cuStreamQuery(CU_STREAM_LEGACY) : result;
}

/* The stream's work may itself be waiting for what the program does next. So patience is limited, and there
 * is none for that stream until it has been seen idle. */
static bool wait_until_idle(CUstream stream)
{
    static _Thread_local CUstream stuck;
    time_t end = time(NULL) + (stream == stuck ? 0 : launch_patience_seconds);
    CUresult result;
    session_release();
    while ((result = query_earlier_work(stream)) == CUDA_ERROR_NOT_READY && time(NULL) < end)
        nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
    session_take();
    if (result == CUDA_ERROR_NOT_READY)
        stuck = stream;
    else if (stream == stuck)
        stuck = NULL;
    return result == CUDA_SUCCESS;
}

const void *launch_parameter(const LaunchCall *launch, const KnownFunction *known, size_t index, Arena *arena)
{
    if (launch->parameters && launch->parameters[index]) return launch->parameters[index];
    const uint8_t *packed = NULL;
    size_t size = 0;
    for (void **item = launch->extra; item && (uintptr_t)item[0] != CU_LAUNCH_PARAM_END_AS_INT; item += 2) {
        if ((uintptr_t)item[0] == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) packed = item[1];
        if ((uintptr_t)item[0] == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT) size = *(const size_t *)item[1];
    }
    struct ParameterPlace place = known->parameters[index];
    uint8_t *bytes = arena_alloc(arena, place.size, 1);
    if (packed && place.offset < size)
        memcpy(bytes, packed + place.offset, MIN(place.size, size - place.offset));
    return bytes;
}

/* Some memory comes by no call that we follow, such as another process's. */
static void discover_memory(const LiveParameter *parameter)
{
    for (uint64_t word, offset = 0; offset + sizeof word <= parameter->size; offset += sizeof word) {
        memcpy(&word, (const uint8_t *)parameter->bytes + offset, sizeof word);
        CUdeviceptr base;
        size_t size;
        if (word >= LOWEST_POINTER && word < POINTER_END && !allocations_find(&injected.allocations, word) &&
            cuMemGetAddressRange(&base, &size, word) == CUDA_SUCCESS)
            allocations_add(&injected.allocations, base, size, false);
    }
}

/* False once the recording has ended. */
static bool describe(const LaunchCall *launch, Arena *arena, LiveLaunch *live)
{
    const KnownFunction *known = modules_find_function(launch->function, launch->context);
    if (!known) return false;
    LiveParameter *parameters = ARENA_NEW(arena, LiveParameter, known->parameter_count);
    for (size_t i = 0; i < known->parameter_count; i++) {
        parameters[i] =
            (LiveParameter){launch_parameter(launch, known, i, arena), (uint32_t)known->parameters[i].size};
        discover_memory(&parameters[i]);
    }
    *live = (LiveLaunch){.code = known->code,
                         .source = known->source,
                         .symbol = known->symbol,
                         .shape = launch->shape,
                         .parameters = parameters,
                         .parameter_count = known->parameter_count,
                         .allocations = injected.allocations.ranges.items,
                         .allocation_count = injected.allocations.ranges.count,
                         .variables = known->variables,
                         .variable_count = known->variable_count,
                         .read = read_memory,
                         .is_early = launch->is_early};
    textures_list(live);
    return true;
}

static void add_launch(LiveLaunch *live, Submission *submission)
{
    MemoryReading reading = {0};
    uint32_t tally;
    live->user = &reading;
    live->is_unreadable = !submission->is_idle;
    if (session_goes_on(recorder_add_launch(injected.recorder, live, &tally, &injected.diag))) {
        VEC_PUSH(&submission->tallies, tally);
        times_expect(submission, live, tally);
        session_goes_on(times_record(injected.recorder, &injected.diag));
    }
    if (reading.stream) cuStreamDestroy(reading.stream);
    buffer_free(&reading.texels);
}

void launch_record(const LaunchCall *launch, Submission *submission)
{
    if (!launch->function || !launch_is_possible(&launch->shape))
        return; /* the driver is about to refuse it */
    Arena arena = {0};
    LiveLaunch live;
    bool is_described = describe(launch, &arena, &live);
    if (is_described && !submission->has_waited && recorder_would_read(injected.recorder, &live)) {
        submission->has_waited = true;
        submission->is_idle = wait_until_idle(submission->stream);
        is_described = describe(launch, &arena, &live); /* other threads may have changed what it points to */
    }
    if (is_described) add_launch(&live, submission);
    arena_free(&arena);
}

void launches_withdraw(const Submission *submission)
{
    for (size_t i = 0; i < submission->tallies.count && !injected.has_stopped; i++) {
        uint32_t tally = submission->tallies.items[i];
        if (submission->is_graph) times_withdraw_node(tally);
        session_goes_on(recorder_withdraw_launch(injected.recorder, tally, &injected.diag));
    }
}
