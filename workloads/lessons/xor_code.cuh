// Straight code as a generator would write it: 2,700 XORs in one chain, which mix in 300 words of shared memory.
// Each word is used three times, far apart. A volatile `Word` is loaded at each use; a plain one is loaded once.
constexpr int THREADS = 128, WORDS = 300, PASSES = 3;

// As assembly, so that the compiler cancels no terms.
__device__ __forceinline__ unsigned mix(unsigned a, unsigned b, unsigned c)
{
    asm("lop3.b32 %0, %0, %1, %2, 0x96;" : "+r"(a) : "r"(b), "r"(c));
    return a;
}

template <typename Word>
__device__ __forceinline__ void xor_code(const unsigned* __restrict__ in, unsigned* __restrict__ out)
{
    __shared__ unsigned window[4 * THREADS];
#pragma unroll
    for (int i = 0; i < 4; ++i) window[i * THREADS + threadIdx.x] = in[i * THREADS + threadIdx.x];
    __syncthreads();

    const Word* words = window + threadIdx.x;
    unsigned a = blockIdx.x, b = threadIdx.x, c = gridDim.x;
#pragma unroll
    for (int pass = 0; pass < PASSES; ++pass)
#pragma unroll
        for (int i = 0; i < WORDS; ++i) {
            a = mix(a, c, words[i]);
            b = mix(b, a, c);
            c = mix(c, b, a);
        }
    out[blockIdx.x * THREADS + threadIdx.x] = a + b + c;
}
