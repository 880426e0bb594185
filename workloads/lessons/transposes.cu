// Three ways to transpose a matrix of 4,096 by 4,096 floats. Each block of 32 by 8 threads moves one tile.
constexpr int SIDE = 4096, TILE = 32, ROWS = 8;

// launch: --kernel transpose_direct --grid 128,128 --block 32,8 --arg buf:f32:16777216:rand --arg buf:f32:16777216:zeros
extern "C" __global__ void transpose_direct(const float* __restrict__ in, float* __restrict__ out)
{
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
#pragma unroll
    for (int i = 0; i < TILE; i += ROWS) out[x * SIDE + y + i] = in[(y + i) * SIDE + x];
}

template <int PITCH>
__device__ __forceinline__ void through_tile(const float* __restrict__ in, float* __restrict__ out)
{
    __shared__ float tile[TILE][PITCH];
    in += (blockIdx.y * TILE + threadIdx.y) * SIDE + blockIdx.x * TILE + threadIdx.x;
    out += (blockIdx.x * TILE + threadIdx.y) * SIDE + blockIdx.y * TILE + threadIdx.x;
#pragma unroll
    for (int i = 0; i < TILE; i += ROWS) tile[threadIdx.y + i][threadIdx.x] = in[i * SIDE];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < TILE; i += ROWS) out[i * SIDE] = tile[threadIdx.x][threadIdx.y + i];
}

// launch: --kernel transpose_tile --grid 128,128 --block 32,8 --arg buf:f32:16777216:rand --arg buf:f32:16777216:zeros
extern "C" __global__ void transpose_tile(const float* __restrict__ in, float* __restrict__ out)
{
    through_tile<TILE>(in, out);
}

// launch: --kernel transpose_padded --grid 128,128 --block 32,8 --arg buf:f32:16777216:rand --arg buf:f32:16777216:zeros
extern "C" __global__ void transpose_padded(const float* __restrict__ in, float* __restrict__ out)
{
    through_tile<TILE + 1>(in, out);
}
