// Sums Hertz-Mindlin contact forces on 52-byte grains from their neighbour lists, carrying each contact's 12-byte history forward.
// launch: --grid 7813 --block 128 --arg struct:i32:1000000,i32:100,f32:0.0001,array:f32:64:rand=0.2..0.8 --arg buf:f32:13000000:rand=0..1 --arg buf:u8:1000000:rand=0..4 --arg buf:u8:1000000:rand=6..13 --arg buf:u8:12000000:rand=0..27 --arg buf:f32:36000000:rand=-0.001..0.001 --arg buf:f32:36000000:zeros --arg buf:f32:13000000:zeros
constexpr int KINDS = 4, MOST_CONTACTS = 12;

__device__ inline float3 operator+(float3 a, float3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ inline float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ inline float3 operator*(float s, float3 a) { return {s * a.x, s * a.y, s * a.z}; }
__device__ inline float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ inline float3 cross(float3 a, float3 b)
{
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

struct Grain {
    float3 position, velocity, spin; // the position is within the grain's cell
    float size, density, temperature, wear;
    __device__ float radius() const { return 0.55f + 0.25f * size; }
    __device__ float mass() const { return 4.19f * (2 + density) * radius() * radius() * radius(); }
};
struct Surface {
    float stiffness, restitution, friction, rolling;
};
struct World {
    int count, side;
    float dt;
    Surface surface[KINDS][KINDS];
};

extern "C" __global__ void granular_contacts(World world, const Grain* __restrict__ grains,
                                             const unsigned char* __restrict__ kinds,
                                             const unsigned char* __restrict__ counts,
                                             const unsigned char* __restrict__ directions,
                                             const float3* __restrict__ oldShear,
                                             float3* __restrict__ newShear, Grain* __restrict__ moved)
{
    const int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= world.count) return;
    Grain own = grains[id];
    float3 force = {0, 0, -9.81f * own.mass()}, torque = {};
    float heat = 0, wear = 0;
    for (int k = 0; k < counts[id]; ++k) {
        const int slot = id * MOST_CONTACTS + k, code = directions[slot];
        const int dx = code % 3 - 1, dy = code / 3 % 3 - 1, dz = code / 9 - 1,
                  partner = id + (dz * world.side + dy) * world.side + dx;
        if (partner == id || partner < 0 || partner >= world.count) continue;
        const Grain other = grains[partner];
        const float3 apart = 0.3f * (own.position - other.position) - make_float3(dx, dy, dz);
        const float distance = sqrtf(dot(apart, apart)), overlap = own.radius() + other.radius() - distance;
        if (overlap <= 0) {
            newShear[slot] = {};
            continue;
        }
        const Surface surface = world.surface[kinds[id]][kinds[partner]];
        const float3 normal = (1 / distance) * apart;
        const float radius = own.radius() * other.radius() / (own.radius() + other.radius()),
                    mass = own.mass() * other.mass() / (own.mass() + other.mass());
        const float patch = sqrtf(radius * overlap), stiffness = 1e4f * surface.stiffness * patch,
                    loss = logf(surface.restitution);
        const float damping = -1.826f * loss * sqrtf(stiffness * mass / (loss * loss + 9.87f));
        const float3 relative = own.velocity - other.velocity -
                                cross(own.radius() * own.spin + other.radius() * other.spin, normal);
        const float3 sliding = relative - dot(relative, normal) * normal;
        const float push = fmaxf(stiffness * overlap - damping * dot(relative, normal), 0);
        float3 shear = oldShear[slot] + world.dt * sliding;
        shear = shear - dot(shear, normal) * normal;
        float3 drag = -0.8f * stiffness * shear - damping * sliding;
        const float size = sqrtf(dot(drag, drag));
        if (size > surface.friction * push) {
            drag = surface.friction * push / size * drag;
            shear = -1.25f / stiffness * drag;
            wear += push * sqrtf(dot(sliding, sliding));
        }
        newShear[slot] = shear;
        const float3 rolling = own.spin - other.spin;
        force = force + push * normal + drag;
        torque = torque - own.radius() * cross(normal, drag) -
                 0.1f * surface.rolling * push * radius * rsqrtf(dot(rolling, rolling) + 1e-12f) * rolling;
        heat += 2 * patch * (other.temperature - own.temperature);
    }
    own.velocity = own.velocity + world.dt / own.mass() * force;
    own.spin = own.spin + 2.5f * world.dt / (own.mass() * own.radius() * own.radius()) * torque;
    own.position = own.position + world.dt * own.velocity;
    own.temperature += world.dt * heat / own.mass(), own.wear += 1e-6f * world.dt * wear;
    moved[id] = own;
}
