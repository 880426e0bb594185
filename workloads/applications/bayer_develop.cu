// Develops a 12-bit Bayer frame into packed 8-bit RGB: gradient-corrected demosaicing, a colour matrix and a tone table.
// launch: --grid 60x135 --block 32,8 --arg i32:1920 --arg i32:1080 --arg struct:array:f32:9:rand=0.1..0.5,i32:64 --arg buf:u16:2073600:rand=900..1400 --arg buf:u8:4096 --arg buf:u8:6220800:zeros
constexpr int LEVELS = 4096;

struct Profile {
    float matrix[3][3];
    int black;
};

struct Frame {
    const unsigned short* pixels;
    int width, height;

    __device__ static int mirror(int at, int size)
    {
        return at < 0 ? -at : at >= size ? 2 * size - 2 - at : at;
    }
    __device__ int operator()(int x, int y) const
    {
        return pixels[mirror(y, height) * width + mirror(x, width)];
    }
};

extern "C" __global__ void bayer_develop(int width, int height, Profile profile, const unsigned short* raw,
                                         const unsigned char* tone, uchar3* picture)
{
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    const Frame at = {raw, width, height};
    const int centre = at(x, y);
    const int across = at(x - 1, y) + at(x + 1, y), down = at(x, y - 1) + at(x, y + 1);
    const int farAcross = at(x - 2, y) + at(x + 2, y), farDown = at(x, y - 2) + at(x, y + 2);
    const int corners = at(x - 1, y - 1) + at(x + 1, y - 1) + at(x - 1, y + 1) + at(x + 1, y + 1);

    int red, green, blue;
    if ((x ^ y) & 1) {
        const int inRow = (10 * centre + 8 * across - 2 * corners - 2 * farAcross + farDown) / 16;
        const int inColumn = (10 * centre + 8 * down - 2 * corners - 2 * farDown + farAcross) / 16;
        green = centre;
        red = y & 1 ? inColumn : inRow, blue = y & 1 ? inRow : inColumn;
    } else {
        const int opposite = (12 * centre + 4 * corners - 3 * (farAcross + farDown)) / 16;
        green = (4 * centre + 2 * (across + down) - farAcross - farDown) / 8;
        red = y & 1 ? opposite : centre, blue = y & 1 ? centre : opposite;
    }

    const float dx = (x - 0.5f * width) / width, dy = (y - 0.5f * height) / width;
    const float vignette = 1 + 0.8f * (dx * dx + dy * dy);
    unsigned char out[3];
    for (int c = 0; c < 3; ++c) {
        const float* row = profile.matrix[c];
        const float linear = row[0] * (red - profile.black) + row[1] * (green - profile.black) +
                             row[2] * (blue - profile.black);
        out[c] = tone[min(max(__float2int_rn(vignette * linear), 0), LEVELS - 1)];
    }
    picture[y * width + x] = make_uchar3(out[0], out[1], out[2]);
}
