// kernel.sass is this, through nvcc -arch=sm_90 -cubin and cuobjdump -sass -res-usage.
// Its data decides its addresses and its loop's length, through a division and a square root.
__global__ void wander(int limit, float* values, const int* steps)
{
    int id = blockIdx.x * blockDim.x + threadIdx.x, step = steps[id];
    float sum = 0;
#pragma unroll 1
    for (int i = 0; i < 2 + (int)sqrtf(step) / 4; i++) sum += values[(id + step * i) % (limit * 64)];
    values[id] = sum;
}
