// Computes the fp64 production rates of 18 species from 36 reactions with Troe fall-off and equilibrium constants, in straight code.
// launch: --grid 2048 --block 128 --arg buf:f64:262144:rand=700..2200 --arg buf:f64:4718592:rand=0.01..0.1 --arg buf:f64:4980736:zeros
// launch: --arg thermo=struct:array:f64:252:rand=0.1..1 --arg reactions=struct:array:f64:360:rand=0.2..0.9
constexpr int SPECIES = 18, REACTIONS = 36;

struct Reaction {
    double logFactor, exponent, activation, lowLogFactor, lowExponent, lowActivation, troe[4];
};
__constant__ double thermo[SPECIES][2][7]; // polynomials in T / 1000 K, below and above 1000 K
__constant__ Reaction reactions[REACTIONS];

struct Mixture {
    double t, logT, inverseT, total, concentration[SPECIES], gibbs[SPECIES];
};

__device__ __forceinline__ double enthalpy(const double* a, double t)
{
    return a[0] + t * (a[1] / 2 + t * (a[2] / 30 + t * (a[3] / 400 + t * a[4] / 5000))) + a[5] / t;
}

__device__ __forceinline__ double entropy(const double* a, double t, double logT)
{
    return a[0] * logT + t * (a[1] + t * (a[2] / 20 + t * (a[3] / 300 + t * a[4] / 4000))) + a[6];
}

__device__ __forceinline__ double troeBlend(const Reaction& r, const Mixture& m, double reduced)
{
    const double centre = log10((1 - r.troe[0]) * exp(-m.t / r.troe[1]) +
                                r.troe[0] * exp(-m.t / (4 * r.troe[2])) + exp(-6 * r.troe[3] * m.inverseT));
    const double shifted = log10(reduced) - 0.4 - 0.67 * centre;
    const double f = shifted / (0.75 - 1.27 * centre - 0.14 * shifted);
    return reduced / (1 + reduced) * pow(10.0, centre / (1 + f * f));
}

template <int R> __device__ __forceinline__ void react(const Mixture& m, double (&rate)[SPECIES])
{
    constexpr int a = R % SPECIES, b = (5 * R + 1 + R / SPECIES) % SPECIES, c = (7 * R + 3) % SPECIES,
                  d = (11 * R + 8 + R / 6) % SPECIES;
    const Reaction& r = reactions[R];
    double forward = exp(r.logFactor + r.exponent * m.logT - 8 * r.activation * m.inverseT);
    if (R % 6 == 0) {
        const double collider = m.total + 1.5 * m.concentration[0] + 11 * m.concentration[5];
        const double low = exp(r.lowLogFactor - r.lowExponent * m.logT - 8 * r.lowActivation * m.inverseT);
        forward *= troeBlend(r, m, low * collider / forward);
    } else if (R % 6 == 3) {
        forward *= m.total + 0.9 * m.concentration[2];
    }
    const double equilibrium = exp(m.gibbs[a] + m.gibbs[b] - m.gibbs[c] - m.gibbs[d]);
    const double progress = forward * m.concentration[a] * m.concentration[b] -
                            forward / equilibrium * m.concentration[c] * m.concentration[d];
    rate[a] -= progress, rate[b] -= progress, rate[c] += progress, rate[d] += progress;
    if constexpr (R + 1 < REACTIONS) react<R + 1>(m, rate);
}

extern "C" __global__ void falloff_kinetics(const double* __restrict__ temperature,
                                            const double* __restrict__ fractions,
                                            double* __restrict__ sources)
{
    const int count = gridDim.x * blockDim.x, cell = blockIdx.x * blockDim.x + threadIdx.x;
    Mixture m;
    m.t = temperature[cell] / 1000, m.logT = log(m.t), m.inverseT = 1 / m.t, m.total = 0;
    const int range = m.t > 1;
#pragma unroll
    for (int s = 0; s < SPECIES; ++s) {
        m.concentration[s] = 12.2 * m.inverseT * fractions[s * count + cell];
        m.total += m.concentration[s];
        m.gibbs[s] = enthalpy(thermo[s][range], m.t) - entropy(thermo[s][range], m.t, m.logT);
    }
    double rate[SPECIES] = {}, heat = 0;
    react<0>(m, rate);
#pragma unroll
    for (int s = 0; s < SPECIES; ++s) {
        sources[s * count + cell] = rate[s];
        heat -= rate[s] * enthalpy(thermo[s][range], m.t);
    }
    sources[SPECIES * count + cell] = 8314.46 * m.t * heat;
}
