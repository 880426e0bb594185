/* Has the driver make tensor maps, textures and surfaces. */
#include <cuda.h>
#include <cudaTypedefs.h>

#include "validate/probe/runtime.h"

enum { FIRST_CUDA_WITH_TENSOR_MAPS = 12000 };

/* A copy does not care for the sign, and the driver has none for narrow integers. */
static const CUtensorMapDataType MAP_TYPES[ELEMENT_TYPE_COUNT] = {
    [ELEMENT_I8] = CU_TENSOR_MAP_DATA_TYPE_UINT8,    [ELEMENT_U8] = CU_TENSOR_MAP_DATA_TYPE_UINT8,
    [ELEMENT_I16] = CU_TENSOR_MAP_DATA_TYPE_UINT16,  [ELEMENT_U16] = CU_TENSOR_MAP_DATA_TYPE_UINT16,
    [ELEMENT_I32] = CU_TENSOR_MAP_DATA_TYPE_INT32,   [ELEMENT_U32] = CU_TENSOR_MAP_DATA_TYPE_UINT32,
    [ELEMENT_I64] = CU_TENSOR_MAP_DATA_TYPE_INT64,   [ELEMENT_U64] = CU_TENSOR_MAP_DATA_TYPE_UINT64,
    [ELEMENT_F16] = CU_TENSOR_MAP_DATA_TYPE_FLOAT16, [ELEMENT_BF16] = CU_TENSOR_MAP_DATA_TYPE_BFLOAT16,
    [ELEMENT_F32] = CU_TENSOR_MAP_DATA_TYPE_FLOAT32, [ELEMENT_F64] = CU_TENSOR_MAP_DATA_TYPE_FLOAT64,
};

static CUtensorMapSwizzle swizzle_of(const TensorMap *map)
{
    switch (map->swizzle_bytes) {
    case 32: return CU_TENSOR_MAP_SWIZZLE_32B;
    case 64: return CU_TENSOR_MAP_SWIZZLE_64B;
    case 128: return CU_TENSOR_MAP_SWIZZLE_128B;
    default: return CU_TENSOR_MAP_SWIZZLE_NONE;
    }
}

bool gpu_encode_tensor_map(const TensorMap *map, void *encoded, Diag *diag)
{
    PFN_cuTensorMapEncodeTiled_v12000 encode = NULL;
    if (!cuda_check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode,
                                                     FIRST_CUDA_WITH_TENSOR_MAPS, cudaEnableDefault, NULL),
                    "making a tensor map", diag))
        return false;
    if (!encode) return diag_fail(diag, "the driver has no tensor maps");
    cuuint32_t box[MAX_TENSOR_RANK], steps[MAX_TENSOR_RANK];
    for (unsigned i = 0; i < MAX_TENSOR_RANK; i++) box[i] = map->box[i], steps[i] = 1;
    void *address;
    memcpy(&address, &map->address, sizeof address);
    _Alignas(TENSOR_MAP_BYTES) CUtensorMap made;
    CUresult result =
        encode(&made, MAP_TYPES[map->type], map->rank, address, map->extents, map->strides + 1, box, steps,
               CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle_of(map), CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
               map->fills_nan ? CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA
                              : CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    if (result != CUDA_SUCCESS)
        return diag_fail(diag, "the driver refuses a tensor map, with error %d", result);
    memcpy(encoded, &made, sizeof made);
    return true;
}

static struct cudaChannelFormatDesc format_of(const Texture *texture)
{
    int bits = 8 * (int)element_bytes(texture->type), wide = texture->channels > 2 ? bits : 0;
    enum cudaChannelFormatKind kind = element_is_real(texture->type)        ? cudaChannelFormatKindFloat
                                      : *element_name(texture->type) == 'i' ? cudaChannelFormatKindSigned
                                                                            : cudaChannelFormatKindUnsigned;
    return (struct cudaChannelFormatDesc){bits, texture->channels > 1 ? bits : 0, wide, wide, kind};
}

static size_t row_bytes(const Texture *texture)
{
    return (size_t)texture->size.x * texel_bytes(texture);
}

static bool copy_texels(const GpuTexture *made, bool into_array, Diag *diag)
{
    Dim3 size = made->texture.size;
    struct cudaPitchedPtr dense = {made->texels, row_bytes(&made->texture), size.x, size.y};
    struct cudaMemcpy3DParms copy = {.extent = {size.x, size.y, size.z}, .kind = cudaMemcpyDeviceToDevice};
    *(into_array ? &copy.dstArray : &copy.srcArray) = made->array;
    *(into_array ? &copy.srcPtr : &copy.dstPtr) = dense;
    return cuda_check(cudaMemcpy3D(&copy), "copying texels", diag);
}

static bool place_texels(GpuTexture *made, struct cudaResourceDesc *place, Diag *diag)
{
    const Texture *texture = &made->texture;
    struct cudaChannelFormatDesc format = format_of(texture);
    if (texture_is_linear_memory(texture)) {
        *place = (struct cudaResourceDesc){.resType = cudaResourceTypeLinear,
                                           .res.linear = {made->texels, format, row_bytes(texture)}};
        return true;
    }
    struct cudaExtent extent = {texture->size.x, texture->rank > 1 ? texture->size.y : 0,
                                texture->rank > 2 ? texture->size.z : 0};
    *place = (struct cudaResourceDesc){.resType = cudaResourceTypeArray};
    if (!cuda_check(cudaMalloc3DArray(&place->res.array.array, &format, extent,
                                      texture->is_surface ? cudaArraySurfaceLoadStore : cudaArrayDefault),
                    "allocating an array of texels", diag))
        return false;
    made->array = place->res.array.array;
    return copy_texels(made, true, diag);
}

bool gpu_create_texture(const Texture *texture, void *texels, GpuTexture *made, Diag *diag)
{
    *made = (GpuTexture){.texture = *texture, .texels = texels};
    struct cudaResourceDesc place;
    if (!place_texels(made, &place, diag)) return false;
    if (texture->is_surface)
        return cuda_check(cudaCreateSurfaceObject(&made->handle, &place), "making a surface", diag);
    struct cudaTextureDesc sampling = {
        .addressMode = {cudaAddressModeClamp, cudaAddressModeClamp, cudaAddressModeClamp},
        .filterMode = texture->is_filtered ? cudaFilterModeLinear : cudaFilterModePoint,
        .readMode = cudaReadModeElementType};
    return cuda_check(cudaCreateTextureObject(&made->handle, &place, &sampling, NULL), "making a texture",
                      diag);
}

bool gpu_read_surface(const GpuTexture *made, Diag *diag)
{
    return copy_texels(made, false, diag);
}

bool gpu_destroy_texture(const GpuTexture *made, Diag *diag)
{
    return cuda_check(made->texture.is_surface ? cudaDestroySurfaceObject(made->handle)
                                               : cudaDestroyTextureObject(made->handle),
                      "releasing a texture", diag) &&
           cuda_check(cudaFreeArray(made->array), "releasing its texels", diag);
}
