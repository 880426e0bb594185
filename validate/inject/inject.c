/* Follows the program's calls to the driver. Whatever goes wrong here, the program must run on unharmed. */
#include "validate/inject/inject.h"

#include <cupti.h>
#include <unistd.h>

#include "base/file.h"
#include "recording/format.h"

#define CALL(name) CUPTI_DRIVER_TRACE_CBID_##name
/* A call's parameters. */
#define PARAMETERS(name) ((const name##_params *)call->functionParams)

static _Thread_local Submission submission; /* of the call that the thread is in */
static _Thread_local bool is_inside;        /* so that our own calls to the driver are not followed */

static pid_t process;

/* False when the call will only be captured into a graph. */
static bool is_submitted(CUstream stream, const CUpti_CallbackData *call)
{
    if (!stream) stream = strstr(call->functionName, "_ptsz") ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    submission.stream = stream;
    submission.correlation = call->correlationId;
    CUstreamCaptureStatus status;
    return cuStreamIsCapturing(stream, &status) == CUDA_SUCCESS && status == CU_STREAM_CAPTURE_STATUS_NONE;
}

static void follow_launch(LaunchCall launch, CUstream stream, const CUpti_CallbackData *call)
{
    launch.context = call->context;
    if (is_submitted(stream, call)) launch_record(&launch, &submission);
}

static void follow_graph_launch(const cuGraphLaunch_params *given, const CUpti_CallbackData *call)
{
    submission.is_graph = true;
    if (is_submitted(given->hStream, call)) graphs_launch(given->hGraph, &submission);
}

static void follow_configured_launch(const cuLaunchKernelEx_params *given, const CUpti_CallbackData *call)
{
    const CUlaunchConfig *config = given->config;
    if (!config) return;
    LaunchCall launch = {given->f, .shape = SHAPE_OF(config), given->kernelParams, given->extra};
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++) {
        const CUlaunchAttributeValue *value = &config->attrs[i].value;
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            launch.shape.cluster = (Dim3){value->clusterDim.x, value->clusterDim.y, value->clusterDim.z};
    }
    follow_launch(launch, config->hStream, call);
}

static void before_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    const cuLaunchKernel_params *plain = PARAMETERS(cuLaunchKernel);
    const cuLaunchCooperativeKernel_params *together = PARAMETERS(cuLaunchCooperativeKernel);
    LiveAllocations *allocations = &injected.allocations;
    switch (id) {
    case CALL(cuLaunchKernel):
    case CALL(cuLaunchKernel_ptsz):
        follow_launch((LaunchCall){plain->f, .shape = SHAPE_OF(plain), plain->kernelParams, plain->extra},
                      plain->hStream, call);
        break;
    case CALL(cuLaunchCooperativeKernel):
    case CALL(cuLaunchCooperativeKernel_ptsz):
        follow_launch((LaunchCall){together->f, .shape = SHAPE_OF(together), together->kernelParams},
                      together->hStream, call);
        break;
    case CALL(cuLaunchKernelEx):
    case CALL(cuLaunchKernelEx_ptsz): follow_configured_launch(PARAMETERS(cuLaunchKernelEx), call); break;
    case CALL(cuGraphLaunch):
    case CALL(cuGraphLaunch_ptsz): follow_graph_launch(PARAMETERS(cuGraphLaunch), call); break;

    /* Before the call, since another thread may be given the address as soon as it is free. */
    case CALL(cuMemFree_v2): allocations_remove(allocations, PARAMETERS(cuMemFree_v2)->dptr, 1); break;
    case CALL(cuMemFreeAsync):
    case CALL(cuMemFreeAsync_ptsz):
        allocations_remove(allocations, PARAMETERS(cuMemFreeAsync)->dptr, 1);
        break;
    case CALL(cuMemFreeHost):
        allocations_remove(allocations, (uintptr_t)PARAMETERS(cuMemFreeHost)->p, 1);
        break;
    case CALL(cuMemUnmap):
        allocations_remove(allocations, PARAMETERS(cuMemUnmap)->ptr, PARAMETERS(cuMemUnmap)->size);
        break;
    case CALL(cuMemHostUnregister):
        allocations_remove(allocations, (uintptr_t)PARAMETERS(cuMemHostUnregister)->p, 1);
        break;
    case CALL(cuArrayDestroy): textures_forget_array(PARAMETERS(cuArrayDestroy)->hArray); break;
    case CALL(cuTexObjectDestroy): textures_remove(PARAMETERS(cuTexObjectDestroy)->texObject, false); break;
    case CALL(cuSurfObjectDestroy): textures_remove(PARAMETERS(cuSurfObjectDestroy)->surfObject, true); break;
    case CALL(cuGraphExecDestroy): graphs_forget(PARAMETERS(cuGraphExecDestroy)->hGraphExec); break;

    case CALL(cuModuleLoad):
    case CALL(cuModuleLoadData):
    case CALL(cuModuleLoadDataEx):
    case CALL(cuModuleLoadFatBinary):
    case CALL(cuLibraryLoadData):
    case CALL(cuLibraryLoadFromFile): modules_begin_load(); break;
    default: break;
    }
}

static void follow_load_of_file(const void *owner, const char *path)
{
    Buffer bytes = {0};
    Diag unread = {0}; /* CUPTI still gives its cubin */
    modules_end_load(owner, file_read(path, MAX_CODE_BYTES, &bytes, &unread) ? bytes.data : NULL, false);
    diag_free(&unread);
    buffer_free(&bytes);
}

/* cuBLAS gives this option with no list of values. */
static bool is_preserved(const cuLibraryLoadData_params *given)
{
    for (unsigned i = 0; i < given->numLibraryOptions; i++)
        if (given->libraryOptions[i] == CU_LIBRARY_BINARY_IS_PRESERVED)
            return !given->libraryOptionValues || given->libraryOptionValues[i];
    return false;
}

static void add_allocation(uint64_t address, uint64_t size)
{
    allocations_add(&injected.allocations, address, size, false);
}

/* Calls that share a case start with the same parameters. */
static void after_success(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    switch (id) {
    case CALL(cuMemAlloc_v2):
    case CALL(cuMemAllocManaged):
    case CALL(cuMemAllocAsync):
    case CALL(cuMemAllocAsync_ptsz):
    case CALL(cuMemAllocFromPoolAsync):
    case CALL(cuMemAllocFromPoolAsync_ptsz):
        add_allocation(*PARAMETERS(cuMemAlloc_v2)->dptr, PARAMETERS(cuMemAlloc_v2)->bytesize);
        break;
    case CALL(cuMemAllocPitch_v2):
        add_allocation(*PARAMETERS(cuMemAllocPitch_v2)->dptr,
                       *PARAMETERS(cuMemAllocPitch_v2)->pPitch * PARAMETERS(cuMemAllocPitch_v2)->Height);
        break;
    case CALL(cuMemAllocHost_v2):
    case CALL(cuMemHostAlloc):
        add_allocation((uintptr_t)*PARAMETERS(cuMemHostAlloc)->pp, PARAMETERS(cuMemHostAlloc)->bytesize);
        break;
    case CALL(cuMemHostRegister_v2):
        add_allocation((uintptr_t)PARAMETERS(cuMemHostRegister_v2)->p,
                       PARAMETERS(cuMemHostRegister_v2)->bytesize);
        break;
    case CALL(cuMemMap):
        allocations_add(&injected.allocations, PARAMETERS(cuMemMap)->ptr, PARAMETERS(cuMemMap)->size, true);
        break;

    case CALL(cuModuleLoadData):
    case CALL(cuModuleLoadDataEx):
    case CALL(cuModuleLoadFatBinary):
        modules_end_load(*PARAMETERS(cuModuleLoadData)->module, PARAMETERS(cuModuleLoadData)->image, false);
        break;
    case CALL(cuLibraryLoadData):
        modules_end_load(*PARAMETERS(cuLibraryLoadData)->library, PARAMETERS(cuLibraryLoadData)->code,
                         is_preserved(PARAMETERS(cuLibraryLoadData)));
        break;
    case CALL(cuModuleLoad):
        follow_load_of_file(*PARAMETERS(cuModuleLoad)->module, PARAMETERS(cuModuleLoad)->fname);
        break;
    case CALL(cuLibraryLoadFromFile):
        follow_load_of_file(*PARAMETERS(cuLibraryLoadFromFile)->library,
                            PARAMETERS(cuLibraryLoadFromFile)->fileName);
        break;
    case CALL(cuLibraryGetModule):
        modules_derive(*PARAMETERS(cuLibraryGetModule)->pMod, PARAMETERS(cuLibraryGetModule)->library);
        break;
    case CALL(cuLibraryGetKernel):
        modules_derive(*PARAMETERS(cuLibraryGetKernel)->pKernel, PARAMETERS(cuLibraryGetKernel)->library);
        break;
    case CALL(cuKernelGetFunction): {
        CUlibrary library;
        if (cuKernelGetLibrary(&library, PARAMETERS(cuKernelGetFunction)->kernel) == CUDA_SUCCESS)
            modules_derive(*PARAMETERS(cuKernelGetFunction)->pFunc, library);
        break;
    }
    case CALL(cuModuleUnload): modules_unload(PARAMETERS(cuModuleUnload)->hmod); break;
    case CALL(cuLibraryUnload): modules_unload(PARAMETERS(cuLibraryUnload)->library); break;
    case CALL(cuCtxDestroy_v2):
    case CALL(cuDevicePrimaryCtxReset_v2):
        modules_unload(NULL);
        textures_forget_context(id == CALL(cuCtxDestroy_v2) ? PARAMETERS(cuCtxDestroy_v2)->ctx : NULL);
        break;

    case CALL(cuTexObjectCreate): {
        const cuTexObjectCreate_params *given = PARAMETERS(cuTexObjectCreate);
        textures_add(*given->pTexObject, given->pResDesc, given->pTexDesc, given->pResViewDesc != NULL,
                     call->context);
        break;
    }
    case CALL(cuSurfObjectCreate):
        textures_add(*PARAMETERS(cuSurfObjectCreate)->pSurfObject, PARAMETERS(cuSurfObjectCreate)->pResDesc,
                     NULL, false, call->context);
        break;

    case CALL(cuGraphInstantiate):
    case CALL(cuGraphInstantiate_v2):
    case CALL(cuGraphInstantiateWithFlags):
    case CALL(cuGraphInstantiateWithParams):
    case CALL(cuGraphInstantiateWithParams_ptsz):
        graphs_define(*PARAMETERS(cuGraphInstantiateWithFlags)->phGraphExec,
                      PARAMETERS(cuGraphInstantiateWithFlags)->hGraph, call->context);
        break;
    case CALL(cuGraphExecUpdate):
    case CALL(cuGraphExecUpdate_v2):
        graphs_define(PARAMETERS(cuGraphExecUpdate_v2)->hGraphExec, PARAMETERS(cuGraphExecUpdate_v2)->hGraph,
                      call->context);
        break;
    case CALL(cuGraphExecKernelNodeSetParams):
    case CALL(cuGraphExecKernelNodeSetParams_v2): {
        const cuGraphExecKernelNodeSetParams_v2_params *given = PARAMETERS(cuGraphExecKernelNodeSetParams_v2);
        graphs_change_node(given->hGraphExec, given->hNode, given->nodeParams, call->context);
        break;
    }
    case CALL(cuGraphExecNodeSetParams): {
        const cuGraphExecNodeSetParams_params *given = PARAMETERS(cuGraphExecNodeSetParams);
        CUDA_KERNEL_NODE_PARAMS kernel;
        memcpy(&kernel, &given->nodeParams->kernel, sizeof kernel);
        if (given->nodeParams->type == CU_GRAPH_NODE_TYPE_KERNEL)
            graphs_change_node(given->hGraphExec, given->hNode, &kernel, call->context);
        if (given->nodeParams->type == CU_GRAPH_NODE_TYPE_GRAPH)
            graphs_change_child(given->hGraphExec, given->hNode, given->nodeParams->graph.graph,
                                call->context);
        break;
    }
    case CALL(cuGraphExecChildGraphNodeSetParams): {
        const cuGraphExecChildGraphNodeSetParams_params *given =
            PARAMETERS(cuGraphExecChildGraphNodeSetParams);
        graphs_change_child(given->hGraphExec, given->hNode, given->childGraph, call->context);
        break;
    }
    case CALL(cuGraphNodeSetEnabled): {
        const cuGraphNodeSetEnabled_params *given = PARAMETERS(cuGraphNodeSetEnabled);
        graphs_enable_node(given->hGraphExec, given->hNode, given->isEnabled);
        break;
    }
    default: break;
    }
}

static void after_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (*(const CUresult *)call->functionReturnValue == CUDA_SUCCESS)
        after_success(id, call);
    else
        launches_withdraw(&submission);
    VEC_FREE(&submission.tallies);
    submission = (Submission){0};
}

static const CUpti_CallbackId FOLLOWED_CALLS[] = {
#define FOLLOW(name) CALL(name),
#include "validate/inject/calls.def"
};

static void follow_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (is_inside || !call->functionParams) return;
    is_inside = true;
    /* Our calls must not spoil a capture in another stream. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    bool is_relaxed = cuThreadExchangeStreamCaptureMode(&mode) == CUDA_SUCCESS;
    session_take();
    if (!injected.has_stopped) (call->callbackSite == CUPTI_API_ENTER ? before_call : after_call)(id, call);
    session_release();
    if (is_relaxed) cuThreadExchangeStreamCaptureMode(&mode);
    is_inside = false;
}

static void CUPTIAPI follow(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)user;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API) follow_call(id, data);
    if (domain != CUPTI_CB_DOMAIN_RESOURCE) return;
    const CUpti_ModuleResourceData *module = ((const CUpti_ResourceData *)data)->resourceDescriptor;
    if (module && id == CUPTI_CBID_RESOURCE_MODULE_LOADED)
        modules_add_cubin(module->moduleId, module->pCubin, module->cubinSize);
    if (module && id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) modules_drop_cubin(module->moduleId);
}

static void finish(void)
{
    if (getpid() != process) return;
    is_inside = true;
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    session_take();
    if (injected.recorder && !injected.has_stopped) {
        if (!times_record(injected.recorder, &injected.diag))
            tell_user(&injected.diag, "some times are lost");
        recorder_close(injected.recorder);
    }
    injected.has_stopped = true;
    session_release();
}

static bool subscribe(Diag *diag)
{
    CUpti_SubscriberHandle subscriber;
    CUptiResult result = cuptiSubscribe(&subscriber, follow, NULL);
    for (size_t i = 0; result == CUPTI_SUCCESS && i < COUNT_OF(FOLLOWED_CALLS); i++)
        result = cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, FOLLOWED_CALLS[i]);
    for (CUpti_CallbackId id = CUPTI_CBID_RESOURCE_MODULE_LOADED;
         result == CUPTI_SUCCESS && id <= CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING; id++)
        result = cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
    if (result == CUPTI_SUCCESS) return true;
    const char *name = "an unknown error";
    cuptiGetResultString(result, &name);
    return diag_fail(diag, "CUPTI refuses with %s, as it does beside a profiler or an older driver", name);
}

int InitializeInjection(void)
{
    if (process || !recorder_options_inherited(&injected.options)) return 1;
    process = getpid();
    const char *patience = getenv(PATIENCE_SETTING);
    if (patience) launch_patience_seconds = (unsigned)strtoul(patience, NULL, 10);
    Diag diag = {0};
    if (!subscribe(&diag)) {
        tell_user(&diag, "nothing is recorded");
        return 1;
    }
    if (!times_start(&diag)) tell_user(&diag, "the recording will have no measured times");
    atexit(finish);
    return 1;
}
