// The same multiply-adds, dealt out in different ways.
__device__ __forceinline__ void iterate(float* points, int steps)
{
    float* point = points + blockIdx.x * blockDim.x + threadIdx.x;
    float x = *point;
#pragma unroll 1
    for (int step = 0; step < steps; ++step)
#pragma unroll
        for (int i = 0; i < 32; ++i) x = x * 0.999f + 0.25f;
    *point = x;
}

// One thread in eight has 64 times the work of the others: four lanes of each warp, or one warp of each block.

// launch: --kernel heavy_lanes --grid 4224 --block 256 --arg buf:f32:1081344:rand
extern "C" __global__ void heavy_lanes(float* points) { iterate(points, threadIdx.x % 8 == 0 ? 256 : 4); }

// launch: --kernel heavy_warps --grid 4224 --block 256 --arg buf:f32:1081344:rand
extern "C" __global__ void heavy_warps(float* points)
{
    iterate(points, threadIdx.x / 32 == blockIdx.x % 8 ? 256 : 4);
}

// One block has 32 times the work of the others, and is the last to start or the first.

// launch: --kernel heavy_last --grid 4224 --block 256 --arg buf:f32:1081344:rand
extern "C" __global__ void heavy_last(float* points)
{
    iterate(points, blockIdx.x == gridDim.x - 1 ? 2048 : 64);
}

// launch: --kernel heavy_first --grid 4224 --block 256 --arg buf:f32:1081344:rand
extern "C" __global__ void heavy_first(float* points) { iterate(points, blockIdx.x == 0 ? 2048 : 64); }
