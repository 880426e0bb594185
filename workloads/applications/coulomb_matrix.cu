// Builds the Coulomb matrix of pairs of p shells from fp64 Hermite integrals and a table of the Boys function, with contended atomics.
// launch: --grid 48,24 --block 16,8 --arg i32:3072 --arg buf:f64:15360:rand=0.3..3 --arg buf:f64:30720:rand=-1..1 --arg buf:f64:7680:zeros
constexpr int ORDER = 4, HERMITE = 10, TAYLOR = 5, ROWS = 301;
constexpr double STEP = 0.1, FAR = 30;

struct ShellPair {
    double centre[3], exponent, overlap;
};
struct BoysTable {
    double value[ROWS][ORDER + TAYLOR] = {};
    constexpr BoysTable()
    {
        constexpr int TOP = ORDER + TAYLOR - 1;
        double decay = 1;
        for (int row = 0; row < ROWS; ++row, decay *= 0.9048374180359595) {
            double term = 1.0 / (2 * TOP + 1), sum = 0;
            for (int k = 1; k < 70; ++k) sum += term, term *= 2 * row * STEP / (2 * (TOP + k) + 1);
            value[row][TOP] = decay * sum;
            for (int m = TOP; m > 0; --m)
                value[row][m - 1] = (2 * row * STEP * value[row][m] + decay) / (2 * m - 1);
        }
    }
};
__device__ const BoysTable boysTable;

__device__ __forceinline__ void boys(double t, double (&f)[ORDER + 1])
{
    if (t >= FAR) {
        f[0] = 0.886226925452758 / sqrt(t);
        for (int m = 1; m <= ORDER; ++m) f[m] = f[m - 1] * (m - 0.5) / t;
        return;
    }
    const int row = int(t / STEP + 0.5);
    const double decay = exp(-t);
    f[ORDER] = 0;
    for (int k = TAYLOR - 1; k >= 0; --k)
        f[ORDER] = boysTable.value[row][ORDER + k] + f[ORDER] * (row * STEP - t) * (1.0 / (k + 1));
    for (int m = ORDER; m > 0; --m) f[m - 1] = (2 * t * f[m] + decay) * (1.0 / (2 * m - 1));
}

template <int T, int U, int V, int M = 0>
__device__ __forceinline__ double hermite(const double (&d)[3], const double (&f)[ORDER + 1])
{
    if constexpr (T < 0 || U < 0 || V < 0)
        return 0;
    else if constexpr (T > 0)
        return d[0] * hermite<T - 1, U, V, M + 1>(d, f) + (T - 1) * hermite<T - 2, U, V, M + 1>(d, f);
    else if constexpr (U > 0)
        return d[1] * hermite<T, U - 1, V, M + 1>(d, f) + (U - 1) * hermite<T, U - 2, V, M + 1>(d, f);
    else if constexpr (V > 0)
        return d[2] * hermite<T, U, V - 1, M + 1>(d, f) + (V - 1) * hermite<T, U, V - 2, M + 1>(d, f);
    else
        return f[M];
}

constexpr int POWERS[HERMITE] = {0x000, 0x100, 0x010, 0x001, 0x200,
                                 0x020, 0x002, 0x110, 0x101, 0x011}; // of x, y and z

template <int K = 0>
__device__ __forceinline__ void contract(const double (&d)[3], const double (&f)[ORDER + 1],
                                         const double* density, double (&sum)[HERMITE])
{
    constexpr int bra = K % HERMITE, ket = K / HERMITE, powers = POWERS[bra] + POWERS[ket];
    sum[bra] += (ket >= 1 && ket <= 3 ? -1 : 1) * density[ket] *
                hermite<powers / 256, powers / 16 % 16, powers % 16>(d, f);
    if constexpr (K + 1 < HERMITE * HERMITE) contract<K + 1>(d, f, density, sum);
}

extern "C" __global__ void coulomb_matrix(int kets, const ShellPair* __restrict__ pairs,
                                          const double* __restrict__ densities, double* coulomb)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const ShellPair bra = pairs[i];
    double sum[HERMITE] = {};
    for (int j = blockIdx.y * blockDim.y + threadIdx.y; j < kets; j += gridDim.y * blockDim.y) {
        const ShellPair ket = pairs[j];
        if (bra.overlap * ket.overlap < 0.3) continue; // Schwarz screening
        const double product = bra.exponent * ket.exponent, total = bra.exponent + ket.exponent,
                     reduced = product / total;
        double d[3], f[ORDER + 1],
            scale = 34.98683665524972 * bra.overlap * ket.overlap / (product * sqrt(total));
        for (int k = 0; k < 3; ++k) d[k] = 2.5 * (bra.centre[k] - ket.centre[k]);
        boys(reduced * (d[0] * d[0] + d[1] * d[1] + d[2] * d[2]), f);
        for (int m = 0; m <= ORDER; ++m) f[m] *= scale, scale *= -2 * reduced;
        contract(d, f, densities + j * HERMITE, sum);
    }
    for (int k = 0; k < HERMITE; ++k) atomicAdd(&coulomb[i * HERMITE + k], sum[k]);
}
