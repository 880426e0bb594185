// Computes z = 2 x + y over arrays of 256 MiB, four floats a thread.
// launch: --grid 65536 --block 256 --arg buf:f32:67108864:rand --arg buf:f32:67108864:rand --arg buf:f32:67108864:zeros
extern "C" __global__ void streaming(const float4* __restrict__ x, const float4* __restrict__ y,
                                     float4* __restrict__ z)
{
    const int id = blockIdx.x * 256 + threadIdx.x;
    const float4 a = x[id], b = y[id];
    z[id] = make_float4(2 * a.x + b.x, 2 * a.y + b.y, 2 * a.z + b.z, 2 * a.w + b.w);
}
