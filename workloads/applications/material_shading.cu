// Shades the unsorted 44-byte hits of a wavefront renderer under six lights, switching over seven materials that call shared functions.
// launch: --grid 7200 --block 128 --arg i32:6 --arg struct:array:f32:48:rand=1.5..6 --arg buf:f32:10137600:rand=0.05..1 --arg buf:u16:921600:rand=0..280 --arg buf:f32:2520:rand=0.15..0.9 --arg buf:f32:2764800:zeros
constexpr float PI = 3.14159265f;
enum Kind { MATTE, ROUGH_MATTE, PLASTIC, METAL, CLOTH, MARBLE, THIN_FILM, KINDS };

struct Vec {
    float x, y, z;
    __device__ Vec operator+(Vec o) const { return {x + o.x, y + o.y, z + o.z}; }
    __device__ Vec operator-(Vec o) const { return {x - o.x, y - o.y, z - o.z}; }
    __device__ Vec operator*(Vec o) const { return {x * o.x, y * o.y, z * o.z}; }
    __device__ Vec operator*(float s) const { return {x * s, y * s, z * s}; }
};
__device__ float dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ Vec unit(Vec a) { return a * (1 / sqrtf(dot(a, a))); }
__device__ Vec grey(float level) { return {level, level, level}; }

struct Hit {
    Vec position, normal, toEye;
    float u, v;
};
struct Material {
    Vec colour, tint;
    float roughness, index, scale;
};
struct Lights {
    struct {
        Vec position, power;
    } light[8];
};

__device__ __noinline__ float microfacet(float roughness, float nh, float nl, float nv)
{
    const float a2 = roughness * roughness, d = nh * nh * (a2 - 1) + 1;
    return a2 / (PI * d * d * (nl + sqrtf(a2 + (1 - a2) * nl * nl)) * (nv + sqrtf(a2 + (1 - a2) * nv * nv)));
}

__device__ __noinline__ float fresnel(float cosine, float index)
{
    const float inside = sqrtf(1 - (1 - cosine * cosine) / (index * index));
    const float s = (cosine - index * inside) / (cosine + index * inside),
                p = (index * cosine - inside) / (index * cosine + inside);
    return 0.5f * (s * s + p * p);
}

__device__ __noinline__ float turbulence(Vec p, int octaves)
{
    float sum = 0;
    for (float size = 1; octaves-- > 0; size *= 0.5f, p = Vec{p.y, p.z, p.x} * 2.1f)
        sum += size * fabsf(sinf(p.x + 1.7f * cosf(p.y)) * cosf(p.z));
    return sum;
}

__device__ Vec reflectance(int kind, const Material& m, const Hit& hit, Vec toLight)
{
    const Vec half = unit(toLight + hit.toEye);
    const float nl = __saturatef(dot(hit.normal, toLight)), nv = __saturatef(dot(hit.normal, hit.toEye));
    const float nh = __saturatef(dot(hit.normal, half)), vh = __saturatef(dot(hit.toEye, half));
    switch (kind) {
    case ROUGH_MATTE: {
        const float in = acosf(nl), out = acosf(nv), s2 = m.roughness * m.roughness;
        return m.colour * ((1 - 0.5f * s2 / (s2 + 0.33f) +
                            0.45f * s2 / (s2 + 0.09f) * sinf(fmaxf(in, out)) * tanf(fminf(in, out))) /
                           PI);
    }
    case PLASTIC: {
        const float f = fresnel(vh, 1 + m.index);
        return m.colour * ((1 - f) / PI) + grey(f * microfacet(m.roughness, nh, nl, nv));
    }
    case METAL: {
        const float brushed = m.roughness * (0.8f + 0.2f * cosf(2 * atan2f(hit.v - 0.5f, hit.u - 0.5f)));
        return (m.colour + (grey(1) - m.colour) * powf(1 - vh, 5)) * microfacet(brushed, nh, nl, nv);
    }
    case CLOTH:
        return m.colour * (1 / PI) + m.tint * ((2 + 1 / m.roughness) * powf(1 - nh * nh, 0.5f / m.roughness) /
                                               (8 * PI * (nl + nv - nl * nv)));
    case MARBLE: {
        const float vein = 0.5f + 0.5f * sinf(20 * hit.u + 4 * turbulence(hit.position * (30 * m.scale), 4));
        return (m.colour * vein + m.tint * (1 - vein)) * (1 / PI) +
               grey(fresnel(vh, 1.5f) * microfacet(0.1f, nh, nl, nv));
    }
    case THIN_FILM: {
        const float path = 4 * PI * 900 * m.scale * sqrtf((1 + m.index) * (1 + m.index) - 1 + vh * vh);
        return Vec{1 - cosf(path / 650), 1 - cosf(path / 540), 1 - cosf(path / 450)} *
               (fresnel(vh, 1 + m.index) * microfacet(m.roughness, nh, nl, nv));
    }
    default: return m.colour * (1 / PI);
    }
}

extern "C" __global__ void material_shading(int lightCount, Lights lights, const Hit* hits,
                                            const unsigned short* materialIds, const Material* materials,
                                            Vec* radiance)
{
    const int id = blockIdx.x * blockDim.x + threadIdx.x, which = materialIds[id];
    Hit hit = hits[id];
    hit.normal = unit(hit.normal), hit.toEye = unit(hit.toEye);
    const Material material = materials[which];
    Vec sum = material.colour * 0.03f;
    for (int l = 0; l < lightCount; ++l) {
        const Vec offset = lights.light[l].position - hit.position, toLight = unit(offset);
        const float facing = dot(hit.normal, toLight);
        if (facing > 0)
            sum = sum + reflectance(which % KINDS, material, hit, toLight) * lights.light[l].power *
                            (facing / dot(offset, offset));
    }
    radiance[id] = sum;
}
