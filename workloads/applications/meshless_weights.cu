// Finds each point's finite-difference weights from radial basis functions, by fp64 elimination with pivoting in a local 15x15 matrix.
// launch: --grid 320 --block 128 --arg i32:12 --arg i32:320 --arg buf:f64:81920:rand=-0.3..0.3 --arg buf:f64:491520:zeros
constexpr int MOST = 15, LINEAR = 3;
__constant__ int stencil[MOST - LINEAR][2] = {{0, 0},  {1, 0},  {-1, 0},  {0, 1}, {0, -1}, {1, 1},
                                              {-1, 1}, {1, -1}, {-1, -1}, {2, 0}, {0, 2},  {-2, 0}};

__device__ __noinline__ void factor(double a[][MOST], int* order, int n)
{
    for (int i = 0; i < n; ++i) order[i] = i;
    for (int k = 0; k < n; ++k) {
        int best = k;
        for (int i = k + 1; i < n; ++i)
            if (fabs(a[order[i]][k]) > fabs(a[order[best]][k])) best = i;
        const int pivot = order[best];
        order[best] = order[k], order[k] = pivot;
        for (int i = k + 1; i < n; ++i) {
            double* row = a[order[i]];
            row[k] /= a[pivot][k];
            for (int j = k + 1; j < n; ++j) row[j] -= row[k] * a[pivot][j];
        }
    }
}

__device__ void solve(const double a[][MOST], const int* order, int n, const double* right, double* x)
{
    for (int i = 0; i < n; ++i) {
        x[i] = right[order[i]];
        for (int j = 0; j < i; ++j) x[i] -= a[order[i]][j] * x[j];
    }
    for (int i = n - 1; i >= 0; --i) {
        for (int j = i + 1; j < n; ++j) x[i] -= a[order[i]][j] * x[j];
        x[i] /= a[order[i]][i];
    }
}

extern "C" __global__ void meshless_weights(int size, int width, const double2* jitter, double* weights)
{
    const int count = gridDim.x * blockDim.x, id = blockIdx.x * blockDim.x + threadIdx.x, n = size + LINEAR;
    double x[MOST], y[MOST], a[MOST][MOST], right[MOST], solution[MOST];
    int order[MOST];
    for (int i = 0; i < size; ++i) {
        const double2 shift = jitter[(id + stencil[i][0] + width * stencil[i][1] + count) % count];
        x[i] = stencil[i][0] + shift.x - jitter[id].x, y[i] = stencil[i][1] + shift.y - jitter[id].y;
    }
    for (int i = 0; i < size; ++i) {
        for (int j = 0; j < i; ++j) {
            const double r = hypot(x[i] - x[j], y[i] - y[j]);
            a[i][j] = a[j][i] = r * r * r;
        }
        a[i][i] = 0, a[i][size] = a[size][i] = 1;
        a[i][size + 1] = a[size + 1][i] = x[i], a[i][size + 2] = a[size + 2][i] = y[i];
        right[i] = 9 * hypot(x[i], y[i]); // the Laplacian of r^3
    }
    for (int i = size; i < n; ++i) {
        right[i] = 0;
        for (int j = size; j < n; ++j) a[i][j] = 0;
    }
    factor(a, order, n);
    solve(a, order, n, right, solution);
    for (int i = 0; i < size; ++i) weights[id * size + i] = solution[i];
}
