#include "study/explain.h"

#include <string.h>
#include <sys/stat.h>

#include "alloc/analysis.h"
#include "base/file.h"
#include "base/map.h"
#include "study/simulate.h"

enum { SOURCE_SIZE_LIMIT = 1 << 26, SHOWN_LINE_BYTES = 200 };
static const double COLD_SHARE_OF_WARPS = 0.01;

static bool is_spill(const Inst *inst)
{
    return purpose_is_spill(inst_purpose(inst));
}

static bool is_stack_access(const Inst *inst)
{
    return inst_purpose(inst) == PURPOSE_STACK;
}

/* What a removed instruction waited for, the next one waits for. A block keeps its last place, as a NOP. */
static void remove_where(Program *program, bool (*unwanted)(const Inst *))
{
    uint32_t kept = 0;
    for (BasicBlock *block = program->blocks; block < program->blocks + program->block_count; block++) {
        uint32_t first = kept, end = block->first + block->count;
        uint8_t waits = 0;
        for (uint32_t i = block->first; i < end; i++) {
            Inst inst = program->insts[i];
            waits |= inst.control.wait_mask;
            if (unwanted(&inst) && i + 1 < end) continue;
            if (unwanted(&inst)) inst = inst_make(OP_NOP, "");
            inst.control.wait_mask = waits;
            waits = 0;
            program->insts[kept++] = inst;
        }
        block->first = first;
        block->count = kept - first;
    }
    program->inst_count = kept;
}

/* The part of the frame that spills are stored to. */
static uint32_t spill_area_bytes(const Program *program)
{
    Map words = {0};
    for (const Inst *inst = program->insts; inst < program->insts + program->inst_count; inst++) {
        if (inst->role != ROLE_SPILL || inst->op != OP_STL) continue;
        for (uint32_t at = 0; at < inst_access_bytes(inst); at += sizeof(uint32_t))
            map_slot(&words, (uint32_t)(inst->operands[0].value + at));
    }
    size_t bytes = words.count * sizeof(uint32_t);
    map_free(&words);
    return (uint32_t)MIN(bytes, program->resources.stack_bytes);
}

static void remove_spills(Program *program)
{
    program->resources.stack_bytes -= spill_area_bytes(program);
    remove_where(program, is_spill);
}

static void remove_stack_accesses(Program *program)
{
    program->resources.stack_bytes = spill_area_bytes(program);
    remove_where(program, is_stack_access);
}

static TrafficCost count_traffic(const Subject *subject, const Row *row, bool (*belongs)(const Inst *))
{
    double warps = (double)dim3_count(subject->launch.grid) * launch_warps_per_block(&subject->launch);
    TrafficCost cost = {0};
    for (uint32_t i = 0; i < row->prediction.inst_count; i++) {
        if (!belongs(&row->candidate.program.insts[i])) continue;
        double executed = row->prediction.insts[i].executed;
        bool cold = executed < COLD_SHARE_OF_WARPS * warps;
        ++*(cold ? &cost.cold_sites : &cost.hot_sites);
        *(cold ? &cost.cold_executed : &cost.hot_executed) += executed;
    }
    return cost;
}

static bool price_traffic(const Subject *subject, const Machine *machine, const Row *row,
                          const ProgramEdit *removal, TrafficCost *cost, Diag *diag)
{
    if (cost->hot_executed + cost->cold_executed == 0) return true;
    Prediction without;
    if (!simulate(subject, &row->candidate, machine, removal, &without, diag)) return false;
    cost->runtime_share = MAX(0, 1 - without.time_us / row->prediction.time_us);
    prediction_free(&without);
    return true;
}

static int compare_lines(const void *left, const void *right)
{
    const LineProfile *a = left, *b = right;
    int by_file = a->file == b->file ? 0 : strcmp(a->file, b->file);
    return by_file ? by_file : (a->line > b->line) - (a->line < b->line);
}

static bool has_line_numbers(const Program *program)
{
    for (uint32_t i = 0; i < program->inst_count; i++)
        if (program->insts[i].line && program->insts[i].file < program->file_count) return true;
    return false;
}

/* One profile for each instruction. One without a line goes with the line before it. */
static LineProfile *profile_insts(const Row *row, const RegisterAnalysis *analysis, Arena *arena)
{
    const Program *program = &row->candidate.program;
    const Prediction *prediction = &row->prediction;
    LineProfile *profiles = ARENA_NEW(arena, LineProfile, program->inst_count);
    double stalled = 0;
    for (uint32_t i = 0; i < prediction->inst_count; i++) stalled += prediction->insts[i].stall_cycles;
    bool by_line = has_line_numbers(program);
    LineProfile place = {.file = by_line ? program->files[0] : NULL, .line = 0, .text = ""};
    for (uint32_t i = 0, block = 0; i < program->inst_count; i++) {
        const Inst *inst = &program->insts[i];
        while (i >= program->blocks[block].first + program->blocks[block].count) block++;
        if (!by_line) place.line = block + 1;
        if (inst->line && inst->file < program->file_count)
            place.file = program->files[inst->file], place.line = inst->line;
        LineProfile *profile = &profiles[i];
        *profile = place;
        profile->live_registers = analysis->live[i];
        profile->is_peak = i == analysis->peak_inst;
        profile->spill_sites = is_spill(inst);
        if (i >= prediction->inst_count) continue;
        profile->executed = prediction->insts[i].executed;
        profile->stall_share = stalled > 0 ? prediction->insts[i].stall_cycles / stalled : 0;
    }
    return profiles;
}

static size_t merge_lines(LineProfile *lines, size_t count)
{
    qsort(lines, count, sizeof *lines, compare_lines);
    size_t merged = 0;
    for (size_t i = 0; i < count; i++) {
        if (!merged || compare_lines(&lines[merged - 1], &lines[i]) != 0) {
            lines[merged++] = lines[i];
            continue;
        }
        LineProfile *sum = &lines[merged - 1];
        sum->live_registers = MAX(sum->live_registers, lines[i].live_registers);
        sum->is_peak |= lines[i].is_peak;
        sum->spill_sites += lines[i].spill_sites;
        sum->executed += lines[i].executed;
        sum->stall_share += lines[i].stall_share;
    }
    return merged;
}

/* Quotes the lines of the first one's file, and says how many they are. */
static size_t quote_file(LineProfile *lines, size_t count, Arena *arena)
{
    const char *file = lines->file;
    Buffer source = {0};
    Diag unread = {0};
    struct stat status;
    bool readable = stat(file, &status) == 0 && S_ISREG(status.st_mode) &&
                    file_read_text(file, SOURCE_SIZE_LIMIT, &source, &unread);
    const char *at = readable ? source.data : "";
    size_t done = 0;
    for (uint32_t number = 1; done < count && strcmp(lines[done].file, file) == 0; done++) {
        for (; number < lines[done].line && *at; number++) at = strchrnul(at, '\n'), at += *at != '\0';
        const char *start = at + strspn(at, " \t");
        if (lines[done].line)
            lines[done].text = arena_strndup(arena, start, MIN(strcspn(start, "\n"), SHOWN_LINE_BYTES));
    }
    buffer_free(&source);
    diag_free(&unread);
    return done;
}

void explain_registers(const Subject *subject, const Row *row, Explanation *explanation)
{
    RegisterAnalysis analysis;
    analyse_registers(&analysis, &row->candidate.program, NULL);
    explanation->ptx_registers = subject->kernel ? subject->kernel->virtual_registers.words : 0;
    explanation->values = analysis.value_count;
    explanation->peak_live = analysis.peak;
    LineProfile *lines = explanation->lines = profile_insts(row, &analysis, &explanation->arena);
    size_t count = explanation->line_count = merge_lines(lines, row->candidate.program.inst_count);
    for (size_t done = 0; done < count && lines->file;)
        done += quote_file(lines + done, count - done, &explanation->arena);
    register_analysis_free(&analysis);
}

bool explain(const Subject *subject, const Machine *machine, const Row *row, Explanation *explanation,
             Diag *diag)
{
    static const ProgramEdit no_spills = {"no spills", remove_spills},
                             no_stack = {"no stack", remove_stack_accesses};
    *explanation = (Explanation){.spills = count_traffic(subject, row, is_spill),
                                 .stack = count_traffic(subject, row, is_stack_access)};
    explain_registers(subject, row, explanation);
    if (subject->request.progress) subject->request.progress("explaining", 0, 0);
    return price_traffic(subject, machine, row, &no_spills, &explanation->spills, diag) &&
           price_traffic(subject, machine, row, &no_stack, &explanation->stack, diag);
}

const LineProfile *explanation_line(const Explanation *explanation, const char *file, uint32_t line)
{
    LineProfile key = {.file = file, .line = line};
    return bsearch(&key, explanation->lines, explanation->line_count, sizeof key, compare_lines);
}

void explanation_free(Explanation *explanation)
{
    arena_free(&explanation->arena);
}
