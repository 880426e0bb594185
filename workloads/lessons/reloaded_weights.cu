// The kernel of ../traces/shared_weights.cu, with each weight loaded from shared memory again at every use.
// launch: --grid 2112 --block 256 --arg i32:200 --arg buf:f32:512:rand --arg buf:f32:4325376:rand
extern "C" __global__ void reloaded_weights(int steps, const float* __restrict__ weights,
                                            float* __restrict__ states)
{
    __shared__ float staged[512];
    staged[threadIdx.x] = weights[threadIdx.x];
    staged[threadIdx.x + 256] = weights[threadIdx.x + 256];
    __syncthreads();

    // Volatile stands for whatever makes a compiler load again, such as a store that might alias.
    const volatile float* weight = staged + threadIdx.x / 32;
    float state[8];
    states += blockIdx.x * 2048 + threadIdx.x;
#pragma unroll
    for (int i = 0; i < 8; ++i) state[i] = states[i * 256];
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
        float sum[8];
#pragma unroll
        for (int i = 0; i < 8; ++i) {
            sum[i] = weight[i * 64] * state[0];
#pragma unroll
            for (int j = 1; j < 8; ++j) sum[i] += weight[i * 64 + j * 8] * state[j];
        }
#pragma unroll
        for (int i = 0; i < 8; ++i) state[i] = __saturatef(sum[i]);
    }
#pragma unroll
    for (int i = 0; i < 8; ++i) states[i * 256] = state[i];
}
