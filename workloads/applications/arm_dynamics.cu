// Rolls out a seven-joint robot arm's inverse dynamics by the Newton-Euler recursion, with its model in a 756-byte parameter.
// launch: --grid 256 --block 64 --arg struct:array:f32:189:rand=0.05..0.6 --arg i32:24 --arg f32:0.02 --arg buf:f32:229376:rand=-1.5..1.5 --arg buf:f32:2752512:rand=-2..2 --arg buf:f32:16384:zeros
constexpr int JOINTS = 7;

__device__ inline float3 operator+(float3 a, float3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ inline float3 operator*(float s, float3 a) { return {s * a.x, s * a.y, s * a.z}; }
__device__ inline float3 cross(float3 a, float3 b)
{
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

struct Matrix {
    float3 column[3];
    __device__ float3 operator*(float3 v) const
    {
        return v.x * column[0] + v.y * column[1] + v.z * column[2];
    }
    __device__ float3 transposed(float3 v) const
    {
        const auto along = [v](float3 c) { return c.x * v.x + c.y * v.y + c.z * v.z; };
        return {along(column[0]), along(column[1]), along(column[2])};
    }
};
struct Link {
    Matrix mounting, inertia;
    float3 origin, centre;
    float mass, friction, torqueLimit;
};
struct Arm {
    Link link[JOINTS];
};
struct Pose {
    float angle[JOINTS], speed[JOINTS];
};

__device__ inline float3 turn(float3 v, float c, float s)
{
    return {c * v.x - s * v.y, s * v.x + c * v.y, v.z};
}

extern "C" __global__ void arm_dynamics(Arm arm, int horizon, float dt, const Pose* starts,
                                        const float* controls, float* costs)
{
    const int id = blockIdx.x * blockDim.x + threadIdx.x;
    Pose pose = starts[id];
    float cost = 0;
    for (int step = 0; step < horizon; ++step) {
        const float* control = controls + (id * horizon + step) * JOINTS;
        float3 spin = {}, spinRate = {}, acceleration = {0, 0, 9.81f}, force[JOINTS], moment[JOINTS];
        float c[JOINTS], s[JOINTS];
#pragma unroll
        for (int j = 0; j < JOINTS; ++j) {
            const Link& link = arm.link[j];
            pose.speed[j] += dt * control[j], pose.angle[j] += dt * pose.speed[j];
            c[j] = cosf(pose.angle[j]), s[j] = sinf(pose.angle[j]);
            acceleration =
                acceleration + cross(spinRate, link.origin) + cross(spin, cross(spin, link.origin));
            acceleration = turn(link.mounting.transposed(acceleration), c[j], -s[j]);
            const float3 carried = turn(link.mounting.transposed(spin), c[j], -s[j]),
                         own = {0, 0, pose.speed[j]};
            spinRate = turn(link.mounting.transposed(spinRate), c[j], -s[j]) + cross(carried, own) +
                       float3{0, 0, control[j]};
            spin = carried + own;
            force[j] = link.mass *
                       (acceleration + cross(spinRate, link.centre) + cross(spin, cross(spin, link.centre)));
            moment[j] =
                link.inertia * spinRate + cross(spin, link.inertia * spin) + cross(link.centre, force[j]);
        }
        float3 childForce = {}, childMoment = {};
#pragma unroll
        for (int j = JOINTS - 1; j >= 0; --j) {
            const Link& link = arm.link[j];
            const float3 total = moment[j] + childMoment;
            const float torque = total.z + link.friction * tanhf(20 * pose.speed[j]);
            const float excess = fmaxf(fabsf(torque) - 40 * link.torqueLimit, 0);
            cost += dt * (torque * torque + 100 * excess * excess);
            childForce = link.mounting * turn(force[j] + childForce, c[j], s[j]);
            childMoment = link.mounting * turn(total, c[j], s[j]) + cross(link.origin, childForce);
        }
    }
    costs[id] = cost;
}
