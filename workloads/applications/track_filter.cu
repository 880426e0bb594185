// Fits particle tracks through twelve detector layers with a Kalman filter, gathering 20-byte hits and writing 124-byte states.
// launch: --grid 120 --block 128 --arg i32:12 --arg struct:f32:0.6,array:f32:16:rand=0.03..0.08,array:f32:16:rand=0.005..0.02 --arg buf:f32:76800:rand=0.05..0.5 --arg buf:i16:184320:rand=-4..60 --arg buf:f32:925440:rand=0.01..0.1 --arg buf:f32:476160:zeros
constexpr int N = 5, MOST_LAYERS = 16, SEARCH_WINDOW = 64;

struct Detector {
    float field, gap[MOST_LAYERS], thickness[MOST_LAYERS];
};
struct Seed {
    float parameter[N];
}; // x, y, their slopes, and charge over momentum
struct Hit {
    float x, y, errorX, errorY, stereo;
};
struct Track {
    float parameter[N], covariance[N][N], chiSquared;
};

__device__ __forceinline__ void propagate(Track& track, float dz, float field, float thickness)
{
    float* p = track.parameter;
    const float path2 = 1 + p[2] * p[2] + p[3] * p[3], path = sqrtf(path2);
    const float bendX = -field * path * (1 + p[2] * p[2]) * dz, bendY = -field * path * p[2] * p[3] * dz;
    const float f[N][N] = {{1, 0, dz, 0, 0.5f * dz * bendX},
                           {0, 1, 0, dz, 0.5f * dz * bendY},
                           {0, 0, 1 - 2 * field * path * p[2] * p[4] * dz, 0, bendX},
                           {0, 0, -field * path * p[3] * p[4] * dz, 1, bendY},
                           {0, 0, 0, 0, 1}};
    p[0] += dz * (p[2] + 0.5f * bendX * p[4]), p[1] += dz * (p[3] + 0.5f * bendY * p[4]);
    p[2] += bendX * p[4], p[3] += bendY * p[4];

    float product[N][N] = {};
    for (int i = 0; i < N; ++i)
        for (int j = 0; j < N; ++j)
            for (int k = 0; k < N; ++k) product[i][j] += f[i][k] * track.covariance[k][j];
    for (int i = 0; i < N; ++i)
        for (int j = 0; j < N; ++j) {
            track.covariance[i][j] = 0;
            for (int k = 0; k < N; ++k) track.covariance[i][j] += product[i][k] * f[j][k];
        }
    const float angle = 0.0136f * p[4] * (1 + 0.038f * logf(thickness * path)),
                scattering = angle * angle * thickness * path * path2;
    track.covariance[2][2] += scattering * (1 + p[2] * p[2]),
        track.covariance[3][3] += scattering * (1 + p[3] * p[3]);
}

// Adds one measurement along the direction (c, s), unless it is an outlier.
__device__ __forceinline__ void filter(Track& track, float c, float s, float measured, float error)
{
    float column[N];
    for (int i = 0; i < N; ++i) column[i] = c * track.covariance[i][0] + s * track.covariance[i][1];
    const float residual = measured - c * track.parameter[0] - s * track.parameter[1];
    const float weight = 1 / (c * column[0] + s * column[1] + error * error);
    if (residual * residual * weight > 25) return;
    track.chiSquared += residual * residual * weight;
    for (int i = 0; i < N; ++i) {
        track.parameter[i] += column[i] * weight * residual;
        for (int j = 0; j < N; ++j) track.covariance[i][j] -= column[i] * column[j] * weight;
    }
}

extern "C" __global__ void track_filter(int layers, Detector detector, const Seed* seeds,
                                        const short* candidates, const Hit* hits, Track* tracks)
{
    const int count = gridDim.x * blockDim.x, id = blockIdx.x * blockDim.x + threadIdx.x;
    Track track = {};
    for (int i = 0; i < N; ++i) track.parameter[i] = seeds[id].parameter[i], track.covariance[i][i] = 0.1f;
    for (int layer = 0; layer < layers; ++layer) {
        propagate(track, detector.gap[layer], detector.field, detector.thickness[layer]);
        const int candidate = candidates[id * layers + layer];
        if (candidate < 0) continue; // a hole
        const Hit hit = hits[layer * (count + SEARCH_WINDOW) + id + candidate];
        float s, c;
        sincosf(hit.stereo, &s, &c);
        filter(track, c, s, hit.x, hit.errorX);
        filter(track, -s, c, hit.y, hit.errorY);
    }
    tracks[id] = track;
}
