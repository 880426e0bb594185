// Runs two samples per thread through a 32-wide ReLU network in packed half2 arithmetic, with the weights in shared memory.
// launch: --grid 2560 --block 384 --smem 0 --arg buf:f16:6144:rand --arg buf:f16:62914560:rand --arg buf:f16:62914560:zeros
#include <cuda_fp16.h>

constexpr int WIDTH = 32, LAYERS = 6, PAIRS = LAYERS * WIDTH * WIDTH / 2;

// Features are interleaved across threads; each half2 holds one feature of two samples.
extern "C" __global__ void half2_mlp(const half2* __restrict__ parameters, const half2* __restrict__ input,
                                     half2* __restrict__ output)
{
    __shared__ __align__(16) half2 weights[PAIRS];
    for (int i = threadIdx.x; i < PAIRS; i += blockDim.x)
        weights[i] = __hsub2(parameters[i], __float2half2_rn(0.5f));
    __syncthreads();

    const int count = gridDim.x * blockDim.x, id = blockIdx.x * blockDim.x + threadIdx.x;
    const half2 zero = __float2half2_rn(0);
    half2 feature[WIDTH];
#pragma unroll
    for (int i = 0; i < WIDTH; ++i) feature[i] = input[i * count + id];

#pragma unroll 1
    for (int layer = 0; layer < LAYERS; ++layer) {
        half2 sum[WIDTH];
#pragma unroll
        for (int o = 0; o < WIDTH; ++o) sum[o] = zero;
#pragma unroll
        for (int i = 0; i < WIDTH; ++i)
#pragma unroll
            for (int o = 0; o < WIDTH; o += 2) {
                const half2 pair = weights[((layer * WIDTH + i) * WIDTH + o) / 2];
                sum[o] = __hfma2(__low2half2(pair), feature[i], sum[o]);
                sum[o + 1] = __hfma2(__high2half2(pair), feature[i], sum[o + 1]);
            }
#pragma unroll
        for (int o = 0; o < WIDTH; ++o) feature[o] = __hmax2(sum[o], zero);
    }

#pragma unroll
    for (int i = 0; i < WIDTH; ++i) output[i * count + id] = feature[i];
}
