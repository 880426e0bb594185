/* The driver says nothing about an executable graph, so its kernel nodes are copied when it is made. */
#include "base/map.h"
#include "validate/inject/inject.h"

typedef struct {
    CUgraphNode handle;
    LaunchCall launch;
    Arena parameters;
    bool is_disabled;
    CUgraphNode child; /* the outermost child node that holds it, or NULL */
} KernelNode;

typedef VEC(KernelNode) KernelNodes;

static Map graphs; /* to KernelNodes, by executable graph */

static KernelNodes *nodes_of(CUgraphExec ready)
{
    return pointer_at(&graphs, (uintptr_t)ready);
}

static void copy_launch(KernelNode *node, const CUDA_KERNEL_NODE_PARAMS *given, CUcontext context)
{
    LaunchCall launch = {given->func ? given->func : (CUfunction)given->kern,
                         context,
                         SHAPE_OF(given),
                         given->kernelParams,
                         given->extra,
                         node->launch.is_early};
    const KnownFunction *known = modules_find_function(launch.function, context);
    if (!known) return;
    arena_free(&node->parameters);
    void **copies = ARENA_NEW(&node->parameters, void *, known->parameter_count);
    for (size_t i = 0; i < known->parameter_count; i++)
        copies[i] = arena_copy(&node->parameters, launch_parameter(&launch, known, i, &node->parameters),
                               known->parameters[i].size, 1);
    launch.parameters = copies;
    launch.extra = NULL;
    launch.shape.cluster = node->launch.shape.cluster;
    node->launch = launch;
}

static void add_kernel_node(KernelNodes *nodes, CUgraphNode handle, bool is_first, CUcontext context)
{
    KernelNode node = {handle, .launch.is_early = !is_first};
    CUDA_KERNEL_NODE_PARAMS given = {0};
    CUkernelNodeAttrValue value;
    if (cuGraphKernelNodeGetParams(handle, &given) != CUDA_SUCCESS) return;
    if (cuGraphKernelNodeGetAttribute(handle, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value) == CUDA_SUCCESS)
        node.launch.shape.cluster = (Dim3){value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
    copy_launch(&node, &given, context);
    VEC_PUSH(nodes, node);
}

/* It has no pages until the graph runs, so it must not be read. */
static void add_graph_memory(CUgraphNode handle)
{
    CUDA_MEM_ALLOC_NODE_PARAMS given = {0};
    if (cuGraphMemAllocNodeGetParams(handle, &given) != CUDA_SUCCESS) return;
    LiveMemory *added = allocations_add(&injected.allocations, given.dptr, given.bytesize, false);
    if (added) added->is_unknown = true;
}

static void add_nodes(KernelNodes *nodes, CUgraph graph, bool starts_first, CUcontext context)
{
    size_t count = 0, root_count = 0;
    if (cuGraphGetNodes(graph, NULL, &count) != CUDA_SUCCESS || !count) return;
    CUgraphNode *handles = xcalloc(2 * count, sizeof(CUgraphNode)), *roots = handles + count;
    root_count = count;
    if (!starts_first || cuGraphGetRootNodes(graph, roots, &root_count) != CUDA_SUCCESS) root_count = 0;
    if (cuGraphGetNodes(graph, handles, &count) != CUDA_SUCCESS) count = 0;
    for (size_t i = 0; i < count; i++) {
        CUgraphNodeType type;
        CUgraph child;
        bool is_first = false;
        for (size_t k = 0; k < root_count; k++) is_first |= roots[k] == handles[i];
        if (cuGraphNodeGetType(handles[i], &type) != CUDA_SUCCESS) continue;
        if (type == CU_GRAPH_NODE_TYPE_KERNEL) add_kernel_node(nodes, handles[i], is_first, context);
        if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) add_graph_memory(handles[i]);
        if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
            cuGraphChildGraphNodeGetGraph(handles[i], &child) == CUDA_SUCCESS) {
            size_t first = nodes->count;
            add_nodes(nodes, child, is_first, context);
            for (size_t k = first; k < nodes->count; k++) nodes->items[k].child = handles[i];
        }
    }
    free(handles);
}

static void free_nodes(KernelNodes *nodes)
{
    for (size_t i = 0; i < nodes->count; i++) arena_free(&nodes->items[i].parameters);
    VEC_FREE(nodes);
}

void graphs_forget(CUgraphExec ready)
{
    KernelNodes *nodes = nodes_of(ready);
    if (!nodes) return;
    free_nodes(nodes);
    free(nodes);
    *map_slot(&graphs, (uintptr_t)ready) = 0;
}

void graphs_define(CUgraphExec ready, CUgraph graph, CUcontext context)
{
    KernelNodes *nodes = xcalloc(1, sizeof *nodes);
    add_nodes(nodes, graph, true, context);
    const KernelNodes *old = nodes_of(ready); /* after an update, the program still names the first nodes */
    for (size_t i = 0; old && old->count == nodes->count && i < old->count; i++) {
        nodes->items[i].handle = old->items[i].handle;
        nodes->items[i].child = old->items[i].child;
        nodes->items[i].is_disabled = old->items[i].is_disabled;
    }
    graphs_forget(ready);
    *map_slot(&graphs, (uintptr_t)ready) = (uintptr_t)nodes;
}

/* NULL unless it is a kernel node of that graph. */
static KernelNode *find_node(CUgraphExec ready, CUgraphNode handle)
{
    KernelNodes *nodes = nodes_of(ready);
    for (size_t i = 0; nodes && i < nodes->count; i++)
        if (nodes->items[i].handle == handle) return &nodes->items[i];
    return NULL;
}

void graphs_change_node(CUgraphExec ready, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *given,
                        CUcontext context)
{
    KernelNode *found = find_node(ready, node);
    if (found) copy_launch(found, given, context);
}

void graphs_change_child(CUgraphExec ready, CUgraphNode child, CUgraph graph, CUcontext context)
{
    KernelNodes changed = {0};
    add_nodes(&changed, graph, false, context);
    KernelNodes *nodes = nodes_of(ready);
    for (size_t i = 0, next = 0; nodes && i < nodes->count && next < changed.count; i++) {
        KernelNode *node = &nodes->items[i], *fresh = &changed.items[next];
        if (node->child != child) continue;
        fresh->launch.is_early = node->launch.is_early;
        node->launch = fresh->launch;
        arena_free(&node->parameters);
        node->parameters = fresh->parameters;
        fresh->parameters = (Arena){0};
        next++;
    }
    free_nodes(&changed);
}

void graphs_enable_node(CUgraphExec ready, CUgraphNode node, bool is_enabled)
{
    KernelNode *found = find_node(ready, node);
    if (found) found->is_disabled = !is_enabled;
}

void graphs_launch(CUgraphExec ready, Submission *submission)
{
    const KernelNodes *nodes = nodes_of(ready);
    for (size_t i = 0; nodes && i < nodes->count; i++)
        if (!nodes->items[i].is_disabled) launch_record(&nodes->items[i].launch, submission);
}
