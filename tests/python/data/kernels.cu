// Kernels whose instruction counts show what they were passed.
struct Walk {
    char unused;
    int steps;
    double gain;
};

struct Table {
    const int* steps;
    int row;
};

__constant__ int schedule[4];

__device__ void spin(int steps, float* out)
{
    float sum = out[0];
#pragma unroll 1
    for (int i = 0; i < steps; ++i) sum = sum * sum + 1;
    out[0] = sum;
}

extern "C" __global__ void by_number(long long steps, float times, float* out) { spin(steps * times, out); }

extern "C" __global__ void by_element(const int* steps, int index, float* out) { spin(steps[index], out); }

extern "C" __global__ void by_distance(const char* from, const char* to, float* out)
{
    spin(min(labs(to - from), 1000L), out);
}

extern "C" __global__ void by_record(Walk walk, float* out) { spin(walk.steps * walk.gain, out); }

extern "C" __global__ void by_table(Table table, float* out) { spin(table.steps[table.row], out); }

extern "C" __global__ void by_variable(float* out) { spin(schedule[2], out); }
