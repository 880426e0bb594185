// C = A * B^T for square fp16 matrices on tensor cores, in the 30 configs that an autotuner might try.
// gemm_M_N_K_W has W warps, which compute an M by N tile in steps of K, in 2 (M + N) (K + 8) bytes of shared memory.
#include <mma.h>

using namespace nvcuda;

template <int ROWS, int K, int THREADS> __device__ void stage(half* tile, const half* source, int n)
{
#pragma unroll
    for (int first = 0; first < ROWS * K / 8; first += THREADS) {
        const int piece = first + threadIdx.x, row = piece / (K / 8), column = piece % (K / 8) * 8;
        if (row < ROWS) *(uint4*)&tile[row * (K + 8) + column] = *(const uint4*)&source[row * n + column];
    }
}

template <int M, int N, int K, int WARPS> __device__ void gemm(int n, const half* a, const half* b, float* c)
{
    constexpr int PITCH = K + 8, DOWN = M / (WARPS / 2) / 16, ACROSS = N / 2 / 16;
    extern __shared__ __align__(32) half tiles[];
    const int row = threadIdx.x / 64 * DOWN * 16, column = threadIdx.x / 32 % 2 * ACROSS * 16;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[DOWN * ACROSS];
    for (auto& sum : sums) wmma::fill_fragment(sum, 0);
    for (int done = 0; done < n; done += K) {
        stage<M, K, WARPS * 32>(tiles, a + blockIdx.y * M * n + done, n);
        stage<N, K, WARPS * 32>(tiles + M * PITCH, b + blockIdx.x * N * n + done, n);
        __syncthreads();
#pragma unroll
        for (int k = 0; k < K; k += 16) {
            wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left[DOWN];
            wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> right;
#pragma unroll
            for (int i = 0; i < DOWN; i++)
                wmma::load_matrix_sync(left[i], tiles + (row + 16 * i) * PITCH + k, PITCH);
#pragma unroll
            for (int j = 0; j < ACROSS; j++) {
                wmma::load_matrix_sync(right, tiles + (M + column + 16 * j) * PITCH + k, PITCH);
#pragma unroll
                for (int i = 0; i < DOWN; i++)
                    wmma::mma_sync(sums[i * ACROSS + j], left[i], right, sums[i * ACROSS + j]);
            }
        }
        __syncthreads();
    }
    c += (blockIdx.y * M + row) * n + blockIdx.x * N + column;
#pragma unroll
    for (int i = 0; i < DOWN * ACROSS; i++)
        wmma::store_matrix_sync(c + i / ACROSS * 16 * n + i % ACROSS * 16, sums[i], n, wmma::mem_row_major);
}

#define CONFIG(M, N, K, W)                                                                                   \
    extern "C" __global__ void gemm_##M##_##N##_##K##_##W(int n, const half* a, const half* b, float* c)     \
    {                                                                                                        \
        gemm<M, N, K, W>(n, a, b, c);                                                                        \
    }
#define DEPTHS(M, N, W) CONFIG(M, N, 16, W) CONFIG(M, N, 32, W) CONFIG(M, N, 64, W)
#define TILE(M, N) DEPTHS(M, N, 4) DEPTHS(M, N, 8)

TILE(64, 64) TILE(64, 128) TILE(128, 64) TILE(128, 128) TILE(64, 256)
