// Looks up the macroscopic cross sections of neutrons by a binary search in each nuclide's energy grid, in 190 MB of tables.
// launch: --grid 1200 --block 256 --arg i32:11303 --arg buf:i64:4012565:iota --arg buf:f64:20062825:rand=0.1..20 --arg buf:i32:1152:rand=0..355 --arg buf:f64:1152:rand=0.001..0.05 --arg buf:u8:307200:zeros --arg buf:f64:307200:zeros
constexpr int MATERIALS = 12, MOST_NUCLIDES = 96, CHANNELS = 5;
__constant__ int nuclideCounts[MATERIALS] = {68, 5, 4, 4, 27, 21, 21, 21, 21, 21, 9, 9};
__constant__ float volumeShares[MATERIALS] = {0.14f, 0.05f, 0.28f, 0.13f, 0.15f, 0.06f,
                                              0.07f, 0.05f, 0.01f, 0.02f, 0.02f, 0.02f};

struct GridPoint {
    double channel[CHANNELS]; // total, elastic, absorption, fission, neutrons per fission
};

__device__ double nextUniform(unsigned long long& state)
{
    state = state * 6364136223846793005ull + 1442695040888963407ull;
    return (state >> 11) * 0x1p-53;
}

__device__ int pickMaterial(double roll)
{
    for (int m = 0; m < MATERIALS - 1; ++m)
        if ((roll -= volumeShares[m]) < 0) return m;
    return MATERIALS - 1;
}

__device__ long long lastNotAbove(const long long* keys, long long low, long long high, long long key)
{
    while (high - low > 1) {
        const long long middle = low + (high - low) / 2;
        if (keys[middle] > key)
            high = middle;
        else
            low = middle;
    }
    return low;
}

// A key is a fixed-point lethargy, offset so that the keys of all the nuclides form one ascending array.
extern "C" __global__ void neutron_lookup(int points, const long long* keys, const GridPoint* table,
                                          const int* nuclides, const double* densities,
                                          unsigned char* reactions, double* flights)
{
    const int id = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned long long state = (id + 1) * 0x9e3779b97f4a7c15ull;
    state ^= state >> 29;
    const double lethargy = nextUniform(state) * (points - 1);
    const int material = pickMaterial(nextUniform(state));
    double macroscopic[CHANNELS] = {};
    for (int n = 0; n < nuclideCounts[material]; ++n) {
        const long long first = (long long)nuclides[material * MOST_NUCLIDES + n] * points;
        const long long at = lastNotAbove(keys, first, first + points - 1, first + (long long)lethargy);
        const double share = (first + lethargy - keys[at]) / (keys[at + 1] - keys[at]);
        const GridPoint low = table[at], high = table[at + 1];
        for (int c = 0; c < CHANNELS; ++c)
            macroscopic[c] += densities[material * MOST_NUCLIDES + n] *
                              (low.channel[c] + share * (high.channel[c] - low.channel[c]));
    }
    int likeliest = 1;
    for (int c = 2; c < CHANNELS; ++c)
        if (macroscopic[c] > macroscopic[likeliest]) likeliest = c;
    reactions[id] = likeliest;
    flights[id] = -log(1 - nextUniform(state)) / macroscopic[0];
}
