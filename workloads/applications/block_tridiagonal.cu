// Solves an implicit flow solver's lines along x, one per thread and so uncoalesced, by the Thomas algorithm on 5x5 fp64 blocks.
// launch: --grid 2,96 --block 48 --arg i32:64 --arg f64:0.05 --arg buf:f64:2949120:rand=0.8..1.2 --arg buf:f64:2949120:rand=-1..1 --arg buf:f64:14745600:zeros --arg buf:f64:2949120:zeros
constexpr int N = 5;
constexpr double GAMMA = 1.4;

struct Block {
    double at[N][N];
};

// The Jacobian of the Euler flux in primitive variables, scaled, plus a multiple of the identity.
__device__ __forceinline__ Block jacobian(const double* q, double scale, double shift)
{
    Block b = {};
    for (int i = 0; i < N; ++i) b.at[i][i] = scale * q[1] + shift;
    b.at[0][1] = scale * q[0], b.at[1][4] = scale / q[0], b.at[4][1] = scale * GAMMA * q[4];
    b.at[4][2] = 0.1 * scale * q[2], b.at[4][3] = 0.1 * scale * q[3]; // viscous heating
    return b;
}

// Gauss-Jordan elimination, which needs no pivoting as the diagonal dominates.
__device__ __forceinline__ void divideBy(Block& d, Block& upper, double (&right)[N])
{
#pragma unroll
    for (int k = 0; k < N; ++k) {
        const double inverse = 1 / d.at[k][k];
        for (int j = 0; j < N; ++j) d.at[k][j] *= inverse, upper.at[k][j] *= inverse;
        right[k] *= inverse;
        for (int i = 0; i < N; ++i) {
            if (i == k) continue;
            const double factor = d.at[i][k];
            for (int j = 0; j < N; ++j)
                d.at[i][j] -= factor * d.at[k][j], upper.at[i][j] -= factor * upper.at[k][j];
            right[i] -= factor * right[k];
        }
    }
}

extern "C" __global__ void block_tridiagonal(int length, double courant, const double* __restrict__ state,
                                             const double* __restrict__ residual, Block* __restrict__ scratch,
                                             double* __restrict__ update)
{
    const size_t first = size_t((blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x) * length;
    Block upper = {};
    double carried[N] = {};
    for (int x = 0; x < length; ++x) {
        const size_t cell = first + x;
        const Block lower = jacobian(state + N * (x > 0 ? cell - 1 : cell), -courant, -0.1);
        Block diagonal = jacobian(state + N * cell, 0.1 * courant, 1.2);
        double right[N];
        for (int i = 0; i < N; ++i) {
            right[i] = residual[N * cell + i];
            for (int k = 0; k < N; ++k) {
                right[i] -= lower.at[i][k] * carried[k];
                for (int j = 0; j < N; ++j) diagonal.at[i][j] -= lower.at[i][k] * upper.at[k][j];
            }
        }
        upper = jacobian(state + N * (x + 1 < length ? cell + 1 : cell), courant, -0.1);
        divideBy(diagonal, upper, right);
        scratch[cell] = upper;
        for (int i = 0; i < N; ++i) update[N * cell + i] = carried[i] = right[i];
    }
    for (int x = length - 2; x >= 0; --x) {
        const size_t cell = first + x;
        double solved[N];
        for (int i = 0; i < N; ++i) {
            solved[i] = update[N * cell + i];
            for (int j = 0; j < N; ++j) solved[i] -= scratch[cell].at[i][j] * carried[j];
        }
        for (int i = 0; i < N; ++i) update[N * cell + i] = carried[i] = solved[i];
    }
}
