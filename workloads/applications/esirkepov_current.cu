// Deposits the charge-conserving currents of cell-sorted 28-byte particles with float atomics, in a shared tile and then on the grid.
// launch: --grid 12,12,16 --block 256 --arg i32:1024 --arg f32:0.45 --arg buf:f32:16515072:rand=0..1 --arg buf:f32:2116800:zeros
constexpr int CELLS_X = 8, CELLS_Y = 8, CELLS_Z = 4, SUPPORT = 5, MARGIN = SUPPORT - 1;
constexpr int TILE_X = CELLS_X + MARGIN, TILE_Y = CELLS_Y + MARGIN, TILE_Z = CELLS_Z + MARGIN;
constexpr int TILE = TILE_X * TILE_Y * TILE_Z;

struct Particle {
    float position[3], momentum[3], weight;
};

// The triangular-shaped cloud.
__device__ inline float shape(float distance)
{
    const float d = fabsf(distance);
    if (d < 0.5f) return 0.75f - d * d;
    return d < 1.5f ? 0.5f * (1.5f - d) * (1.5f - d) : 0.0f;
}

template <int A, int B, int C>
__device__ inline void depositAlong(float* current, const float (&before)[3][SUPPORT],
                                    const float (&change)[3][SUPPORT], float charge)
{
    constexpr int stride[3] = {1, TILE_X, TILE_X * TILE_Y};
#pragma unroll
    for (int c = 0; c < SUPPORT; ++c)
#pragma unroll
        for (int b = 0; b < SUPPORT; ++b) {
            const float across = before[B][b] * before[C][c] +
                                 0.5f * (change[B][b] * before[C][c] + before[B][b] * change[C][c]) +
                                 change[B][b] * change[C][c] * (1.0f / 3);
            if (across == 0) continue;
            float flux = 0;
#pragma unroll
            for (int a = 0; a < SUPPORT - 1; ++a) {
                flux -= charge * change[A][a] * across;
                atomicAdd(current + a * stride[A] + b * stride[B] + c * stride[C], flux);
            }
        }
}

extern "C" __global__ void esirkepov_current(int perTile, float step, const Particle* __restrict__ particles,
                                             float* grid)
{
    __shared__ float tile[3][TILE];
    for (int k = threadIdx.x; k < 3 * TILE; k += blockDim.x) tile[k / TILE][k % TILE] = 0;
    __syncthreads();
    const size_t first = size_t((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * perTile;
    for (int n = threadIdx.x; n < perTile; n += blockDim.x) {
        const Particle p = particles[first + n];
        const int cell = n * (CELLS_X * CELLS_Y * CELLS_Z) / perTile;
        const float u[3] = {p.momentum[0] - 0.5f, p.momentum[1] - 0.5f, p.momentum[2] - 0.5f};
        const float travel = step * rsqrtf(1 + u[0] * u[0] + u[1] * u[1] + u[2] * u[2]);
        float before[3][SUPPORT], change[3][SUPPORT];
        for (int d = 0; d < 3; ++d)
            for (int k = 0; k < SUPPORT; ++k) {
                const float distance = p.position[d] + 1.5f - k;
                before[d][k] = shape(distance);
                change[d][k] = shape(distance + travel * u[d]) - before[d][k];
            }
        const int corner =
            (cell / (CELLS_X * CELLS_Y) * TILE_Y + cell / CELLS_X % CELLS_Y) * TILE_X + cell % CELLS_X;
        depositAlong<0, 1, 2>(tile[0] + corner, before, change, p.weight);
        depositAlong<1, 2, 0>(tile[1] + corner, before, change, p.weight);
        depositAlong<2, 0, 1>(tile[2] + corner, before, change, p.weight);
    }
    __syncthreads();
    const int width = gridDim.x * CELLS_X + MARGIN, height = gridDim.y * CELLS_Y + MARGIN;
    for (int k = threadIdx.x; k < TILE; k += blockDim.x) {
        const int x = blockIdx.x * CELLS_X + k % TILE_X, y = blockIdx.y * CELLS_Y + k / TILE_X % TILE_Y,
                  z = blockIdx.z * CELLS_Z + k / (TILE_X * TILE_Y);
        for (int d = 0; d < 3; ++d) atomicAdd(&grid[3 * ((z * height + y) * width + x) + d], tile[d][k]);
    }
}
