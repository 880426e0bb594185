// Computes the fp64 viscous stress on each face of a finite-volume mesh from 104-byte cells, and adds it to both sides with atomics.
// launch: --grid 18750 --block 256 --arg i32:1600000 --arg buf:i32:4800000:rand=0..12 --arg buf:f64:33600000:rand=0.2..0.8 --arg buf:f64:20800000:rand=0.1..1 --arg buf:f64:4800000:zeros --arg buf:f64:1600000:zeros
constexpr int FACES_PER_OWNER = 3;
__constant__ int bands[FACES_PER_OWNER] = {1, 110, 12500}; // renumbering keeps neighbours near these offsets

struct Vector {
    double c[3];
};
struct Tensor {
    double c[3][3];
};
struct Cell {
    Vector velocity;
    Tensor gradient;
    double viscosity;
};
struct Face {
    Vector area, delta;
    double weight;
};

__device__ inline double dot(const Vector& a, const Vector& b)
{
    return a.c[0] * b.c[0] + a.c[1] * b.c[1] + a.c[2] * b.c[2];
}

__device__ inline Tensor interpolate(const Tensor& a, const Tensor& b, double weight)
{
    Tensor t;
    for (int i = 0; i < 3; ++i)
        for (int j = 0; j < 3; ++j) t.c[i][j] = weight * a.c[i][j] + (1 - weight) * b.c[i][j];
    return t;
}

extern "C" __global__ void viscous_faces(int cellCount, const int* __restrict__ links,
                                         const Face* __restrict__ faces, const Cell* __restrict__ cells,
                                         Vector* sources, double* diagonal)
{
    const int id = blockIdx.x * blockDim.x + threadIdx.x;
    const int owner = id / FACES_PER_OWNER, neighbour = owner + bands[id % FACES_PER_OWNER] + links[id];
    const Face face = faces[id];
    const Cell p = cells[owner];
    const double area = sqrt(dot(face.area, face.area));
    const double closeness =
        area / fmax(dot(face.area, face.delta) / area, 0.05 * sqrt(dot(face.delta, face.delta)));
    if (neighbour >= cellCount) { // a wall
        atomicAdd(&diagonal[owner], p.viscosity * closeness);
        return;
    }
    const Cell n = cells[neighbour];
    const Tensor g = interpolate(p.gradient, n.gradient, face.weight);
    const double viscosity = 1 / (face.weight / p.viscosity + (1 - face.weight) / n.viscosity);
    const double divergence = g.c[0][0] + g.c[1][1] + g.c[2][2];
    for (int i = 0; i < 3; ++i) {
        const double orthogonal = closeness * (n.velocity.c[i] - p.velocity.c[i]);
        double correction = 0, transposed = -2.0 / 3 * divergence * face.area.c[i];
        for (int j = 0; j < 3; ++j) {
            correction += (face.area.c[j] - closeness * face.delta.c[j]) * g.c[j][i];
            transposed += face.area.c[j] * g.c[i][j];
        }
        const double limiter = fmin(fabs(orthogonal) / (fabs(correction) + 1e-15), 1.0);
        const double force = viscosity * (limiter * correction + transposed);
        atomicAdd(&sources[owner].c[i], force);
        atomicAdd(&sources[neighbour].c[i], -force);
    }
    atomicAdd(&diagonal[owner], viscosity * closeness);
    atomicAdd(&diagonal[neighbour], viscosity * closeness);
}
