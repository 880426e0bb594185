#ifndef VALUES
#define VALUES 40
#endif

__device__ inline float blend(float a, float b) { return fmaf(a, b, 1.0f); }
