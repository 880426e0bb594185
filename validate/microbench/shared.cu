// Shared memory. `a` and `b` choose the lanes' elements (see lane_element), and so the bank conflicts.
#include "common.cuh"

constexpr int STEPS = 16;

// Adding `trip & zero` keeps the compiler from moving an access out of the loop.
template <class T> __device__ T* element(Params p, unsigned trip)
{
    __shared__ uint4 words[512];
    return (T*)words + lane_element(p) + (trip & p.zero);
}

template <class T> __device__ void loads(Params p)
{
    unsigned all = 0;
    EACH_TRIP(p)
        UNROLLED(i, STEPS) all ^= fold(element<T>(p, trip)[i * 128 / sizeof(T)]);
    keep(p, all);
}

template <class T> __device__ void stores(Params p)
{
    EACH_TRIP(p)
        UNROLLED(i, STEPS) element<T>(p, trip)[i * 128 / sizeof(T)] = splat<T>(trip);
    keep(p, *element<unsigned>(p, threadIdx.x));
}

__device__ void atomics(Params p)
{
    EACH_TRIP(p)
        UNROLLED(i, STEPS) atomicAdd(element<unsigned>(p, trip) + i * 32, threadIdx.x);
    keep(p, *element<unsigned>(p, threadIdx.x));
}

// The compiler makes each of these a loop of compare-and-swap. Warps have words of their own, if `a` is 32.
__device__ void float_atomics(Params p)
{
    __shared__ float sums[1024];
    sums[threadIdx.x] = 0;
    __syncthreads();
    EACH_TRIP(p) atomicAdd(sums + threadIdx.x / 32 * p.a + threadIdx.x % 32, 1.0f);
    keep(p, fold(sums[threadIdx.x]));
}

__device__ void matrix_loads(Params p)
{
    unsigned all = 0;
    EACH_TRIP(p)
        UNROLLED(i, STEPS) {
            uint4 v;
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                         : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                         : "r"(unsigned(__cvta_generic_to_shared(element<uint4>(p, trip) + i * 8))));
            all ^= fold(v);
        }
    keep(p, all);
}

// Each lane's element holds its own address.
__device__ void chase(Params p)
{
    unsigned address = __cvta_generic_to_shared(element<unsigned>(p, 0));
    *element<unsigned>(p, 0) = address;
    __syncthreads();
    EACH_TRIP(p)
        UNROLLED(i, STEPS) asm volatile("ld.shared.u32 %0, [%0];" : "+r"(address) : : "memory");
    keep(p, address);
}

BENCHMARK(shared_load_32, loads<unsigned>)
BENCHMARK(shared_load_64, loads<uint2>)
BENCHMARK(shared_load_128, loads<uint4>)
BENCHMARK(shared_store_32, stores<unsigned>)
BENCHMARK(shared_store_64, stores<uint2>)
BENCHMARK(shared_store_128, stores<uint4>)
BENCHMARK(shared_atomic, atomics)
BENCHMARK(shared_float_atomic, float_atomics)
BENCHMARK(shared_matrix, matrix_loads)
BENCHMARK(shared_chase, chase)
