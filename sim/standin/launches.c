/* Every way to launch a kernel, and the checks that a GPU's driver makes. */
#include "standin/compiler_calls.h"
#include "standin/standin.h"

enum { MOST_CTA_DEPTH = 64, MOST_NESTED_LAUNCHES = 16 };

static Launch shape_of(dim3 grid, dim3 block, size_t shared_bytes)
{
    return (Launch){
        {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, MIN(shared_bytes, UINT32_MAX), {0}};
}

Launch configured_shape(const cudaLaunchConfig_t *config)
{
    Launch shape = shape_of(config->gridDim, config->blockDim, config->dynamicSmemBytes);
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const cudaLaunchAttributeValue *value = &config->attrs[i].val;
        if (config->attrs[i].id == cudaLaunchAttributeClusterDimension)
            shape.cluster = (Dim3){value->clusterDim.x, value->clusterDim.y, value->clusterDim.z};
    }
    return shape;
}

static cudaError_t settle_cluster(const DeviceFunction *function, Launch *shape)
{
    Dim3 declared = function->cluster.size, grid = shape->grid;
    if (declared.x && shape->cluster.x && !dim3_equal(declared, shape->cluster))
        return cudaErrorInvalidClusterSize;
    if (declared.x) shape->cluster = declared;
    Dim3 size = shape->cluster;
    if (!size.x) return function->cluster.is_required ? cudaErrorInvalidClusterSize : cudaSuccess;
    unsigned most = session.machine.chip_arch < FIRST_CLUSTER_ARCH ? 1
                    : function->allows_large_clusters              ? MAX_CLUSTER_CTAS
                                                                   : PORTABLE_CLUSTER_CTAS;
    if (!size.y || !size.z || MAX(MAX(size.x, size.y), size.z) > most || dim3_count(size) > most ||
        grid.x % size.x || grid.y % size.y || grid.z % size.z)
        return cudaErrorInvalidClusterSize;
    if (dim3_count(size) == 1 && !function->cluster.is_required) shape->cluster = (Dim3){0};
    return cudaSuccess;
}

static cudaError_t check_shape(const DeviceFunction *function, const Launch *shape, bool is_cooperative)
{
    Dim3 grid = shape->grid, cta = shape->cta;
    uint64_t threads = MAX(cta.x, cta.y) > MAX_CTA_THREADS || cta.z > MOST_CTA_DEPTH ? 0 : dim3_count(cta);
    const unsigned *required = function->bounds.required_threads;
    if (!threads || (double)threads > session.machine.sm_max_block_threads || !grid.x || !grid.y || !grid.z ||
        grid.x > INT32_MAX || MAX(grid.y, grid.z) > MAX_GRID_ROWS)
        return CUDART_VERSION >= 13000 ? cudaErrorInvalidValue : cudaErrorInvalidConfiguration;
    if (shape->dynamic_shared_bytes > function->most_dynamic_shared ||
        (function->bounds.max_threads && threads > function->bounds.max_threads) ||
        (required[0] && !dim3_equal(cta, (Dim3){required[0], required[1], required[2]})))
        return cudaErrorInvalidValue;
    uint32_t ctas = function_occupancy(function, threads, shape->dynamic_shared_bytes).ctas_per_sm;
    if (!ctas) return cudaErrorLaunchOutOfResources;
    bool fits = (double)dim3_count(grid) <= ctas * session.machine.chip_sms;
    return is_cooperative && !fits ? cudaErrorCooperativeLaunchTooLarge : cudaSuccess;
}

size_t parameter_bytes(const DeviceFunction *function)
{
    size_t bytes = 0;
    for (size_t i = 0; i < function->parameters.count; i++)
        bytes = MAX(bytes, (size_t)function->parameters.items[i].offset + function->parameters.items[i].size);
    return bytes;
}

cudaError_t kernel_work(const void *handle, Launch shape, bool is_cooperative, void **arguments, Work *work)
{
    DeviceFunction *function;
    cudaError_t error = function_find(handle, &function);
    if (error) return error;
    REQUIRE(arguments || !function->parameters.count);
    error = check_shape(function, &shape, is_cooperative);
    if (!error) error = settle_cluster(function, &shape);
    if (error) {
        confess(
            "a GPU would refuse a launch of %s, with a grid of %u,%u,%u, a block of %u,%u,%u and %u bytes of "
            "dynamic shared memory: %s",
            function->name, shape.grid.x, shape.grid.y, shape.grid.z, shape.cta.x, shape.cta.y, shape.cta.z,
            shape.dynamic_shared_bytes, cudaGetErrorName(error));
        return fail(error);
    }
    uint8_t *bytes = xcalloc(parameter_bytes(function), 1);
    for (size_t i = 0; i < function->parameters.count; i++)
        memcpy(bytes + function->parameters.items[i].offset, arguments[i],
               function->parameters.items[i].size);
    *work = (Work){WORK_KERNEL, .kernel = {function, shape, is_cooperative, bytes}};
    return cudaSuccess;
}

static cudaError_t launch(const void *handle, Launch shape, bool is_cooperative, void **arguments,
                          cudaStream_t stream)
{
    ENTER;
    Work work;
    cudaError_t error = kernel_work(handle, shape, is_cooperative, arguments, &work);
    return error ? error : stream_submit(stream, &work);
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args, size_t sharedMem,
                             cudaStream_t stream)
{
    return launch(func, shape_of(gridDim, blockDim, sharedMem), false, args, stream);
}

cudaError_t cudaLaunchCooperativeKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                                        size_t sharedMem, cudaStream_t stream)
{
    return launch(func, shape_of(gridDim, blockDim, sharedMem), true, args, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args)
{
    REQUIRE(config && (config->attrs || !config->numAttrs));
    bool is_cooperative = false;
    for (unsigned i = 0; i < config->numAttrs; i++)
        if (config->attrs[i].id == cudaLaunchAttributeCooperative)
            is_cooperative = config->attrs[i].val.cooperative;
    return launch(func, configured_shape(config), is_cooperative, args, config->stream);
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared_bytes, cudaStream_t stream)
{
    return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

/* What stands between <<< and >>>. Working out an argument may launch another kernel. */
static _Thread_local cudaLaunchConfig_t pending[MOST_NESTED_LAUNCHES];
static _Thread_local unsigned pending_count;

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream)
{
    if (pending_count == MOST_NESTED_LAUNCHES) return fail(cudaErrorInvalidConfiguration);
    pending[pending_count++] = (cudaLaunchConfig_t){grid, block, shared_bytes, stream, NULL, 0};
    return cudaSuccess;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, cudaStream_t *stream)
{
    if (!pending_count) return fail(cudaErrorMissingConfiguration);
    const cudaLaunchConfig_t *config = &pending[--pending_count];
    *grid = config->gridDim;
    *block = config->blockDim;
    *shared_bytes = config->dynamicSmemBytes;
    *stream = config->stream;
    return cudaSuccess;
}
