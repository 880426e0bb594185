// Focuses radar pulses on a terrain by back-projection, with sinf and cosf of phases so large that many take the slow path.
// launch: --grid 16x32 --block 16,16 --arg struct:i32:48,i32:2048,f32:7.5,f32:4000,f32:0.3,f32:17.5,f32:2.4 --arg buf:f32:144:rand=-2..2 --arg buf:f32:524288:rand=0..40 --arg buf:f16:196608:rand=-1..1 --arg buf:f32:1048576:zeros
#include <cuda_fp16.h>

constexpr int ROWS = 4, TAPS = 4;
constexpr float ALTITUDE = 3000, STANDOFF = 3400, PULSE_SPACING = 6;

struct Radar {
    int pulses, bins;
    float pixel, nearRange, binsPerMetre, wavenumber, beamPower;
};

__device__ inline float2 echoAt(const __half2* pulse, int bins, float bin)
{
    const int first = min(max(int(bin) - 1, 0), bins - TAPS);
    const float t = bin - floorf(bin);
    const float weight[TAPS] = {-t * (t - 1) * (t - 2) / 6, (t + 1) * (t - 1) * (t - 2) / 2,
                                -(t + 1) * t * (t - 2) / 2, (t + 1) * t * (t - 1) / 6};
    float2 sum = {};
    for (int k = 0; k < TAPS; ++k) {
        const float2 sample = __half22float2(pulse[first + k]);
        sum.x += weight[k] * sample.x, sum.y += weight[k] * sample.y;
    }
    return sum;
}

extern "C" __global__ void radar_focus(Radar radar, const float3* __restrict__ wobble,
                                       const float* __restrict__ terrain, const __half2* __restrict__ echoes,
                                       float2* __restrict__ image)
{
    const int width = gridDim.x * blockDim.x, column = blockIdx.x * blockDim.x + threadIdx.x;
    const int firstRow = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
    float height[ROWS];
    float2 sum[ROWS] = {};
    for (int r = 0; r < ROWS; ++r) height[r] = terrain[(firstRow + r) * width + column];

    for (int p = 0; p < radar.pulses; ++p) {
        const float3 error = wobble[p];
        const float dx =
            (column - width / 2) * radar.pixel - (p - radar.pulses / 2) * PULSE_SPACING - error.x;
#pragma unroll
        for (int r = 0; r < ROWS; ++r) {
            const float dy = STANDOFF + 0.2f * (firstRow + r) * radar.pixel - error.y,
                        dz = ALTITUDE + error.z - height[r];
            const float range = sqrtf(dx * dx + dy * dy + dz * dz), squint = atan2f(dx, dy);
            const float gain = powf(cosf(2 * squint), radar.beamPower);
            const float2 echo =
                echoAt(echoes + p * radar.bins, radar.bins, (range - radar.nearRange) * radar.binsPerMetre);
            const float phase = radar.wavenumber * range, c = gain * cosf(phase), s = gain * sinf(phase);
            sum[r].x += echo.x * c - echo.y * s;
            sum[r].y += echo.x * s + echo.y * c;
        }
    }
    for (int r = 0; r < ROWS; ++r) image[(firstRow + r) * width + column] = sum[r];
}
