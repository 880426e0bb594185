// The kernel behind the good-seed inputs of the cubin, listing and ptx targets.
__constant__ int offsets[2] = {1, 2};
__device__ int total;

template <int N> __global__ void __launch_bounds__(64) seed(int n, int* data)
{
    __shared__ int tile[N];
    tile[threadIdx.x] = data[threadIdx.x] + offsets[n & 1];
    __syncthreads();
    if (threadIdx.x < n) atomicAdd(&total, tile[N - 1 - threadIdx.x]);
}

template __global__ void seed<64>(int, int*);
