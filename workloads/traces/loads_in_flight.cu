// Sums squares into 12 totals with one block an SM, so that only the loads of one warp can overlap each other.
// launch: --grid 132 --block 128 --arg i32:128 --arg buf:f32:103809024:rand --arg buf:f32:202752:zeros
constexpr int TOTALS = 12, BATCH = 48;

extern "C" __global__ void loads_in_flight(int batches, const float* __restrict__ in, float* __restrict__ out)
{
    in += blockIdx.x * batches * BATCH * 128 + threadIdx.x;
    float total[TOTALS] = {};
#pragma unroll 1
    for (int batch = 0; batch < batches; ++batch, in += BATCH * 128)
#pragma unroll
        for (int i = 0; i < BATCH; ++i) total[i % TOTALS] += in[i * 128] * in[i * 128];
#pragma unroll
    for (int i = 0; i < TOTALS; ++i) out[(blockIdx.x * TOTALS + i) * 128 + threadIdx.x] = total[i];
}
