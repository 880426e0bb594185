// Evaluates a degree-48 gravity field at satellites by fp64 recurrences over spherical harmonics, from 39 KB of constant tables.
// launch: --grid 600 --block 96 --arg i32:48 --arg buf:f64:403200:rand=0.62..0.9 --arg buf:f64:230400:zeros
constexpr int DEGREE = 48, TERMS = (DEGREE + 1) * (DEGREE + 2) / 2, ORDERS_AT_ONCE = 4;

struct Term {
    double cosine, sine, up, back;
};
struct Field {
    Term terms[TERMS] = {};
    constexpr Field()
    {
        for (int n = 0, k = 0; n <= DEGREE; ++n)
            for (int m = 0; m <= n; ++m, ++k) {
                const double size = 1e-5 / ((n + 1) * (n + 1)); // Kaula's rule
                terms[k] = {size * (k * 37 % 19 - 9) / 9, size * (k * 53 % 23 - 11) / 11,
                            (2.0 * n + 1) / (n + m + 1), (n - m + 0.0) / (n + m + 1)};
            }
        terms[0].cosine = 1;
    }
};
__constant__ Field field;

struct Satellite {
    double position[3], velocity[3], epoch;
};

extern "C" __global__ void geopotential(int degree, const Satellite* __restrict__ satellites,
                                        double* __restrict__ out)
{
    const int id = blockIdx.x * blockDim.x + threadIdx.x;
    const Satellite s = satellites[id];
    const double r = norm3d(s.position[0], s.position[1], s.position[2]), ratio = 1 / r;
    const double sinLatitude = s.position[2] / r, cosLatitude = sqrt(1 - sinLatitude * sinLatitude);
    double sinLongitude, cosLongitude;
    sincos(atan2(s.position[1], s.position[0]) - 6.300388 * s.epoch, &sinLongitude, &cosLongitude);

    double potential = 0, radial = 0, north = 0, east = 0, cosine = 1, sine = 0, sectoral = ratio;
    for (int first = 0; first <= degree; first += ORDERS_AT_ONCE) {
        double p[ORDERS_AT_ONCE], previous[ORDERS_AT_ONCE] = {}, sums[ORDERS_AT_ONCE][6] = {};
        for (int k = 0; k < ORDERS_AT_ONCE; ++k) p[k] = sectoral, sectoral *= cosLatitude * ratio;
        for (int n = first; n <= degree; ++n) {
#pragma unroll
            for (int k = 0; k < ORDERS_AT_ONCE; ++k) {
                const int m = first + k;
                if (m > n) break;
                const Term& t = field.terms[n * (n + 1) / 2 + m];
                const double slope = (n - m) * ratio * previous[k] - n * sinLatitude * p[k];
                sums[k][0] += t.cosine * p[k], sums[k][1] += t.sine * p[k];
                sums[k][2] += (n + 1) * t.cosine * p[k], sums[k][3] += (n + 1) * t.sine * p[k];
                sums[k][4] += t.cosine * slope, sums[k][5] += t.sine * slope;
                const double next = ratio * (t.up * sinLatitude * p[k] - t.back * ratio * previous[k]);
                previous[k] = p[k], p[k] = next;
            }
        }
        for (int k = 0; k < ORDERS_AT_ONCE; ++k) {
            potential += sums[k][0] * cosine + sums[k][1] * sine;
            radial -= sums[k][2] * cosine + sums[k][3] * sine;
            north += sums[k][4] * cosine + sums[k][5] * sine;
            east += (first + k) * (sums[k][1] * cosine - sums[k][0] * sine);
            const double turned = cosine * cosLongitude - sine * sinLongitude;
            sine = sine * cosLongitude + cosine * sinLongitude, cosine = turned;
        }
    }
    out[4 * id] = potential, out[4 * id + 1] = radial / r;
    out[4 * id + 2] = north / (r * cosLatitude), out[4 * id + 3] = east / (r * cosLatitude);
}
