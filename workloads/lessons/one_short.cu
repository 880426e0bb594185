// Iterates a polynomial whose coefficients each thread keeps: it needs 33 registers, one too many for full occupancy.
// launch: --grid 6336 --block 256 --arg i32:128 --arg buf:f32:8192:rand --arg buf:f32:1622016:rand
constexpr int TERMS = 26;

extern "C" __global__ void one_short(int steps, const float* __restrict__ terms, float* __restrict__ points)
{
    float term[TERMS];
#pragma unroll
    for (int i = 0; i < TERMS; ++i) term[i] = terms[i * 256 + threadIdx.x];
    float* point = points + blockIdx.x * 256 + threadIdx.x;
    float x = *point;
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
        float sum = term[0];
#pragma unroll
        for (int i = 1; i < TERMS; ++i) sum = sum * x + term[i];
        x = sum * 0.01f;
    }
    *point = x;
}
