// Assigns rows of 54 features to the nearest of 40 constant centroids, and sums the clusters with heavily contended float atomics.
// launch: --grid 391 --block 256 --arg i32:100000 --arg i32:40 --arg buf:f32:5400000:rand=0..1 --arg buf:u8:100000:zeros --arg buf:f32:2160:zeros --arg buf:i32:40:zeros --arg buf:f64:1:zeros
// launch: --arg centroids=struct:array:f32:3456:rand=0.3..0.7
#include <cfloat>

constexpr int FEATURES = 54, MOST_CLUSTERS = 64;
__constant__ float centroids[MOST_CLUSTERS][FEATURES];

__device__ inline float squaredDistance(const float (&point)[FEATURES], int cluster)
{
    float sum = 0;
#pragma unroll
    for (int f = 0; f < FEATURES; ++f) {
        const float difference = point[f] - centroids[cluster][f];
        sum += difference * difference;
    }
    return sum;
}

__device__ inline float warpSum(float value)
{
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
    return value;
}

extern "C" __global__ void kmeans_step(int count, int clusters, const float* __restrict__ points,
                                       unsigned char* labels, float* shifts, int* members, double* inertia)
{
    const int id = blockIdx.x * blockDim.x + threadIdx.x;
    float least = 0;
    if (id < count) {
        float point[FEATURES];
#pragma unroll
        for (int f = 0; f < FEATURES; ++f) point[f] = points[id * FEATURES + f];

        int nearest = 0;
        least = FLT_MAX;
        for (int c = 0; c < clusters; ++c) {
            const float distance = squaredDistance(point, c);
            if (distance < least) least = distance, nearest = c;
        }
        labels[id] = nearest;

        // Offsets from the old centroid lose less to rounding than the features themselves.
#pragma unroll
        for (int f = 0; f < FEATURES; ++f)
            atomicAdd(&shifts[nearest * FEATURES + f], point[f] - centroids[nearest][f]);
        atomicAdd(&members[nearest], 1);
    }
    least = warpSum(least);
    if (threadIdx.x % 32 == 0) atomicAdd(inertia, double(least));
}
