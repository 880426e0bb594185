/* wgmma. Each warp of the four computes its own 16 rows, MAX_WIDTH registers at a time, as soon as it comes
 * to the instruction. A lane holds the same elements of D and A as for mma (tensor.c).
 *
 * That is for computing a whole launch. To find paths it would cost more than all the rest, and take every
 * tile into the slice, so there the results are made up. */
#include "base/random.h"
#include "exec/ops/memory.h"
#include "exec/ops/products.h"
#include "exec/run/phases.h"

enum { WGMMA_SUM, WGMMA_A, WGMMA_DESCRIPTORS, WGMMA_METADATA };
enum { ROW_BYTES_OF_K = 32, CORE_BYTES = 16, CORE_ROWS = 8 };
/* In Options.invert. */
enum {
    TRANSPOSES_A = 1,
    TRANSPOSES_B = 2,
    NEGATES = 4,
    SECOND_PAIR = 8 /* of each four lanes has the metadata */
};

/* A matrix in shared memory, made of cores of 8 rows of 16 bytes. */
typedef struct {
    uint32_t start, leading, stride, swizzle_bytes;
    bool is_transposed;
} SharedMatrix;

static SharedMatrix read_descriptor(uint64_t bits, bool is_transposed)
{
    static const uint32_t SWIZZLES[] = {0, 128, 64, 32};
    enum { FIELD = 0x3fff };
    return (SharedMatrix){(bits & FIELD) * CORE_BYTES, (bits >> 16 & FIELD) * CORE_BYTES,
                          (bits >> 32 & FIELD) * CORE_BYTES, SWIZZLES[bits >> 62], is_transposed};
}

/* Of byte `along` of a row of A or a column of B, by PTX's canonical layouts. Only 16-bit elements can be
 * transposed. */
ALWAYS_INLINE uint32_t byte_address(const SharedMatrix *matrix, unsigned line, unsigned along)
{
    uint32_t pitch = MAX(matrix->swizzle_bytes, CORE_BYTES), shift = __builtin_ctz(pitch), offset;
    if (matrix->is_transposed) {
        unsigned k = along / 2, across = 2 * line + along % 2;
        uint32_t next_k = matrix->swizzle_bytes ? matrix->stride : matrix->leading,
                 next_lines = matrix->swizzle_bytes ? matrix->leading : matrix->stride;
        offset = k % CORE_ROWS * pitch + k / CORE_ROWS * next_k + (across & (pitch - 1)) +
                 (across >> shift) * next_lines;
    } else {
        offset = line % CORE_ROWS * pitch + line / CORE_ROWS * matrix->stride + (along & (pitch - 1)) +
                 (along >> shift) * matrix->leading;
    }
    return swizzled(matrix->start + offset, matrix->swizzle_bytes);
}

/* Reads ROW_BYTES_OF_K of it, from byte `first`. */
static bool read_line(const Operands *x, const SharedMatrix *matrix, unsigned line, unsigned first,
                      uint8_t *bytes)
{
    const CtaRun *run = x->warp->run;
    unsigned step = matrix->is_transposed ? 2 : CORE_BYTES;
    for (unsigned along = 0; along < ROW_BYTES_OF_K; along += step) {
        uint32_t address = byte_address(matrix, line, first + along);
        if (address + step > run->code->image.shared_bytes)
            return storage_check_span(x, SPACE_SHARED, address, step, 1);
        if (matrix->is_transposed)
            memcpy(bytes + along, run->shared + address, 2);
        else
            memcpy(bytes + along, run->shared + address, CORE_BYTES);
    }
    return true;
}

static bool has_integers(const Operation *op)
{
    return op->inst->op == OP_IGMMA || op->inst->op == OP_BGMMA;
}

static ElementForm form_of(const Operation *op, unsigned bits, unsigned type)
{
    return (ElementForm){bits, type, has_integers(op)};
}

/* A sparse row keeps two of each four elements, and two bits of metadata say where each belongs. */
static void spread_row(const Operands *x, unsigned bits, unsigned row, double *line)
{
    unsigned kept = 8 * ROW_BYTES_OF_K / bits, pair = x->op->options.invert & SECOND_PAIR ? 2 : 0;
    double packed[ROW_BYTES_OF_K];
    memcpy(packed, line, kept * sizeof *line);
    memset(line, 0, 2 * sizeof *line * kept);
    for (unsigned i = 0; i < kept; i++) {
        unsigned lane = row % 8 * 4 + (bits == 16 ? pair + i / 8 : i / 16 * 2 + row / 8);
        unsigned field = bits == 16 ? row / 8 * 8 + i % 8 : i % 16;
        line[i / 2 * 4 + (x->in[WGMMA_METADATA][lane] >> 2 * field & 3)] = packed[i];
    }
}

static bool unpack_a(const Operands *x, unsigned bits, double a[][MOST_K])
{
    const Operation *op = x->op;
    SharedMatrix matrix =
        read_descriptor(wide_lane(x->in[WGMMA_DESCRIPTORS], 0), op->options.invert & TRANSPOSES_A);
    bool is_shared = inst_wgmma_reads_shared_a(op->inst), is_sparse = has_modifier(op->inst, MOD_SP);
    for (unsigned row = 0; row < TILE_ROWS; row++) {
        uint32_t words[ROW_BYTES_OF_K / 4] = {0};
        if (!is_shared)
            for (unsigned i = 0; i < COUNT_OF(words); i++)
                words[i] = x->in[WGMMA_A][(i / 4 * 2 + row / 8) * WARP_SIZE + row % 8 * 4 + i % 4];
        else if (!read_line(x, &matrix, warp_number(x->warp) % WARPGROUP_WARPS * TILE_ROWS + row, 0,
                            (uint8_t *)words))
            return false;
        widen_elements(words, COUNT_OF(words), form_of(op, bits, op->options.from), a[row]);
        if (is_sparse) spread_row(x, bits, row, a[row]);
    }
    return true;
}

static bool unpack_b(const Operands *x, MmaShape shape, unsigned first_column, double b[][TILE_COLUMNS])
{
    const Options *o = &x->op->options;
    SharedMatrix matrix =
        read_descriptor(wide_lane(x->in[WGMMA_DESCRIPTORS] + 2 * WARP_SIZE, 0), o->invert & TRANSPOSES_B);
    size_t line_bytes = shape.k * shape.input_bits / 8;
    uint32_t words[TILE_COLUMNS * 2 * ROW_BYTES_OF_K / 4];
    double lines[TILE_COLUMNS * MOST_K];
    for (unsigned column = 0; column < TILE_COLUMNS; column++)
        for (unsigned first = 0; first < line_bytes; first += ROW_BYTES_OF_K)
            if (!read_line(x, &matrix, first_column + column, first,
                           (uint8_t *)words + column * line_bytes + first))
                return false;
    widen_elements(words, TILE_COLUMNS * line_bytes / 4, form_of(x->op, shape.input_bits, o->to), lines);
    for (size_t k = 0; k < shape.k; k++)
        for (size_t column = 0; column < TILE_COLUMNS; column++) b[k][column] = lines[column * shape.k + k];
    return true;
}

/* Options.immediate is the first column; `mode`, `from` and `to` are the types of D, A and B. */
VECTORISED static void multiply(Operands *x, MmaShape shape)
{
    const Options *o = &x->op->options;
    ElementForm result = form_of(x->op, shape.result_bits, o->mode);
    size_t tile_width = shape.result_bits / 8; /* in registers */
    double sign = o->invert & NEGATES ? -1 : 1;
    TileFactors factors;
    if (!unpack_a(x, shape.input_bits, factors.a)) return;
    for (size_t tile = 0; tile < x->op->width / tile_width; tile++) {
        double products[TILE_ROWS * TILE_COLUMNS] = {0}, sums[COUNT_OF(products)];
        if (!unpack_b(x, shape, o->immediate + tile * TILE_COLUMNS, factors.b)) return;
        tile_multiply(&factors, TILE_ROWS, shape.k, products);
        const uint32_t *before = x->test[0] & x->mask ? x->in[WGMMA_SUM] : ZERO_ROWS;
        tile_read_sums(before + tile * tile_width * WARP_SIZE, result, TILE_ROWS, sums);
        for (size_t i = 0; i < COUNT_OF(sums); i++) sums[i] += sign * products[i];
        tile_write_sums(sums, result, o->saturate, TILE_ROWS, x->out + tile * tile_width * WARP_SIZE);
    }
}

/* Reads 8 lines of 8 elements of 16 bits into a row, as mma takes them. */
ALWAYS_INLINE bool read_core(const Operands *x, const SharedMatrix *matrix, unsigned line, unsigned along,
                             uint32_t *row)
{
    const CtaRun *run = x->warp->run;
    uint16_t core[CORE_ROWS][CORE_ROWS];
    /* The swizzle is an exclusive or, so doing it again undoes it. */
    uint32_t first = swizzled(byte_address(matrix, line, along), matrix->swizzle_bytes);
    for (unsigned i = 0; i < CORE_ROWS; i++) {
        uint32_t address =
            swizzled(first + i * MAX(matrix->swizzle_bytes, CORE_BYTES), matrix->swizzle_bytes);
        if (address + CORE_BYTES > run->code->image.shared_bytes)
            return storage_check_span(x, SPACE_SHARED, address, CORE_BYTES, 1);
        memcpy(matrix->is_transposed ? (void *)core[i] : row + i * CORE_BYTES / 4, run->shared + address,
               CORE_BYTES);
    }
    for (size_t i = 0; matrix->is_transposed && i < CORE_ROWS; i++)
        for (size_t pair = 0; pair < CORE_ROWS / 2; pair++)
            row[4 * i + pair] = core[2 * pair][i] | (uint32_t)core[2 * pair + 1][i] << 16;
    return true;
}

VECTORISED static void multiply_halves(Operands *x)
{
    const Options *o = &x->op->options;
    SharedMatrix a = read_descriptor(wide_lane(x->in[WGMMA_DESCRIPTORS], 0), o->invert & TRANSPOSES_A),
                 b = read_descriptor(wide_lane(x->in[WGMMA_DESCRIPTORS] + 2 * WARP_SIZE, 0),
                                     o->invert & TRANSPOSES_B);
    bool is_shared = inst_wgmma_reads_shared_a(x->op->inst);
    unsigned first_line = warp_number(x->warp) % WARPGROUP_WARPS * TILE_ROWS;
    uint32_t rows[HALF_A_ROWS][WARP_SIZE];
    for (unsigned i = 0; is_shared && i < HALF_A_ROWS; i++)
        if (!read_core(x, &a, first_line + i % 2 * CORE_ROWS, i / 2 * CORE_BYTES, rows[i])) return;
    WidenedA widened;
    half_tile_widen(is_shared ? (const uint32_t *)rows : x->in[WGMMA_A], o->from, o->invert & NEGATES,
                    &widened);
    const uint32_t *before = x->test[0] & x->mask ? x->in[WGMMA_SUM] : ZERO_ROWS;
    for (unsigned tile = 0; tile < x->op->width / HALF_SUM_ROWS; tile++) {
        for (unsigned i = 0; i < HALF_B_ROWS; i++)
            if (!read_core(x, &b, o->immediate + tile * TILE_COLUMNS, i * CORE_BYTES, rows[i])) return;
        size_t at = (size_t)tile * HALF_SUM_ROWS * WARP_SIZE;
        half_tile_add(&widened, (const uint32_t *)rows, o->to, before + at, x->out + at);
    }
}

/* Reals are from 1/2 to 1 and of either sign, so that no maths routine finds them rare. */
VECTORISED static void make_up(Operands *x, unsigned bits)
{
    uint32_t keep = has_integers(x->op) ? UINT8_MAX : bits == 16 ? 0x83ff83ff : 0x807fffff;
    uint32_t set = has_integers(x->op) ? 0 : bits == 16 ? 0x38003800 : 0x3f000000;
    for (size_t row = 0; row < x->op->width; row++) {
        uint32_t seed = (uint32_t)mix64(x->op->row + row + 1) | 1;
        EACH_LANE x->out[row * WARP_SIZE + lane] = (seed * ((uint32_t)lane + 1) & keep) | set;
    }
}

static void compute_product(Operands *x)
{
    MmaShape shape = inst_mma_shape(x->op->inst);
    if (x->warp->run->plan->purpose != PURPOSE_VALUES)
        make_up(x, shape.result_bits);
    else if (has_modifier(x->op->inst, MOD_SP) && shape.input_bits != 8 && shape.input_bits != 16)
        warp_fail(x->warp, x->op->inst, "is a sparse product of tf32, whose values cannot be computed yet");
    else if (is_half_product(shape, &x->op->options) && !has_modifier(x->op->inst, MOD_SP))
        multiply_halves(x);
    else
        multiply(x, shape);
}

static bool names(const Operand *descriptors, const char *word)
{
    return descriptors->name && strstr(descriptors->name, word);
}

static bool decode_product(Decoder *decoder)
{
    const Inst *inst = decoder->inst;
    Operation *op = decoder->op;
    MmaShape shape = inst_mma_shape(inst);
    unsigned place = inst_wgmma_reads_shared_a(inst) ? 1 : 2, is_sparse = take_modifier(decoder, MOD_SP);
    if (inst->operand_count < place + 2 || shape.k > MOST_K || inst->parsed.mma_m != shape.m ||
        shape.k * shape.input_bits != 8U * ROW_BYTES_OF_K << is_sparse)
        return false;
    const Operand *result = inst->operands, *descriptors = result + place, *sum = descriptors + 1;
    if (result->kind != OPERAND_REG || result->reg == REG_NONE || descriptors->kind != OPERAND_UREG ||
        descriptors->reg == REG_NONE || sum->kind != OPERAND_REG)
        return false;
    take_modifier(decoder, MOD_UNKNOWN); /* the shape */
    take_product_types(decoder);
    bool negates = names(descriptors, "negA") != names(descriptors, "negB");
    if (place == 2 && result[1].flags & OPERAND_NEGATE) negates = !negates;
    op->options.invert = names(descriptors, "tnspA") * TRANSPOSES_A |
                         names(descriptors, "tnspB") * TRANSPOSES_B | negates * NEGATES;
    if (place == 2 && result[1].reg != REG_NONE)
        op->sources[WGMMA_A] = row_source(result[1].reg, result[1].width);
    op->sources[WGMMA_DESCRIPTORS] =
        row_source(decoder->code->uniform_row + descriptors->reg, descriptors->width);
    op->source_count = WGMMA_DESCRIPTORS + 1;
    for (const Operand *more = sum + 1; more < inst->operands + inst->operand_count; more++) {
        if (operand_is_predicate(more)) add_test(decoder, more);
        if (more->kind == OPERAND_REG &&
            (op->source_count > WGMMA_METADATA || !add_source(decoder, more, AS_INTEGER)))
            return false;
        if (more->kind == OPERAND_INT && more->value) op->options.invert |= SECOND_PAIR;
    }
    op->compute = compute_product;
    op->loads = MEMORY_SHARED;
    op->is_made_up = true;
    Operation whole = *op;
    for (unsigned done = 0; done < result->width; done += MAX_WIDTH) {
        if (done) *decoder_next_operation(decoder) = whole;
        op->row = result->reg + done;
        op->width = MIN(result->width - done, MAX_WIDTH);
        op->options.immediate = done * 64 / shape.result_bits;
        if (sum->reg != REG_NONE) op->sources[WGMMA_SUM] = row_source(sum->reg + done, op->width);
    }
    return op->options.combine == COMBINE_AND;
}

const Semantics WGMMA_SEMANTICS[] = {
    {OP_HGMMA, decode_product},
    {OP_IGMMA, decode_product},
    {OP_QGMMA, decode_product},
    {OP_BGMMA, decode_product},
    {0},
};
