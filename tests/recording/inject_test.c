/* The library behind `record --on-gpu`, on a stand-in for the driver. Each program runs in a process of its
 * own. */
#include <fatbinary_section.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "recording/mock_driver.h"
#include "recording/reader.h"
#include "support/program.h"
#include "support/test.h"
#include "validate/inject/inject.h"

#define CALL(name, ...) mock_call(CUPTI_DRIVER_TRACE_CBID_##name, &(name##_params){__VA_ARGS__})

static const char SOURCE[] = "__constant__ int trips;\n"
                             "extern \"C\" __global__ void step(int **rows, int row) {\n"
                             "    for (int i = 0; i < trips; i++) rows[row][threadIdx.x] += i;\n"
                             "}\n";

static Diag diag;
static Buffer fatbin;
static MockLibrary library = {.kernel = "step", .variable = "trips", .value = 7};
static int row[32] = {5}, *rows[2] = {NULL, row};

static int compile(void **state)
{
    (void)state;
    scratch_file("step.cu", SOURCE);
    output_of(
        run_shell("cd %s && nvcc -fatbin -gencode arch=compute_90,code=[sm_90,compute_90] step.cu --keep",
                  scratch_path("")));
    assert_ok(file_read(scratch_path("step.fatbin"), MAX_CODE_BYTES, &fatbin, &diag), &diag);
    assert_ok(file_read(scratch_path("step.sm_90.cubin"), MAX_CODE_BYTES, &library.cubin, &diag), &diag);
    return 0;
}

/* Runs after the library's own handler, and before the one that would remove the scratch folder. */
static void leave_at_once(void)
{
    _exit(0);
}

static ProgramRecording record(const char *name, void (*program)(void))
{
    const char *folder = scratch_path(name);
    assert_ok(recording_create(folder, (const char *[]){name, NULL}, &diag), &diag);
    fflush(NULL);
    pid_t child = fork();
    if (!child) {
        Arena arena = {0};
        for (const char **at = recorder_environment(&(RecorderOptions){.folder = folder}, &arena); *at; at++)
            putenv((char *)*at);
        atexit(leave_at_once);
        alarm(60); /* ends a deadlock */
        InitializeInjection();
        mock_library = &library;
        CALL(cuMemAlloc_v2, &(CUdeviceptr){(uintptr_t)rows}, sizeof rows);
        CALL(cuMemAllocAsync, &(CUdeviceptr){(uintptr_t)row}, sizeof row, NULL);
        program();
        exit(0);
    }
    int status;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    ProgramRecording recording = {0};
    diag_free(&diag);
    assert_ok(recording_read(folder, &recording, &diag), &diag);
    assert_int_equal(recording.groups.count, 1);
    return recording;
}

static uint32_t launch(void *handle, unsigned threads)
{
    int **pointer = rows, index = 1;
    return CALL(cuLaunchKernel, handle, 1, 1, 1, threads, 1, 1, 0, NULL, (void *[]){&pointer, &index}, NULL);
}

/* The first int of each buffer that the group's first launch has, added up. */
static int sum_of_data(const ProgramRecording *recording, size_t buffers)
{
    const LaunchGroup *group = recording->groups.items;
    KernelLaunch loaded = {0};
    assert_ok(recording_load_launch(recording, group, group->kept.items, &loaded, &diag), &diag);
    assert_int_equal(loaded.arguments.buffers.count, buffers);
    int sum = 0;
    for (size_t i = 0; i < buffers; i++) sum += (int)fill_element(&loaded.arguments.buffers.items[i].fill, 0);
    kernel_launch_free(&loaded);
    return sum;
}

static void assert_code_is_the_cubin(const ProgramRecording *recording)
{
    assert_string_equal(recording->groups.items->code,
                        digest_text(content_digest(library.cubin.data, library.cubin.size)).text);
}

/* As the runtime does it: a wrapped fat binary, which is loaded only when its kernel is needed. */
static void runtime_program(void)
{
    __fatBinC_Wrapper_t wrapper = {FATBINC_MAGIC, FATBINC_VERSION, (const void *)fatbin.data, NULL};
    CALL(cuLibraryLoadData, .library = &(CUlibrary){(CUlibrary)&library}, .code = &wrapper);
    for (unsigned i = 0; i < 5; i++) mock_time(launch(&library.as_kernel, 32), 0, 2000);
    launch(&library.as_kernel, 2048);
}

static void records_code_data_and_times_through_the_runtime(void **state)
{
    (void)state;
    ProgramRecording recording = record("runtime", runtime_program);
    const LaunchGroup *group = recording.groups.items;
    assert_true(recording.is_real);
    assert_int_equal(diag.assumptions.count, 0);
    assert_memory_equal(&group->counts, (&(Counts){5, 0, 5, 10000}), sizeof(Counts));
    assert_code_is_the_cubin(&recording);
    assert_non_null(group->source);
    assert_int_equal(sum_of_data(&recording, 3), 5 + 7);
    recording_free(&recording);
}

/* As Triton does it, but with the parameters packed. The cubin's bytes are gone by the launch. */
static void driver_program(void)
{
    Buffer copy = {0};
    buffer_add(&copy, library.cubin.data, library.cubin.size);
    CALL(cuModuleLoadData, &(CUmodule){(CUmodule)&library.as_module}, copy.data);
    memset(copy.data, 0, copy.size);
    CALL(cuMemFreeAsync, (uintptr_t)row, NULL);
    uint64_t packed[] = {(uintptr_t)rows, 1};
    size_t size = 12;
    CUlaunchConfig config = {1, 1, 1, 32, 1, 1, .sharedMemBytes = 64};
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    CALL(cuLaunchKernelEx, &config, (CUfunction)&library.as_function, NULL, extra);
}

static void records_a_cubin_that_the_program_loads_itself(void **state)
{
    (void)state;
    ProgramRecording recording = record("driver", driver_program);
    assert_code_is_the_cubin(&recording);
    assert_int_equal(recording.groups.items->shape.dynamic_shared_bytes, 64);
    assert_int_equal(sum_of_data(&recording, 2), 7);
    recording_free(&recording);
}

/* cuBLAS names an option and gives no values. A launch that is refused must not count. */
static void library_program(void)
{
    CALL(cuLibraryLoadData, .library = &(CUlibrary){(CUlibrary)&library}, .code = fatbin.data,
         .libraryOptions = &(CUlibraryOption){CU_LIBRARY_BINARY_IS_PRESERVED}, .numLibraryOptions = 1);
    launch(&library.as_kernel, 32);
    mock_result = CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    launch(&library.as_kernel, 32);
    launch(&library.as_kernel, 1024);
}

static void records_a_library_and_leaves_out_refused_launches(void **state)
{
    (void)state;
    ProgramRecording recording = record("library", library_program);
    assert_code_is_the_cubin(&recording);
    assert_int_equal(recording.groups.items->counts.launches, 1);
    assert_int_equal(recording.groups.items->kept.count, 1);
    recording_free(&recording);
}

static void replay(CUgraphExec ready, unsigned nodes)
{
    uint32_t correlation = CALL(cuGraphLaunch, ready, NULL);
    for (unsigned i = 0; i < nodes; i++) mock_time(correlation, 1, 1000);
}

/* The captured launch is never run. The graph and its parameters are gone by the time that it is. */
static void graph_program(void)
{
    mock_is_capturing = true;
    launch(&library.as_kernel, 32);
    mock_is_capturing = false;
    int **pointer = rows, index = 1;
    CUDA_KERNEL_NODE_PARAMS node = {(CUfunction)&library.as_function,
                                    1,
                                    1,
                                    1,
                                    32,
                                    1,
                                    1,
                                    .kernelParams = (void *[]){&pointer, &index}},
                            nodes[] = {node, node, node};
    CUgraphExec ready = (CUgraphExec)&ready;
    CALL(cuGraphInstantiateWithFlags, &ready, (CUgraph) & (MockGraph){nodes, 3}, 0);
    pointer = NULL;
    memset(nodes, 0, sizeof nodes);
    for (unsigned i = 0; i < 3; i++) replay(ready, 3);
    pointer = rows;
    index = 0;
    CALL(cuGraphNodeSetEnabled, ready, (CUgraphNode)&nodes[1], false);
    CALL(cuGraphExecKernelNodeSetParams_v2, ready, (CUgraphNode)&nodes[2], &node);
    replay(ready, 2);
    if (mock_syncs_in_capture) _exit(1);
}

static void records_the_nodes_of_a_graph_at_each_replay(void **state)
{
    (void)state;
    ProgramRecording recording = record("graph", graph_program);
    const LaunchGroup *group = recording.groups.items;
    assert_int_equal(diag.assumptions.count, 0);
    assert_memory_equal(&group->counts, (&(Counts){11, 0, 11, 11000}), sizeof(Counts));
    assert_int_equal(sum_of_data(&recording, 2), 5);
    /* Only a first node finds the memory as it is at the graph's launch. */
    assert_int_equal(group->kept.count, 4);
    for (size_t i = 0; i < group->kept.count; i++)
        assert_int_equal(kept_launch_lacks_data(&group->kept.items[i]), i > 0);
    recording_free(&recording);
}

/* A refused replay, and then one for each way to change a child. */
static void child_program(void)
{
    int **pointer = rows, index = 0;
    MockGraph inner = {&(CUDA_KERNEL_NODE_PARAMS){(CUfunction)&library.as_function, 1, 1, 1, 32, 1, 1,
                                                  .kernelParams = (void *[]){&pointer, &index}},
                       1};
    CUDA_KERNEL_NODE_PARAMS child = {.extra = (void **)&inner};
    CUgraphExec ready = (CUgraphExec)&ready;
    CALL(cuGraphInstantiateWithFlags, &ready, (CUgraph) & (MockGraph){&child, 1}, 0);
    mock_result = CUDA_ERROR_INVALID_VALUE;
    replay(ready, 0);
    mock_result = CUDA_SUCCESS;
    index = 1;
    CALL(cuGraphExecChildGraphNodeSetParams, ready, (CUgraphNode)&child, (CUgraph)&inner);
    replay(ready, 1);
    index = 2;
    CALL(cuGraphExecNodeSetParams, ready, (CUgraphNode)&child,
         &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_GRAPH, .graph.graph = (CUgraph)&inner});
    replay(ready, 1);
}

static void follows_changes_to_a_child_graph(void **state)
{
    (void)state;
    ProgramRecording recording = record("child", child_program);
    const LaunchGroup *group = recording.groups.items;
    assert_int_equal(group->kept.count, 2);
    for (size_t i = 0; i < group->kept.count; i++) {
        KernelLaunch loaded = {0};
        assert_ok(recording_load_launch(&recording, group, &group->kept.items[i], &loaded, &diag), &diag);
        assert_int_equal(*(const uint8_t *)loaded.arguments.parameters.items[1].bytes, i + 1);
        assert_int_equal(group->kept.items[i].counts.timed, 1);
        kernel_launch_free(&loaded);
    }
    recording_free(&recording);
}

static void *allocate(void *unused)
{
    static int other;
    CALL(cuMemAlloc_v2, &(CUdeviceptr){(uintptr_t)&other}, sizeof other);
    return unused;
}

/* The stream's work ends only when another thread has got through a call. */
static bool awaits_another_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, allocate, NULL);
    return pthread_join(thread, NULL) != 0;
}

static bool never_ends(void)
{
    return true;
}

static void waiting_program(void)
{
    launch_patience_seconds = 0;
    mock_is_busy = never_ends;
    launch(&library.as_kernel, 32);
    mock_is_busy = awaits_another_thread;
    launch(&library.as_kernel, 32);
}

static void waits_neither_for_ever_nor_in_the_way_of_other_threads(void **state)
{
    (void)state;
    ProgramRecording recording = record("waiting", waiting_program);
    const LaunchGroup *group = recording.groups.items;
    assert_int_equal(group->kept.count, 2);
    assert_true(kept_launch_lacks_data(&group->kept.items[0]));
    assert_false(kept_launch_lacks_data(&group->kept.items[1]));
    recording_free(&recording);
}

static void blocking_program(void)
{
    int **pointer = rows, index = 1;
    launch_patience_seconds = 0;
    mock_is_busy = never_ends;
    CUstream streams[] = {CU_STREAM_PER_THREAD, (CUstream)&index};
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        CALL(cuLaunchKernel, (CUfunction)&library.as_function, 1, 1, 1, 32, 1, 1, 0, streams[i],
             (void *[]){&pointer, &index}, NULL);
}

static void waits_for_the_legacy_stream_only_in_a_blocking_one(void **state)
{
    (void)state;
    ProgramRecording recording = record("blocking", blocking_program);
    assert_true(kept_launch_lacks_data(&recording.groups.items->kept.items[0]));
    assert_false(kept_launch_lacks_data(&recording.groups.items->kept.items[1]));
    recording_free(&recording);
}

/* After a reset, the handles are used again. */
static void texture_program(void)
{
    static const int texels[2][3] = {{30}};
    MockArray array = {{1, 1, .Format = CU_AD_FORMAT_SIGNED_INT32, .NumChannels = 1}, texels};
    CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_ARRAY, .res.array.hArray = (CUarray)&array};
    CUDA_TEXTURE_DESC sampling = {.addressMode = {CU_TR_ADDRESS_MODE_WRAP, CU_TR_ADDRESS_MODE_BORDER}};
    CALL(cuTexObjectCreate, &(CUtexObject){2}, &resource, &sampling, NULL);
    CALL(cuDevicePrimaryCtxReset_v2, 0);
    array.shape.Width = 3;
    array.shape.Height = 2;
    CALL(cuSurfObjectCreate, &(CUsurfObject){1}, &resource);
    CALL(cuTexObjectCreate, &(CUtexObject){2}, &resource, &sampling, NULL);
    CALL(cuSurfObjectDestroy, 1);
    launch(&library.as_kernel, 32);
}

static void records_a_texture_with_its_array(void **state)
{
    (void)state;
    ProgramRecording recording = record("texture", texture_program);
    const LaunchGroup *group = recording.groups.items;
    KernelLaunch loaded = {0};
    assert_ok(recording_load_launch(&recording, group, group->kept.items, &loaded, &diag), &diag);
    assert_int_equal(loaded.arguments.textures.count, 1);
    const Texture *texture = loaded.arguments.textures.items;
    assert_int_equal(texture->handle, 2);
    assert_true(dim3_equal(texture->size, (Dim3){3, 2, 1}));
    assert_memory_equal(texture->edges, ((uint8_t[]){EDGE_CLAMP, EDGE_BORDER}), 2);
    assert_int_equal(fill_element(&loaded.arguments.buffers.items[texture->buffer].fill, 0), 30);
    kernel_launch_free(&loaded);
    recording_free(&recording);
}

static void joins_and_splits_mappings(void **state)
{
    (void)state;
    LiveAllocations all = {0};
    allocations_add(&all, 100, 10, true);
    allocations_add(&all, 120, 10, true);
    allocations_add(&all, 130, 10, false);
    allocations_add(&all, 110, 10, true);
    assert_int_equal(allocations_find(&all, 129)->size, 30);
    allocations_remove(&all, 110, 10);
    allocations_add(&all, 135, 20, false);
    assert_null(allocations_find(&all, 110));
    assert_null(allocations_find(&all, 130));
    assert_int_equal(allocations_find(&all, 120)->size, 10);
    assert_int_equal(all.ranges.count, 3);
    VEC_FREE(&all.ranges);
    VEC_FREE(&all.is_mapping);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_code_data_and_times_through_the_runtime),
        cmocka_unit_test(records_a_cubin_that_the_program_loads_itself),
        cmocka_unit_test(records_a_library_and_leaves_out_refused_launches),
        cmocka_unit_test(records_the_nodes_of_a_graph_at_each_replay),
        cmocka_unit_test(waits_neither_for_ever_nor_in_the_way_of_other_threads),
        cmocka_unit_test(waits_for_the_legacy_stream_only_in_a_blocking_one),
        cmocka_unit_test(follows_changes_to_a_child_graph),
        cmocka_unit_test(records_a_texture_with_its_array),
        cmocka_unit_test(joins_and_splits_mappings),
    };
    return cmocka_run_group_tests(tests, compile, NULL);
}
