// Applies a 3x3 convolution layer with ReLU to 32 input channels, each thread computing 4 pixels of 16 output channels.
// launch: --grid 4,64,6 --block 32,8 --smem 0 --arg buf:f32:27648:rand --arg buf:f32:8487168:rand --arg buf:f32:25165824:zeros
constexpr int INPUTS = 32, OUTPUTS = 16, PIXELS = 4, WEIGHTS = INPUTS * 9 * OUTPUTS;

// Output planes are PIXELS * blockDim.x * gridDim.x wide; input planes are 4 wider and 2 higher.
extern "C" __global__ void conv_layer(const float* __restrict__ filters, const float* __restrict__ input,
                                      float4* __restrict__ output)
{
    __shared__ __align__(16) float weight[WEIGHTS];
    for (int i = threadIdx.y * blockDim.x + threadIdx.x; i < WEIGHTS; i += blockDim.x * blockDim.y)
        weight[i] = filters[blockIdx.z * WEIGHTS + i] - 0.5f;
    __syncthreads();

    const int width = PIXELS * blockDim.x * gridDim.x, height = blockDim.y * gridDim.y;
    const int x = PIXELS * (blockIdx.x * blockDim.x + threadIdx.x), y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum[OUTPUTS][PIXELS] = {};
#pragma unroll 1
    for (int channel = 0; channel < INPUTS; ++channel)
#pragma unroll
        for (int dy = 0; dy < 3; ++dy) {
            const float* row = input + (channel * (height + 2) + y + dy) * (width + 4) + x;
            const float4 left = *(const float4*)row;
            const float2 right = *(const float2*)(row + 4);
            const float pixel[PIXELS + 2] = {left.x, left.y, left.z, left.w, right.x, right.y};
#pragma unroll
            for (int dx = 0; dx < 3; ++dx)
#pragma unroll
                for (int o = 0; o < OUTPUTS; ++o)
#pragma unroll
                    for (int p = 0; p < PIXELS; ++p)
                        sum[o][p] += weight[(channel * 9 + dy * 3 + dx) * OUTPUTS + o] * pixel[p + dx];
        }

#pragma unroll
    for (int o = 0; o < OUTPUTS; ++o)
        output[(((blockIdx.z * OUTPUTS + o) * height + y) * width + x) / PIXELS] = {
            fmaxf(sum[o][0], 0), fmaxf(sum[o][1], 0), fmaxf(sum[o][2], 0), fmaxf(sum[o][3], 0)};
}
