// Refits each user's 40 factors in a recommender: a block gathers fp16 item factors, then runs Cholesky's method between barriers.
// launch: --grid 4000 --block 64 --arg f32:0.1 --arg buf:i32:4000:rand=20..129 --arg buf:i32:512000:rand=0..60000 --arg buf:u8:512000:rand=1..6 --arg buf:f16:2400000:rand=-0.5..0.5 --arg buf:f32:160000:zeros
#include <cuda_fp16.h>

constexpr int FACTORS = 40, PATCH = 5, PATCHES = FACTORS / PATCH, BATCH = 16, MOST_RATINGS = 128;

extern "C" __global__ void least_squares_als(float penalty, const int* __restrict__ counts,
                                             const int* __restrict__ items,
                                             const unsigned char* __restrict__ ratings,
                                             const __half* __restrict__ itemFactors,
                                             float* __restrict__ userFactors)
{
    __shared__ float batch[BATCH][FACTORS], gram[FACTORS][FACTORS + 1], right[FACTORS];
    const int t = threadIdx.x, count = counts[blockIdx.x], first = blockIdx.x * MOST_RATINGS;
    const int top = t / PATCHES * PATCH, left = t % PATCHES * PATCH;

    float patch[PATCH][PATCH] = {}, projection = 0;
    for (int start = 0; start < count; start += BATCH) {
        const int size = min(BATCH, count - start);
        for (int k = t; k < size * FACTORS; k += blockDim.x)
            batch[k / FACTORS][k % FACTORS] =
                __half2float(itemFactors[size_t(items[first + start + k / FACTORS]) * FACTORS + k % FACTORS]);
        __syncthreads();
        for (int r = 0; r < size; ++r) {
            for (int i = 0; i < PATCH; ++i)
                for (int j = 0; j < PATCH; ++j) patch[i][j] += batch[r][top + i] * batch[r][left + j];
            if (t < FACTORS) projection += ratings[first + start + r] * batch[r][t];
        }
        __syncthreads();
    }
    for (int i = 0; i < PATCH; ++i)
        for (int j = 0; j < PATCH; ++j)
            gram[top + i][left + j] = patch[i][j] + (top + i == left + j ? penalty * count : 0);
    if (t < FACTORS) right[t] = projection;
    __syncthreads();

    for (int k = 0; k < FACTORS; ++k) {
        if (t == k) {
            float pivot = gram[k][k];
            for (int j = 0; j < k; ++j) pivot -= gram[k][j] * gram[k][j];
            gram[k][k] = sqrtf(pivot);
            right[k] /= gram[k][k];
        }
        __syncthreads();
        if (t > k && t < FACTORS) {
            float entry = gram[t][k];
            for (int j = 0; j < k; ++j) entry -= gram[t][j] * gram[k][j];
            gram[t][k] = entry / gram[k][k];
            right[t] -= gram[t][k] * right[k];
        }
        __syncthreads();
    }
    for (int k = FACTORS - 1; k >= 0; --k) {
        if (t == k) right[k] /= gram[k][k];
        __syncthreads();
        if (t < k) right[t] -= gram[k][t] * right[k];
    }
    if (t < FACTORS) userFactors[blockIdx.x * FACTORS + t] = right[t];
}
