// Dequantises and inverts one 8x8 block of 16-bit JPEG coefficients per thread in fixed point, and stores its pixels as bytes.
// launch: --grid 5x270 --block 96 --arg i32:3840 --arg buf:i16:8294400:rand=-6..7 --arg buf:u8:129600:rand=0..4 --arg buf:u8:8294400:zeros
// launch: --arg steps=struct:array:u16:256:rand=2..24
__constant__ unsigned short steps[4][64]; // a table for each level of quality

// The place of a frequency in the zigzag order.
__host__ __device__ constexpr int zigzag(int row, int column)
{
    const int diagonal = row + column;
    if (diagonal < 8) return diagonal * (diagonal + 1) / 2 + (diagonal % 2 ? row : column);
    return 63 - (14 - diagonal) * (15 - diagonal) / 2 - (diagonal % 2 ? 7 - row : 7 - column);
}

template <int STRIDE, int SHIFT> __device__ __forceinline__ void inverseDct(int* v)
{
    constexpr int C1 = 2009, C2 = 1892, C3 = 1703, C4 = 1448, C5 = 1138, C6 = 784,
                  C7 = 400; // 2048 cos(k pi / 16)
    const int sum = C4 * (v[0] + v[4 * STRIDE]) + (1 << (SHIFT - 1)),
              difference = C4 * (v[0] - v[4 * STRIDE]) + (1 << (SHIFT - 1));
    const int wide = C2 * v[2 * STRIDE] + C6 * v[6 * STRIDE],
              narrow = C6 * v[2 * STRIDE] - C2 * v[6 * STRIDE];
    const int even[4] = {sum + wide, difference + narrow, difference - narrow, sum - wide};
    const int a = v[STRIDE], b = v[3 * STRIDE], c = v[5 * STRIDE], d = v[7 * STRIDE];
    const int odd[4] = {C1 * a + C3 * b + C5 * c + C7 * d, C3 * a - C7 * b - C1 * c - C5 * d,
                        C5 * a - C1 * b + C7 * c + C3 * d, C7 * a - C5 * b + C3 * c - C1 * d};
#pragma unroll
    for (int k = 0; k < 4; ++k) {
        v[k * STRIDE] = (even[k] + odd[k]) >> SHIFT;
        v[(7 - k) * STRIDE] = (even[k] - odd[k]) >> SHIFT;
    }
}

extern "C" __global__ void jpeg_blocks(int pitch, const short* __restrict__ coefficients,
                                       const unsigned char* __restrict__ qualities,
                                       unsigned char* __restrict__ plane)
{
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y, id = y * (pitch / 8) + x;
    const int quality = qualities[id];
    int v[64];
#pragma unroll
    for (int k = 0; k < 64; ++k) {
        const int place = zigzag(k / 8, k % 8);
        v[k] = coefficients[id * 64 + place] * steps[quality][place];
    }
#pragma unroll
    for (int column = 0; column < 8; ++column) inverseDct<8, 10>(v + column);
#pragma unroll
    for (int row = 0; row < 8; ++row) {
        inverseDct<1, 14>(v + 8 * row);
#pragma unroll
        for (int column = 0; column < 8; ++column)
            plane[(8 * y + row) * pitch + 8 * x + column] = min(max(v[8 * row + column] + 128, 0), 255);
    }
}
