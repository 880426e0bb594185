// Sums fp64 Lennard-Jones and real-space Ewald forces, energies and the virial over half neighbour lists, with atomics for the partners.
// launch: --grid 1000 --block 128 --arg struct:f64:0.32,f64:81,f64:332.06,array:f64:4:rand=0.5..1 --arg buf:f64:512000:rand=-0.4..0.4 --arg buf:u8:128000:rand=0..12 --arg buf:i32:128000:rand=36..57 --arg buf:i16:7168000:rand=-2..3 --arg buf:f64:576:rand=0.5..1.5 --arg buf:f64:384000:zeros --arg buf:f64:1024000:zeros
constexpr int TYPES = 12, SIDE = 40;
constexpr double SPACING = 2.4;

struct Settings {
    double splitting, cutoffSquared, coulomb, special[4];
};
struct alignas(16) Atom {
    double x, y, z, charge; // the position is relative to the atom's lattice site
};
struct PairCoefficients {
    double repulsion, attraction, offset, cutoffScale;
};

__device__ inline double3 position(const Atom& atom, int site)
{
    return {atom.x + SPACING * (site % SIDE), atom.y + SPACING * (site / SIDE % SIDE),
            atom.z + SPACING * (site / (SIDE * SIDE))};
}

extern "C" __global__ void pair_ewald(Settings settings, const Atom* __restrict__ atoms,
                                      const unsigned char* __restrict__ types, const int* __restrict__ counts,
                                      const short* __restrict__ neighbours,
                                      const PairCoefficients* __restrict__ coefficients, double* forces,
                                      double* tallies)
{
    const int total = gridDim.x * blockDim.x, i = blockIdx.x * blockDim.x + threadIdx.x;
    const Atom own = atoms[i];
    const double3 here = position(own, i);
    const PairCoefficients* row = coefficients + types[i] * TYPES;
    double fx = 0, fy = 0, fz = 0, dispersion = 0, electrostatic = 0, virial[6] = {};
    for (int n = 0; n < counts[i]; ++n) {
        const int rowOffset = n % 7 - 3, plane = 1 + n / 28;
        const int j = (i + neighbours[n * total + i] + SIDE * rowOffset + SIDE * SIDE * plane) % total;
        const Atom other = atoms[j];
        const double3 there = position(other, j);
        const double dx = here.x - there.x, dy = here.y - there.y, dz = here.z - there.z;
        const double r2 = dx * dx + dy * dy + dz * dz;
        if (r2 >= settings.cutoffSquared) continue;
        const double bonded = n < 4 ? settings.special[n] : 1.0;
        const double inverse2 = 1 / r2, r = sqrt(r2), screened = settings.splitting * r;
        const double prefactor = settings.coulomb * own.charge * other.charge / r, tail = erfc(screened);
        double force =
            prefactor * (tail + 1.12837916709551 * screened * exp(-screened * screened) - (1 - bonded));
        electrostatic += prefactor * (tail - (1 - bonded));
        const PairCoefficients pair = row[types[j]];
        if (r2 < 0.6 * settings.cutoffSquared * pair.cutoffScale) {
            const double inverse6 = inverse2 * inverse2 * inverse2;
            force += bonded * inverse6 * (12 * pair.repulsion * inverse6 - 6 * pair.attraction);
            dispersion +=
                bonded * (inverse6 * (pair.repulsion * inverse6 - pair.attraction) - 1e-5 * pair.offset);
        }
        force *= inverse2;
        fx += dx * force, fy += dy * force, fz += dz * force;
        atomicAdd(&forces[3 * j], -dx * force);
        atomicAdd(&forces[3 * j + 1], -dy * force);
        atomicAdd(&forces[3 * j + 2], -dz * force);
        virial[0] += dx * dx * force, virial[1] += dy * dy * force, virial[2] += dz * dz * force;
        virial[3] += dx * dy * force, virial[4] += dx * dz * force, virial[5] += dy * dz * force;
    }
    atomicAdd(&forces[3 * i], fx);
    atomicAdd(&forces[3 * i + 1], fy);
    atomicAdd(&forces[3 * i + 2], fz);
    tallies[i] = dispersion, tallies[total + i] = electrostatic;
    for (int k = 0; k < 6; ++k) tallies[(2 + k) * total + i] = virial[k];
}
