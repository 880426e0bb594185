// Prints what the runtime answers, rightly used and wrongly. runtime_calls.txt is what a GPU printed, so a
// change here needs a run on one.
// With an argument it instead does one thing that goes wrong.
#include <cassert>
#include <cstdio>
#include <cstring>
#include <initializer_list>

#define SHOW(call) show(#call, call)

static void show(const char* call, cudaError_t error)
{
    printf("%s: %s, %s\n", call, cudaGetErrorName(error), cudaGetErrorString(error));
    cudaGetLastError();
}

__device__ int table[4] = {5, 6, 7, 8};
__device__ int* second = table + 1;
__constant__ int factor = 3;
__device__ int lock, guarded;
int* words;

__global__ void scale(int* out, int count)
{
    if (threadIdx.x < count) out[threadIdx.x] = factor * *second + threadIdx.x;
}

__global__ void __launch_bounds__(64) bounded(int* out)
{
    extern __shared__ int room[];
    room[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[0] = room[1];
}

__global__ void gather(int* out, const int* indices)
{
    out[threadIdx.x] = table[indices[threadIdx.x] & 3];
    assert(indices[threadIdx.x] != 99);
}

__global__ void print(const char* text)
{
    printf("lane %u: %5d|%-5d|%05x|%+.2f|%e|%g|%c|%s|%.3s|%lld|%hd|%%\n", threadIdx.x, -42, 7, 255, 1.5f,
           1e10, 0.25, 'a' + threadIdx.x, "literal", text, -(1ll << 40), (short)-3);
}

// The lanes of one warp compete too.
__global__ void take_lock()
{
    while (atomicCAS(&lock, 0, 1)) continue;
    __threadfence();
    *(volatile int*)&guarded += 1;
    __threadfence();
    atomicExch(&lock, 0);
}

// Each block waits for the one after it.
__global__ void count_down(volatile int* turn)
{
    while (*turn != gridDim.x - 1 - blockIdx.x) continue;
    *turn += 1;
}

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

__global__ void use_heap(int* out)
{
    int* own = (int*)malloc(8 * sizeof(int));
    for (int i = 0; i < 8; i++) own[i] = fibonacci(i + threadIdx.x % 4);
    atomicAdd(out, own[threadIdx.x % 8]);
    free(own);
}

__global__ void fetch_2d(cudaTextureObject_t texture, float scale, float* out)
{
    out[threadIdx.x] = tex2D<float>(texture, (threadIdx.x * 1.25f - 4.25f) * scale, 1.5f * scale);
}

__global__ void fetch_others(cudaTextureObject_t linear, cudaTextureObject_t layers, float* out)
{
    out[threadIdx.x] =
        tex1Dfetch<float>(linear, threadIdx.x * 3) + 100 * tex2DLayered<float>(layers, 1, 1, threadIdx.x % 2);
}

static void print_words(const char* name, int count)
{
    int copy[8];
    cudaMemcpy(copy, words, count * sizeof(int), cudaMemcpyDeviceToHost);
    printf("%s:", name);
    for (int i = 0; i < count; i++) printf(" %d", copy[i]);
    printf("\n");
}

static void print_floats(const char* name)
{
    float copy[12];
    cudaMemcpy(copy, words, sizeof copy, cudaMemcpyDeviceToHost);
    printf("%s:", name);
    for (float value : copy) printf(" %.4f", value);
    printf("\n");
}

static void ask_device()
{
    cudaDeviceProp device;
    cudaFuncAttributes kernel;
    cudaGetDeviceProperties(&device, 0);
    printf("sm_%d%d: %d SMs of %d threads, %d blocks and %d registers\n", device.major, device.minor,
           device.multiProcessorCount, device.maxThreadsPerMultiProcessor, device.maxBlocksPerMultiProcessor,
           device.regsPerMultiprocessor);
    printf("shared: %zu, %zu, %zu and %zu; constant %zu; L2 %d\n", device.sharedMemPerBlock,
           device.sharedMemPerBlockOptin, device.sharedMemPerMultiprocessor, device.reservedSharedMemPerBlock,
           device.totalConstMem, device.l2CacheSize);
    printf("textures: %d, %d, %d, %d, aligned to %zu and %zu\n", device.maxTexture1D, device.maxTexture2D[1],
           device.maxTexture2DLinear[2], device.maxTexture3D[0], device.textureAlignment,
           device.texturePitchAlignment);
    cudaFuncGetAttributes(&kernel, bounded);
    printf("bounded: %d threads, %d dynamic bytes, PTX %d, code %d\n", kernel.maxThreadsPerBlock,
           kernel.maxDynamicSharedSizeBytes, kernel.ptxVersion, kernel.binaryVersion);
    const size_t sizes[] = {0, 10000, 48 << 10, 49 << 10};
    for (size_t bytes : sizes) {
        int blocks = -1;
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, bounded, 64, bytes);
        printf("with %zu bytes: %d blocks\n", bytes, blocks);
    }
    int grid, block;
    cudaOccupancyMaxPotentialBlockSize(&grid, &block, scale);
    printf("best: %d blocks of %d\n", grid, block);
    SHOW(cudaSetDevice(64));
}

static void use_memory()
{
    static int host[2048];
    void *pinned, *managed, *other;
    size_t pitch;
    cudaMallocHost(&pinned, 64);
    cudaMallocManaged(&managed, 64);
    for (void* pointer : {(void*)host, pinned, (void*)(words + 1), managed}) {
        cudaPointerAttributes attributes;
        cudaPointerGetAttributes(&attributes, pointer);
        printf("type %d, device %d\n", attributes.type, attributes.device);
    }
    cudaMallocPitch(&other, &pitch, 700, 3);
    printf("pitch %zu\n", pitch);
    SHOW(cudaMemcpy2D(other, 4, host, 8, 8, 2, cudaMemcpyHostToDevice));
    SHOW(cudaFree(other));
    SHOW(cudaFree(other));
    SHOW(cudaFree(host));
    SHOW(cudaMalloc(&other, 1ull << 50));
    SHOW(cudaMemcpy(words, host, sizeof host, cudaMemcpyHostToDevice));
    SHOW(cudaMemset(nullptr, 0, 4));
    SHOW(cudaMemcpyToSymbol(table, host, 20));
    SHOW(cudaMemcpyToSymbol(host, host, 4));
    SHOW(cudaHostRegister(host, sizeof host, cudaHostRegisterMapped));
    SHOW(cudaHostRegister(host, sizeof host, cudaHostRegisterMapped));
    cudaHostGetDevicePointer(&other, host, 0);
    scale<<<1, 32>>>((int*)other, 2);
    cudaDeviceSynchronize();
    printf("mapped: %d %d %d\n", host[0], host[1], host[2]);
    SHOW(cudaHostUnregister(host));
}

static void launch_wrongly()
{
    int count = 0;
    void* arguments[] = {&words, &count};
    SHOW((scale<<<0, 32>>>(words, 0), cudaGetLastError()));
    SHOW((scale<<<1, 2048>>>(words, 0), cudaGetLastError()));
    SHOW((scale<<<dim3(1, 70000), 32>>>(words, 0), cudaGetLastError()));
    SHOW((bounded<<<1, 128, 512>>>(words), cudaGetLastError()));
    SHOW((bounded<<<1, 64, 100000>>>(words), cudaGetLastError()));
    SHOW(cudaFuncSetAttribute(bounded, cudaFuncAttributeMaxDynamicSharedMemorySize, 300000));
    SHOW(cudaFuncSetAttribute(bounded, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
    SHOW((bounded<<<1, 64, 100000>>>(words), cudaGetLastError()));
    SHOW(cudaLaunchCooperativeKernel((void*)scale, 100000, 32, arguments));
}

static void run_kernels()
{
    int ten = 10;
    scale<<<1, 32>>>(words, 4);
    print_words("first values", 4);
    cudaMemcpyToSymbol(factor, &ten, sizeof ten);
    cudaMemcpyToSymbol(table, &ten, sizeof ten, sizeof ten);
    scale<<<1, 32>>>(words, 3);
    print_words("changed values", 4);

    cudaMemcpy(words, "device", 7, cudaMemcpyHostToDevice);
    print<<<1, 2>>>((char*)words);
    printf("the host prints first\n");
    cudaDeviceSynchronize();

    take_lock<<<6, 40>>>();
    cudaMemcpyFromSymbol(words, guarded, sizeof(int), 0, cudaMemcpyDeviceToDevice);
    cudaMemset(words + 1, 0, 2 * sizeof(int));
    count_down<<<50, 1>>>(words + 1);
    use_heap<<<3, 64>>>(words + 2);
    print_words("lock, turns and heap", 3);
}

static void run_graph()
{
    int count = 1;
    void* arguments[] = {&words, &count};
    cudaMemsetParams fill = {words, 0, 77, 4, 4, 1};
    cudaKernelNodeParams kernel = {(void*)scale, 1, 32, 0, arguments};
    cudaGraph_t graph;
    cudaGraphNode_t filling, scaling;
    cudaGraphExec_t ready;
    cudaGraphCreate(&graph, 0);
    cudaGraphAddMemsetNode(&filling, graph, nullptr, 0, &fill);
    cudaGraphAddKernelNode(&scaling, graph, &filling, 1, &kernel);
    cudaGraphInstantiate(&ready, graph);
    count = 3;
    cudaGraphLaunch(ready, 0);
    print_words("graph", 4);
    cudaGraphExecKernelNodeSetParams(ready, scaling, &kernel);
    cudaGraphLaunch(ready, 0);
    print_words("changed graph", 4);

    float time;
    cudaEvent_t never;
    cudaEventCreate(&never);
    SHOW(cudaEventElapsedTime(&time, never, never));
}

static cudaTextureObject_t make_texture(cudaResourceDesc resource, cudaTextureDesc sampling)
{
    cudaTextureObject_t texture = 0;
    if (cudaCreateTextureObject(&texture, &resource, &sampling, nullptr)) printf("no texture\n");
    return texture;
}

static void sample_textures()
{
    float texels[2][4][4];
    for (int i = 0; i < 32; i++) texels[i / 16][i / 4 % 4][i % 4] = i;
    cudaResourceDesc pitched = {cudaResourceTypePitch2D};
    auto& rows = pitched.res.pitch2D;
    rows = {nullptr, cudaCreateChannelDesc<float>(), 4, 4};
    cudaMallocPitch(&rows.devPtr, &rows.pitchInBytes, 16, 4);
    cudaMemcpy2D(rows.devPtr, rows.pitchInBytes, texels, 16, 16, 4, cudaMemcpyHostToDevice);
    for (int form = 0; form < 16; form++) {
        cudaTextureAddressMode edge = cudaTextureAddressMode(form % 4);
        cudaTextureDesc sampling = {{edge, edge}, cudaTextureFilterMode(form / 4 % 2)};
        sampling.normalizedCoords = form / 8;
        sampling.borderColor[0] = -8;
        fetch_2d<<<1, 12>>>(make_texture(pitched, sampling), form / 8 ? 0.25f : 1, (float*)words);
        printf("edge %d, filter %d, normalised %d", edge, sampling.filterMode, sampling.normalizedCoords);
        print_floats("");
    }

    unsigned char bytes[32];
    for (int i = 0; i < 32; i++) bytes[i] = 8 * i + 7;
    cudaResourceDesc linear = {cudaResourceTypeLinear}, layers = {cudaResourceTypeArray};
    linear.res.linear = {nullptr, cudaCreateChannelDesc<unsigned char>(), sizeof bytes};
    cudaMalloc(&linear.res.linear.devPtr, sizeof bytes);
    cudaMemcpy(linear.res.linear.devPtr, bytes, sizeof bytes, cudaMemcpyHostToDevice);
    cudaMemcpy3DParms copy = {};
    copy.extent = {4, 4, 2};
    cudaMalloc3DArray(&copy.dstArray, &rows.desc, copy.extent, cudaArrayLayered);
    copy.srcPtr = {texels, 16, 4, 4};
    copy.kind = cudaMemcpyHostToDevice;
    SHOW(cudaMemcpy3D(&copy));
    layers.res.array.array = copy.dstArray;
    cudaTextureDesc as_unit = {};
    as_unit.readMode = cudaReadModeNormalizedFloat;
    fetch_others<<<1, 12>>>(make_texture(linear, as_unit), make_texture(layers, {}), (float*)words);
    print_floats("linear and layered");
}

static int go_wrong(const char* how)
{
    int *indices, *out, fatal = 99;
    cudaIpcMemHandle_t handle;
    cudaMalloc(&indices, 128);
    cudaMalloc(&out, 128);
    cudaMemset(indices, 0, 128);
    cudaMemset(words, 1, 4);
    if (!strcmp(how, "lacking")) SHOW(cudaIpcGetMemHandle(&handle, words));
    if (!strcmp(how, "wild")) scale<<<1, 1>>>((int*)64, 1);
    if (!strcmp(how, "misaligned")) scale<<<1, 1>>>((int*)((char*)words + 1), 1);
    if (!strcmp(how, "overrun")) scale<<<1, 64>>>(out, 33);
    if (!strcmp(how, "assert")) cudaMemcpy(indices + 5, &fatal, sizeof fatal, cudaMemcpyHostToDevice);
    if (!strcmp(how, "endless")) count_down<<<1, 1>>>(words);
    gather<<<1, 32>>>(out, indices);
    gather<<<1, 16>>>(out, indices);
    gather<<<1, 8>>>(words, out);
    cudaMemset(out, 0, 128);
    gather<<<1, 4>>>(words, out);
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaMalloc(&out, 4));
    return 7;
}

int main(int argc, char** argv)
{
    if (cudaMalloc(&words, 4096)) return 1;
    if (argc > 1) return go_wrong(argv[1]);
    ask_device();
    use_memory();
    launch_wrongly();
    run_kernels();
    run_graph();
    sample_textures();
    SHOW(cudaDeviceSynchronize());
}
