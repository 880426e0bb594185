// Computes a 14-species gas's fp64 viscosity, conductivity and diffusion coefficients by mixing rules over all pairs, in straight code.
// launch: --grid 6,24,8 --block 16,4,4 --arg f64:1.2 --arg buf:f64:294912:rand=400..2400 --arg buf:f64:4128768:rand=0.01..0.13 --arg buf:f64:4718592:zeros
// launch: --arg fits=struct:array:f64:924:rand=0.1..0.9
constexpr int SPECIES = 14;

struct Cubic {
    double c[4];
    __device__ double operator()(double x) const
    {
        return c[0] + x * (c[1] + 0.1 * x * (c[2] - 0.1 * x * c[3]));
    }
};
struct Fits { // of logarithms, over the logarithm of the temperature
    double weight[SPECIES], thermalDiffusion[SPECIES];
    Cubic viscosity[SPECIES], conductivity[SPECIES], diffusion[SPECIES][SPECIES];
};
__constant__ Fits fits;

__device__ __forceinline__ double wilkeViscosity(const double (&x)[SPECIES], double logT)
{
    double root[SPECIES], mixed = 0;
#pragma unroll
    for (int i = 0; i < SPECIES; ++i) root[i] = exp(0.5 * fits.viscosity[i](logT));
#pragma unroll
    for (int i = 0; i < SPECIES; ++i) {
        const double inverse = 1 / root[i], lightness = rsqrt(fits.weight[i]);
        double sum = 0;
#pragma unroll
        for (int j = 0; j < SPECIES; ++j) {
            const double term = 1 + root[j] * inverse * lightness * fits.weight[j];
            sum += x[j] * term * term;
        }
        mixed += x[i] * root[i] * root[i] / (0.25 * sum);
    }
    return mixed;
}

extern "C" __global__ void mixture_transport(double pressure, const double* __restrict__ temperature,
                                             const double* __restrict__ massFractions,
                                             double* __restrict__ out)
{
    const long long nx = gridDim.x * blockDim.x, ny = gridDim.y * blockDim.y,
                    count = nx * ny * gridDim.z * blockDim.z;
    const long long cell =
        ((blockIdx.z * blockDim.z + threadIdx.z) * ny + blockIdx.y * blockDim.y + threadIdx.y) * nx +
        blockIdx.x * blockDim.x + threadIdx.x;
    const double t = temperature[cell] / 1000, logT = log(t);
    double x[SPECIES], moles = 0;
#pragma unroll
    for (int i = 0; i < SPECIES; ++i) moles += x[i] = massFractions[i * count + cell] / fits.weight[i];
    double conductivity = 0;
#pragma unroll
    for (int i = 0; i < SPECIES; ++i) {
        x[i] /= moles;
        conductivity += x[i] * exp(0.25 * fits.conductivity[i](logT));
    }
    out[cell] = 1e-5 * wilkeViscosity(x, logT);
    out[count + cell] = 0.02 * pow(conductivity, 4.0);

    double resistance[SPECIES] = {};
#pragma unroll
    for (int i = 1; i < SPECIES; ++i)
#pragma unroll
        for (int j = 0; j < i; ++j) {
            const double inverse = exp(-fits.diffusion[i][j](logT));
            resistance[i] += x[j] * inverse, resistance[j] += x[i] * inverse;
        }
#pragma unroll
    for (int i = 0; i < SPECIES; ++i)
        out[(2 + i) * count + cell] = (1 - x[i] * fits.weight[i] * moles / (1 + moles)) *
                                      (1 + 0.01 * fits.thermalDiffusion[i] * logT) /
                                      (pressure * resistance[i]);
}
