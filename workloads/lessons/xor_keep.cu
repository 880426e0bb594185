// The generated XOR code of xor_code.cuh, with every word loaded once and kept.
// launch: --grid 8448 --block 128 --arg buf:u32:512:rand --arg buf:u32:1081344:zeros
#include "xor_code.cuh"

extern "C" __global__ void xor_keep(const unsigned* __restrict__ in, unsigned* __restrict__ out)
{
    xor_code<unsigned>(in, out);
}
