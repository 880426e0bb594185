// Updates the fp64 stresses of 120-byte material points, switching over five laws of soil and metal that call shared functions.
// launch: --grid 3000 --block 128 --arg struct:array:f64:60:rand=0.6..1.4 --arg f64:0.001 --arg buf:u8:48000:rand=0..10 --arg buf:f64:3456000:rand=-1..1 --arg buf:f64:5760000:rand=0.05..1 --arg buf:f64:5760000:zeros
constexpr int POINTS_PER_ELEMENT = 8, MATERIALS = 10;
enum Law { ELASTIC, JOHNSON_COOK, DRUCKER_PRAGER, MOHR_COULOMB, CREEP, LAWS };

struct Material {
    double bulk, shear, strength, hardening, exponent, friction;
};
struct Library {
    Material material[MATERIALS];
};
struct Point {
    double stress[6], backStress[6], plasticStrain, temperature, damage;
};

__device__ __noinline__ double flowStress(Material m, double strain, double rate, double temperature)
{
    return (0.4 * m.strength + 0.3 * m.hardening * pow(strain, 0.3 * m.exponent)) *
           (1 + 0.02 * log(1 + rate)) * (1 - pow(0.5 * temperature, m.exponent));
}

__device__ __noinline__ double lodeAngle(double j2, double j3)
{
    return asin(fmin(fmax(-2.598076211353316 * j3 / (j2 * sqrt(j2)), -1.0), 1.0)) / 3;
}

// The equivalent stress that is left of a trial stress q under the pressure p.
__device__ __forceinline__ double relax(int law, const Material& m, const Point& point, const double (&s)[6],
                                        double p, double q, double dt)
{
    const double stiffness = 300 * m.shear;
    switch (law) {
    case JOHNSON_COOK: {
        double slip = 0;
        for (int pass = 0; pass < 12; ++pass) {
            const double excess = q - stiffness * slip -
                                  flowStress(m, point.plasticStrain + slip, slip / dt, point.temperature);
            if (excess < 1e-7) break;
            slip += excess / (stiffness + 20 * m.hardening);
        }
        return q - stiffness * slip;
    }
    case DRUCKER_PRAGER:
        return fmin(q, fmax(m.strength * exp(-point.damage) + tan(0.5 * m.friction) * p, 0.0));
    case MOHR_COULOMB: {
        const double j3 = s[0] * s[1] * s[2] + 2 * s[3] * s[4] * s[5] - s[0] * s[4] * s[4] -
                          s[1] * s[5] * s[5] - s[2] * s[3] * s[3];
        const double theta = lodeAngle(q * q / 3, j3), phi = 0.5 * m.friction;
        return fmin(q, fmax(p * sin(phi) + m.strength * cos(phi), 0.0) /
                           (cos(theta) / sqrt(3.0) - sin(theta) * sin(phi) / 3));
    }
    case CREEP: {
        const double fluidity = stiffness * dt * exp(-m.hardening / (1 + point.temperature));
        double left = q;
        for (int pass = 0; pass < 4; ++pass) {
            const double flow = fluidity * pow(left / m.strength, 3 * m.exponent);
            left -= (left + flow - q) / (1 + 3 * m.exponent * flow / left);
        }
        return left;
    }
    default: return q;
    }
}

extern "C" __global__ void soil_plasticity(Library library, double dt, const unsigned char* materialIds,
                                           const double* velocityGradients, const Point* before, Point* after)
{
    const int id = blockIdx.x * blockDim.x + threadIdx.x, which = materialIds[id / POINTS_PER_ELEMENT];
    const Material m = library.material[which];
    const double* l = velocityGradients + 9 * id;
    Point point = before[id];
    const double swelling = l[0] + l[4] + l[8],
                 mean = (point.stress[0] + point.stress[1] + point.stress[2]) / 3;
    const double rate[6] = {l[0] - swelling / 3, l[4] - swelling / 3, l[8] - swelling / 3,
                            (l[1] + l[3]) / 2,   (l[5] + l[7]) / 2,   (l[2] + l[6]) / 2};
    const double p = -mean - 100 * m.bulk * dt * swelling;
    double s[6], j2 = 0;
    for (int k = 0; k < 6; ++k) {
        s[k] =
            point.stress[k] - (k < 3 ? mean : 0) - 0.1 * point.backStress[k] + 200 * m.shear * dt * rate[k];
        j2 += (k < 3 ? 0.5 : 1) * s[k] * s[k];
    }
    const double q = sqrt(3 * j2), left = relax(which % LAWS, m, point, s, p, q, dt),
                 slip = (q - left) / (300 * m.shear);
    for (int k = 0; k < 6; ++k) {
        point.stress[k] = s[k] * (left / q) + 0.1 * point.backStress[k] - (k < 3 ? p : 0);
        point.backStress[k] += m.hardening * slip * s[k] / q;
    }
    point.plasticStrain += slip, point.temperature += 0.9 * left * slip;
    point.damage += slip / (0.1 + exp(1.5 * p / q));
    after[id] = point;
}
