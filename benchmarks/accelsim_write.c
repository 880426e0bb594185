/* Prints the trace that Accel-Sim's tracer would record of a kernel's first blocks, as a launch of their own.
 * Needs the CUDA tools. Loops keep about TRIPS trips, or all for 0.
 *
 *     build/benchmark.accelsim_write KERNEL.cu BLOCKS TRIPS > kernel-1.traceg */
#include <inttypes.h>
#include <stdio.h>

#include "base/words.h"
#include "model/model_file.h"
#include "study/pipeline.h"
#include "trace/formats.h"
#include "trace/walk.h"

#define SHARED_WINDOW UINT64_C(0x7f5e00000000)
#define LOCAL_WINDOW UINT64_C(0x7f5d00000000)

typedef struct {
    const Program *program;
    Buffer lines[MAX_CTA_WARPS];
    uint64_t counts[MAX_CTA_WARPS];
} CtaText;

static void add_registers(Buffer *line, const Operand *first, const Operand *end)
{
    Buffer names = {0};
    unsigned count = 0;
    for (const Operand *operand = first; operand < end; operand++) {
        if (operand->kind != OPERAND_REG && operand->kind != OPERAND_ADDRESS) continue;
        buffer_printf(&names, " R%" PRIu32, MIN(operand->reg, UINT8_MAX));
        count++;
    }
    buffer_printf(line, " %u%s", count, buffer_text(&names));
    buffer_free(&names);
}

/* A base and a stride where the active lanes are adjacent and keep one, and otherwise each lane's step. */
static void add_addresses(Buffer *line, const Access *access)
{
    uint64_t window = access->space == SPACE_SHARED  ? SHARED_WINDOW
                      : access->space == SPACE_LOCAL ? LOCAL_WINDOW
                                                     : 0;
    uint64_t addresses[WARP_SIZE], base;
    int64_t stride;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) addresses[lane] = window + access_address(access, lane);
    unsigned last = (unsigned)__builtin_ctz(access->mask);
    uint32_t run = access->mask >> last;
    bool is_strided = !(run & (run + 1)) && find_stride(addresses, access->mask, &base, &stride);
    buffer_printf(line, " %d 0x%" PRIx64, is_strided ? 1 : 2, addresses[last]);
    if (is_strided) buffer_printf(line, " %" PRId64, stride);
    for (unsigned lane = last + 1; !is_strided && lane < WARP_SIZE; lane++) {
        if (!(access->mask >> lane & 1)) continue;
        buffer_printf(line, " %" PRId64, (int64_t)(addresses[lane] - addresses[last]));
        last = lane;
    }
}

static void add_line(Buffer *line, const Inst *inst, uint32_t mask, const Access *access)
{
    const Operand *sources = inst->operands + (inst->dst_count > 0);
    buffer_printf(line, "%04" PRIx32 " %08" PRIx32, inst->pc, access ? access->mask : mask);
    add_registers(line, inst->operands, sources);
    buffer_printf(line, " %s%s", op_info(inst->op)->name, inst->modifiers);
    add_registers(line, sources, inst->operands + inst->operand_count);
    buffer_printf(line, " %u", access && access->mask ? inst_access_bytes(inst) : 0);
    if (access && access->mask) add_addresses(line, access);
    buffer_printf(line, " %" PRId64 " \n", inst_last_immediate(inst));
}

static bool add_visit(void *context, unsigned warp, const Visit *visit)
{
    CtaText *text = context;
    const BasicBlock *block = &text->program->blocks[visit->block];
    const Inst *first = text->program->insts + block->first;
    for (const Inst *inst = first; inst < first + block->count; inst++) {
        bool has_addresses = inst->access != ACCESS_NONE && op_info(inst->op)->space != SPACE_CONSTANT;
        add_line(&text->lines[warp], inst, visit->mask,
                 has_addresses ? &visit->accesses[inst->access + inst_access_count(inst) - 1] : NULL);
    }
    text->counts[warp] += block->count;
    return true;
}

static bool print_cta(const Trace *trace, int64_t cta, Shortening shortening, Diag *diag)
{
    CtaText text = {.program = trace->program};
    bool ok = walk_cta(trace, (uint64_t)cta, shortening, add_visit, &text, diag);
    printf("\n#BEGIN_TB\n\nthread block = %" PRId64 ",0,0\n", cta);
    for (unsigned warp = 0; warp < launch_warps_per_cta(&trace->launch); warp++) {
        printf("\nwarp = %u\ninsts = %" PRIu64 "\n%s", warp, text.counts[warp],
               buffer_text(&text.lines[warp]));
        buffer_free(&text.lines[warp]);
    }
    puts("\n#END_TB");
    return ok;
}

static bool print_trace(const Subject *subject, int64_t ctas, int64_t trips, Diag *diag)
{
    Executor *executor =
        executor_new(subject->original, &subject->launch.shape, &subject->launch.arguments, diag);
    if (!executor) return false;
    Trace trace = executor_trace(executor);
    const Resources *resources = &trace.program->resources;
    ctas = MIN(ctas, (int64_t)dim3_count(trace.launch.grid));
    printf("-kernel name = %s\n-kernel id = 1\n-grid dim = (%" PRId64 ",1,1)\n-block dim = (%u,%u,%u)\n"
           "-shmem = %u\n-nregs = %u\n-binary version = %u\n-shmem base_addr = 0x%016" PRIx64
           "\n-local mem base_addr = 0x%016" PRIx64 "\n-accelsim tracer version = 5\n",
           trace.program->name, ctas, trace.launch.cta.x, trace.launch.cta.y, trace.launch.cta.z,
           resources->shared_bytes + trace.launch.dynamic_shared_bytes, resources->registers,
           trace.program->arch, SHARED_WINDOW, LOCAL_WINDOW);
    bool ok = true;
    for (int64_t cta = 0; ok && cta < ctas; cta++)
        ok = print_cta(&trace, cta, keep_trips((uint32_t)trips), diag);
    executor_free(executor);
    return ok;
}

int main(int argc, char **argv)
{
    Diag diag = {0};
    Request request = {.file.name = argv[argc > 1]};
    Subject *subject = NULL;
    int64_t ctas, trips;
    bool ok = (argc == 4 || diag_fail(&diag, "usage: %s KERNEL.cu BLOCKS TRIPS", argv[0])) &&
              parse_integer(argv[2], 1, INT32_MAX, "the number of blocks", NULL, &ctas, &diag) &&
              parse_integer(argv[3], 0, INT32_MAX, "the number of trips", NULL, &trips, &diag) &&
              model_load("h100", &request.machine, &diag) &&
              (subject = subject_open(&request, NULL, &diag)) != NULL &&
              print_trace(subject, ctas, trips, &diag);
    subject_close(subject);
    if (!ok) fprintf(stderr, "%s\n", diag_message(&diag));
    Status status = diag.status;
    diag_free(&diag);
    return (int)status;
}
