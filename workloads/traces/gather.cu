// Sums 32 entries a thread of a 16 MiB table, through a stream of random indexes.
// launch: --grid 4096 --block 256 --arg i32:4 --arg buf:u32:33554432:rand=0..4194304 --arg buf:f32:4194304:rand --arg buf:f32:1048576:zeros
extern "C" __global__ void gather(int batches, const unsigned* __restrict__ indexes,
                                  const float* __restrict__ table, float* __restrict__ out)
{
    indexes += blockIdx.x * batches * 2048 + threadIdx.x;
    float sum = 0;
#pragma unroll 1
    for (int batch = 0; batch < batches; ++batch, indexes += 2048)
#pragma unroll
        for (int i = 0; i < 8; ++i) sum += table[indexes[i * 256]];
    out[blockIdx.x * 256 + threadIdx.x] = sum;
}
