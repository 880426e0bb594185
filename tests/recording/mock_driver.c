#include "recording/mock_driver.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

MockLibrary *mock_library;
bool mock_is_capturing;
unsigned mock_syncs_in_capture;
CUresult mock_result;
bool (*mock_is_busy)(void);

static CUpti_CallbackFunc subscriber;
static bool is_enabled[CUPTI_CB_DOMAIN_SIZE][CUPTI_DRIVER_TRACE_CBID_SIZE];
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
static CUpti_ActivityKernel9 times[64];
static size_t time_count;

uint32_t mock_call(CUpti_CallbackId id, const void *parameters)
{
    static uint32_t correlation;
    CUresult result = mock_result;
    CUpti_CallbackData call = {.functionName = "call",
                               .functionParams = parameters,
                               .functionReturnValue = &result,
                               .correlationId = ++correlation};
    for (; is_enabled[CUPTI_CB_DOMAIN_DRIVER_API][id] && call.callbackSite <= CUPTI_API_EXIT;
         call.callbackSite++)
        subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
    return call.correlationId;
}

void mock_time(uint32_t correlation, uint32_t graph, uint64_t nanoseconds)
{
    CUpti_ActivityKernel9 *time = &times[time_count++];
    *time = (CUpti_ActivityKernel9){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                    .start = 1,
                                    .end = 1 + nanoseconds,
                                    .blockX = 32,
                                    .correlationId = correlation,
                                    .name = mock_library->kernel,
                                    .graphId = graph};
    time->gridX = time->gridY = time->gridZ = time->blockY = time->blockZ = 1;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-identifier-naming): NVIDIA's
// names
#pragma GCC diagnostic ignored "-Wunused-parameter"

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *user)
{
    subscriber = callback;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id)
{
    is_enabled[domain][id] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **name)
{
    return CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete)
{
    request_buffer = request;
    complete_buffer = complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    uint8_t *buffer;
    size_t size, most;
    request_buffer(&buffer, &size, &most);
    memcpy(buffer, times, time_count * sizeof *times);
    complete_buffer(NULL, 0, buffer, size, time_count * sizeof *times);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + sizeof *times : buffer;
    *record = (CUpti_Activity *)next;
    return next < buffer + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

static CUresult succeeds_if(bool condition)
{
    return condition ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static bool is_function(const void *handle)
{
    return handle == &mock_library->as_function;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    *device = 0;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    return succeeds_if(snprintf(name, (size_t)size, "Mock GPU") > 0);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0;
    return CUDA_SUCCESS;
}

CUresult cuKernelGetLibrary(CUlibrary *library, CUkernel kernel)
{
    *library = (CUlibrary)mock_library;
    return succeeds_if(!is_function(kernel));
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    CUpti_ModuleResourceData module = {1, mock_library->cubin.size, mock_library->cubin.data};
    if (!mock_library->is_loaded && is_enabled[CUPTI_CB_DOMAIN_RESOURCE][CUPTI_CBID_RESOURCE_MODULE_LOADED])
        subscriber(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED,
                   &(CUpti_ResourceData){.resourceDescriptor = &module});
    mock_library->is_loaded = true;
    *function = (CUfunction)&mock_library->as_function;
    mock_call(CUPTI_DRIVER_TRACE_CBID_cuKernelGetFunction, &(cuKernelGetFunction_params){function, kernel});
    return succeeds_if(!is_function(kernel));
}

CUresult cuFuncGetModule(CUmodule *module, CUfunction function)
{
    *module = (CUmodule)&mock_library->as_module;
    return succeeds_if(is_function(function));
}

CUresult cuFuncGetName(const char **name, CUfunction function)
{
    *name = mock_library->kernel;
    return succeeds_if(is_function(function));
}

CUresult cuKernelGetName(const char **name, CUkernel kernel)
{
    *name = mock_library->kernel;
    return succeeds_if(!is_function(kernel));
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    *value = 8;
    return succeeds_if(is_function(function));
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    *offset = 8 * index;
    *size = index ? sizeof(int) : sizeof(void *);
    return succeeds_if(is_function(function) && index < 2);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size)
{
    return cuFuncGetParamInfo((CUfunction)&mock_library->as_function, index, offset, size);
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module, const char *name)
{
    *address = (uintptr_t)&mock_library->value;
    *size = sizeof mock_library->value;
    return succeeds_if(strcmp(name, mock_library->variable) == 0);
}

CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *size, CUlibrary library, const char *name)
{
    return cuModuleGetGlobal(address, size, NULL, name);
}

CUresult cuMemGetAddressRange(CUdeviceptr *base, size_t *size, CUdeviceptr address)
{
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    memcpy((void *)(uintptr_t)to, (const void *)(uintptr_t)from, size); // NOLINT(performance-no-int-to-ptr)
    return CUDA_SUCCESS;
}

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR *shape, CUarray array)
{
    *shape = ((const MockArray *)array)->shape;
    return CUDA_SUCCESS;
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    memcpy(copy->dstHost, ((const MockArray *)copy->srcArray)->texels,
           copy->WidthInBytes * copy->Height * copy->Depth);
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    const MockGraph *own = (const MockGraph *)graph;
    *count = nodes ? MIN(*count, own->count) : own->count;
    for (size_t i = 0; nodes && i < *count; i++) nodes[i] = (CUgraphNode)&own->nodes[i];
    return CUDA_SUCCESS;
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    *count = 1;
    return cuGraphGetNodes(graph, nodes, count);
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    *type =
        ((const CUDA_KERNEL_NODE_PARAMS *)node)->func ? CU_GRAPH_NODE_TYPE_KERNEL : CU_GRAPH_NODE_TYPE_GRAPH;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *parameters)
{
    *parameters = *(const CUDA_KERNEL_NODE_PARAMS *)node;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID which,
                                       CUkernelNodeAttrValue *value)
{
    memset(value, 0, sizeof *value);
    return CUDA_SUCCESS;
}

CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS *parameters)
{
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *graph)
{
    *graph = (CUgraph)((const CUDA_KERNEL_NODE_PARAMS *)node)->extra;
    return CUDA_SUCCESS;
}

static char own_stream;

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    *stream = (CUstream)&own_stream;
    return succeeds_if(flags == CU_STREAM_NON_BLOCKING);
}

CUresult cuStreamDestroy(CUstream stream)
{
    return succeeds_if(stream == (CUstream)&own_stream);
}

/* A wait for any other stream might never end. */
CUresult cuStreamSynchronize(CUstream stream)
{
    return succeeds_if(stream == (CUstream)&own_stream);
}

CUresult cuStreamQuery(CUstream stream)
{
    mock_syncs_in_capture += mock_is_capturing;
    return stream == CU_STREAM_LEGACY && mock_is_busy && mock_is_busy() ? CUDA_ERROR_NOT_READY
                                                                        : succeeds_if(!mock_is_capturing);
}

CUresult cuStreamGetFlags(CUstream stream, unsigned *flags)
{
    *flags = stream == CU_STREAM_PER_THREAD ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    *status = mock_is_capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    return CUDA_SUCCESS;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-identifier-naming)
