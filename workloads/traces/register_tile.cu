// Multiplies 4096 x 512 by 512 x 4096 matrices, stored as 8 x 128 panels; each thread keeps an 8 x 8 tile.
// launch: --grid 32,32 --block 256 --arg i32:64 --arg buf:f32:2097152:rand --arg buf:f32:2097152:rand --arg buf:f32:16777216:zeros
extern "C" __global__ void register_tile(int panels, const float4* __restrict__ a,
                                         const float4* __restrict__ b, float4* __restrict__ c)
{
    __shared__ float4 left[8][32], right[8][32];
    const int thread = threadIdx.x;
    a += blockIdx.y * panels * 256 + thread;
    b += blockIdx.x * panels * 256 + thread;
    float sum[8][8] = {};
#pragma unroll 1
    for (int panel = 0; panel < panels; ++panel) {
        const float4 p = a[panel * 256], q = b[panel * 256];
        __syncthreads();
        left[thread / 32][thread % 32] = p;
        right[thread / 32][thread % 32] = q;
        __syncthreads();
#pragma unroll
        for (int k = 0; k < 8; ++k) {
            const float4 x0 = left[k][thread / 16], x1 = left[k][thread / 16 + 16];
            const float4 y0 = right[k][thread % 16], y1 = right[k][thread % 16 + 16];
            const float x[8] = {x0.x, x0.y, x0.z, x0.w, x1.x, x1.y, x1.z, x1.w};
            const float y[8] = {y0.x, y0.y, y0.z, y0.w, y1.x, y1.y, y1.z, y1.w};
#pragma unroll
            for (int i = 0; i < 8; ++i)
#pragma unroll
                for (int j = 0; j < 8; ++j) sum[i][j] += x[i] * y[j];
        }
    }
    c += (blockIdx.y * gridDim.x + blockIdx.x) * 4096 + thread;
#pragma unroll
    for (int i = 0; i < 16; ++i) {
        const float* four = &sum[i / 2][i % 2 * 4];
        c[i * 256] = make_float4(four[0], four[1], four[2], four[3]);
    }
}
