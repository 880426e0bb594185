// One warp of each block copies tiles to shared memory while four others fold the last tile into 48 totals each.
// launch: --grid 1056 --block 160 --arg i32:160 --arg buf:f32:86507520:rand --arg buf:f32:6144:rand --arg buf:f32:135168:zeros
constexpr int TOTALS = 48;

extern "C" __global__ void specialised_warps(int tiles, const float4* __restrict__ in,
                                             const float* __restrict__ start, float* __restrict__ out)
{
    __shared__ float4 staged[2][128];
    const int thread = threadIdx.x;
    if (thread >= 128) {
        in += blockIdx.x * tiles * 128 + thread - 128;
#pragma unroll 1
        for (int tile = 0; tile < tiles; ++tile, in += 128) {
#pragma unroll
            for (int i = 0; i < 4; ++i) staged[tile % 2][i * 32 + thread - 128] = in[i * 32];
            asm volatile("bar.sync 0;" ::: "memory");
        }
        return;
    }
    float total[TOTALS];
#pragma unroll
    for (int i = 0; i < TOTALS; ++i) total[i] = start[i * 128 + thread];
#pragma unroll 1
    for (int tile = 0; tile < tiles; ++tile) {
        asm volatile("bar.sync 0;" ::: "memory");
        const float4 p = staged[tile % 2][thread], q = staged[tile % 2][127 - thread];
#pragma unroll
        for (int i = 0; i < TOTALS; ++i)
            total[i] = (((total[i] * p.x + q.x) * p.y + q.y) * p.z + q.z) * p.w + q.w;
    }
    float sum = total[0];
#pragma unroll
    for (int i = 1; i < TOTALS; ++i) sum += total[i];
    out[blockIdx.x * 128 + thread] = sum;
}
