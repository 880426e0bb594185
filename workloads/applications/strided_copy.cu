// Adds a broadcast bias to a permuted fp16 tensor and stores it as bf16, finding each element by 64-bit divisions of its index.
// launch: --grid 18816 --block 256 --arg i64:19267584 --arg struct:i32:5,i64:96,i64:56,i64:56,i64:8,i64:8,i64:1,i64:25088,i64:1,i64:56,i64:3136,i64:2408448,i64:0,i64:1,i64:0,i64:0,i64:0,i64:96,i64:0 --arg f32:0.125 --arg buf:f16:19267584:rand=-4..4 --arg buf:f32:768:rand=-1..1 --arg buf:bf16:19267584:zeros
#include <cuda_bf16.h>
#include <cuda_fp16.h>

constexpr int MOST_DIMENSIONS = 6, PER_THREAD = 4;

struct Offsets {
    long long source, bias;
};

// The innermost dimension comes first. A stride of zero broadcasts.
struct Layout {
    int dimensions;
    long long extent[MOST_DIMENSIONS], sourceStride[MOST_DIMENSIONS], biasStride[MOST_DIMENSIONS];

    __device__ Offsets locate(long long index) const
    {
        Offsets at = {};
#pragma unroll
        for (int d = 0; d < MOST_DIMENSIONS; ++d) {
            if (d == dimensions) break;
            const long long coordinate = index % extent[d];
            index /= extent[d];
            at.source += coordinate * sourceStride[d];
            at.bias += coordinate * biasStride[d];
        }
        return at;
    }
};

template <class To, class From> __device__ To scaleAndShift(From value, float scale, float shift)
{
    return To(float(value) * scale + shift);
}

extern "C" __global__ void strided_copy(long long count, Layout layout, float scale, const __half* source,
                                        const float* bias, __nv_bfloat16* target)
{
    long long index = (long long)blockIdx.x * blockDim.x * PER_THREAD + threadIdx.x;
#pragma unroll
    for (int k = 0; k < PER_THREAD; ++k, index += blockDim.x) {
        if (index >= count) return;
        const Offsets at = layout.locate(index);
        target[index] = scaleAndShift<__nv_bfloat16>(source[at.source], scale, bias[at.bias]);
    }
}
