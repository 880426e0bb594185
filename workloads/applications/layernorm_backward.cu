// Back-propagates through a bf16 layer normalisation, a warp to a row, and adds the weights' gradients with contended atomics.
// launch: --grid 528 --block 128 --arg i32:16384 --arg buf:bf16:12582912:rand=-1..1 --arg buf:bf16:12582912:rand=-2..2 --arg buf:bf16:768:rand=0.5..1.5 --arg buf:bf16:12582912:zeros --arg buf:f32:768:zeros --arg buf:f32:768:zeros
#include <cuda_bf16.h>

constexpr int WIDTH = 768, PAIRS = WIDTH / 64;

__device__ inline float warpMean(float value)
{
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffff, value, offset);
    return value / WIDTH;
}

extern "C" __global__ void layernorm_backward(int rows, const __nv_bfloat162* __restrict__ outputGradient,
                                              const __nv_bfloat162* __restrict__ input,
                                              const __nv_bfloat162* __restrict__ weight,
                                              __nv_bfloat162* __restrict__ inputGradient,
                                              float* weightGradient, float* biasGradient)
{
    const int lane = threadIdx.x % 32, warps = gridDim.x * blockDim.x / 32;
    float2 weightSum[PAIRS] = {}, biasSum[PAIRS] = {};
    for (int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32; row < rows; row += warps) {
        const size_t first = size_t(row) * (WIDTH / 2) + lane;
        float2 x[PAIRS], g[PAIRS];
        float sum = 0, squares = 0;
#pragma unroll
        for (int k = 0; k < PAIRS; ++k) {
            x[k] = __bfloat1622float2(input[first + 32 * k]);
            g[k] = __bfloat1622float2(outputGradient[first + 32 * k]);
            sum += x[k].x + x[k].y;
        }
        const float mean = warpMean(sum);
#pragma unroll
        for (int k = 0; k < PAIRS; ++k) {
            x[k].x -= mean, x[k].y -= mean;
            squares += x[k].x * x[k].x + x[k].y * x[k].y;
        }
        const float scale = 1 / sqrtf(warpMean(squares) + 1e-5f);
        float drift = 0, stretch = 0;
#pragma unroll
        for (int k = 0; k < PAIRS; ++k) {
            const float2 w = __bfloat1622float2(weight[lane + 32 * k]);
            x[k].x *= scale, x[k].y *= scale;
            biasSum[k].x += g[k].x, biasSum[k].y += g[k].y;
            weightSum[k].x += g[k].x * x[k].x, weightSum[k].y += g[k].y * x[k].y;
            g[k].x *= w.x, g[k].y *= w.y;
            drift += g[k].x + g[k].y, stretch += g[k].x * x[k].x + g[k].y * x[k].y;
        }
        drift = warpMean(drift), stretch = warpMean(stretch);
#pragma unroll
        for (int k = 0; k < PAIRS; ++k)
            inputGradient[first + 32 * k] = __floats2bfloat162_rn(
                scale * (g[k].x - drift - x[k].x * stretch), scale * (g[k].y - drift - x[k].y * stretch));
    }
#pragma unroll
    for (int k = 0; k < PAIRS; ++k) {
        const int column = 2 * (lane + 32 * k);
        atomicAdd(&weightGradient[column], weightSum[k].x),
            atomicAdd(&weightGradient[column + 1], weightSum[k].y);
        atomicAdd(&biasGradient[column], biasSum[k].x), atomicAdd(&biasGradient[column + 1], biasSum[k].y);
    }
}
