/* body := { grouped CTA | raw line }
 * grouped CTA := "#BEGIN_TB" "thread block =" x,y,z { "warp =" n "insts =" k { line } } "#END_TB"
 * raw line := x y z warp line */
#include <ctype.h>

#include "trace/accelsim/body.h"

enum { MEMORY_BUDGET = 512 << 20, MASK_DIGITS = 8, MAX_JUMPS = 1 << 22 };
enum { MOST_IDLE_LINES = 1 << 20 }; /* comments and headings in a row */
#define NO_CTA_YET UINT64_MAX

static bool make_room(Body *body)
{
    Recording *recording = body->recording;
    if (body->code.jumps.count > MAX_JUMPS)
        return body_fail(body, body->at, "more than %d different jumps", MAX_JUMPS);
    if (recording->bytes <= recording->budget) return true;
    if (!recording_make_room(recording))
        return body_fail(body, body->at,
                         "a few blocks of this trace take more than the limit of %zu MiB: trace a "
                         "shorter run",
                         recording->budget >> 20);
    body->recorded = recording_warp(recording, body->cta, body->warp);
    return true;
}

/* coordinates := x [ "," ] y [ "," ] z */
static bool read_cta_index(Body *body)
{
    Dim3 grid = body->recording->header.launch.grid;
    const uint32_t sizes[] = {grid.x, grid.y, grid.z};
    uint64_t step = 1, coordinate;
    body->cta = 0;
    for (unsigned axis = 0; axis < COUNT_OF(sizes); step *= sizes[axis++]) {
        body->at += axis && *skip_blanks(body) == ',';
        if (!read_number(body, 10, sizes[axis] - 1, "a block's coordinate", &coordinate)) return false;
        body->cta += coordinate * step;
    }
    return true;
}

static bool read_warp(Body *body)
{
    uint64_t warp;
    if (!read_number(body, 10, launch_warps_per_cta(&body->recording->header.launch) - 1, "a warp's number",
                     &warp))
        return false;
    body->warp = warp;
    body->recorded = recording_warp(body->recording, body->cta, warp);
    return make_room(body);
}

/* Some tracers add the SM or the cluster after the warp. The mask, by its length, shows where that ends. */
static void skip_to_instruction(Body *body)
{
    const char *starts[3] = {0}, *at = skip_blanks(body);
    while (isxdigit((unsigned char)*at)) {
        memmove(starts + 1, starts, 2 * sizeof *starts);
        starts[0] = at;
        while (isxdigit((unsigned char)*at)) at++;
        const char *first = starts[1 + body->recording->header.has_source_lines];
        if (at - starts[0] == MASK_DIGITS && first) {
            body->at = first;
            return;
        }
        while (*at == ' ' || *at == '\t') at++;
    }
}

static bool read_raw_line(Body *body)
{
    if (!read_cta_index(body) || !read_warp(body)) return false;
    skip_to_instruction(body);
    return !body->recorded || (read_line(body) && make_room(body));
}

static void leave_warp(Body *body)
{
    body->is_cut |= body->has_count && body->lines_left;
    body->in_warp = body->has_count = false;
}

static bool read_group_heading(Body *body)
{
    const char *start = body->at;
    if (accept_text(body, "thread block =")) {
        leave_warp(body);
        return read_cta_index(body);
    }
    if (body->cta != NO_CTA_YET && accept_text(body, "warp =")) {
        leave_warp(body);
        body->in_warp = true;
        return read_warp(body) && (!body->recorded || !body->recorded->runs.size ||
                                   body_fail(body, start, "this warp of this block is given twice"));
    }
    if (body->in_warp && accept_text(body, "insts =")) {
        body->has_count = true;
        return read_number(body, 10, INT64_MAX, "a number of instructions", &body->lines_left);
    }
    return accept_text(body, "cluster") ||
           body_fail(body, start,
                     "expected 'thread block =', then 'warp =' and 'insts =', then the instructions");
}

static bool read_body_line(Body *body, const char *line)
{
    body->at = line;
    body->end = lines_end(body->lines);
    bool starts_with_number = digit_value(line[0]) < 16 && (line[1] | 0x20) != 'l';
    body->idle_lines = starts_with_number ? 0 : body->idle_lines + 1;
    if (body->idle_lines > MOST_IDLE_LINES)
        return body_fail(body, line, "more than %d lines in a row hold no instruction", MOST_IDLE_LINES);
    if (*line == '#') {
        body->recording->header.has_two_immediates |=
            accept_text(body, "#traces format") && strstr(line, "immediate2");
        body->is_grouped |= accept_text(body, "#BEGIN_TB");
        return true;
    }
    if (!body->is_grouped) return read_raw_line(body);
    if (!starts_with_number || !body->has_count) return read_group_heading(body);
    if (!body->lines_left--)
        return body_fail(body, line, "this warp has more instructions than its 'insts =' says");
    if (!body->recorded) return true;
    if (!read_line(body) || !make_room(body)) return false;
    if (body->recorded) body->lines_left -= skip_known_lines(body, body->lines_left);
    return true;
}

/* A faulty last line with no line end is where the file was cut. */
static void read_last_line(Body *body, const char *line)
{
    Diag *diag = body->diag, own = {0};
    body->diag = &own;
    body->is_cut |= !read_body_line(body, line);
    diag_copy_warnings(diag, &own);
    diag_free(&own);
    body->diag = diag;
}

static bool read_body(Body *body, char *line)
{
    for (; line; line = lines_next(body->lines, body->diag)) {
        if (lines_ended_abruptly(body->lines))
            read_last_line(body, line);
        else if (!read_body_line(body, line))
            return false;
    }
    leave_warp(body);
    return !body->diag->message;
}

/* Gives how many warps ran anything. */
static size_t warn_of_gaps(const Body *body, const char *name)
{
    const Recording *recording = body->recording;
    if (!body->code.insts.items) return 0;
    unsigned warps = launch_warps_per_cta(&recording->header.launch);
    size_t present = 0, unfinished = 0, expected = recording->ctas.count * warps;
    for (size_t i = 0; i < expected; i++) {
        const RecordedWarp *warp = &recording->ctas.items[i / warps].warps[i % warps];
        present += warp->runs.size > 0;
        unfinished += warp->runs.size && body->code.insts.items[warp->last.inst].inst.op != OP_EXIT;
    }
    if (!present) return 0;
    if (present < expected || unfinished)
        diag_assume(body->diag, "cut-trace", (double)(expected - present + unfinished) / (double)expected,
                    "%s is cut short: of %zu warps, %zu are missing and %zu stop before their EXIT; only "
                    "what it holds is timed",
                    name, expected, expected - present, unfinished);
    else if (body->is_cut || lines_truncated(body->lines))
        diag_assume(body->diag, "cut-trace", 0.05,
                    "%s is cut short: it ends within a warp or a line; only what it holds is timed", name);
    uint64_t ctas = dim3_count(recording->header.launch.grid);
    if (recording->ctas.count < ctas)
        diag_assume(body->diag, "borrowed-blocks",
                    (recording->thinning ? 0.2 : 0.5) * (1 - (double)recording->ctas.count / (double)ctas),
                    "%s %s %zu of its %" PRIu64 " blocks; assuming that the others repeat them, addresses "
                    "included",
                    name,
                    recording->thinning ? "is too large to keep whole, so regsim uses"
                                        : "is cut short: it holds",
                    recording->ctas.count, ctas);
    return present;
}

static void describe_program(const AccelsimHeader *header, Program *program)
{
    program->name = header->name;
    program->arch = header->arch;
    program->has_physical_registers = true;
    program->file_count = header->has_source_lines;
    program->files = ARENA_NEW(&program->arena, const char *, 1);
    program->files[0] = "(the kernel's source)";
}

bool accelsim_read(LineSource *lines, const char *name, const TraceOptions *options, TraceFile *file,
                   Diag *diag)
{
    AccelsimHeader header;
    char *first_line;
    if (!accelsim_read_header(lines, name, &file->program.arena, &header, &first_line, diag) ||
        !check_recorded_launch(&header.launch, options, name, diag))
        return false;
    Body body = {.lines = lines,
                 .diag = diag,
                 .program = &file->program,
                 .cta = NO_CTA_YET,
                 .recording =
                     recording_new(&header, options->memory_budget ? options->memory_budget : MEMORY_BUDGET)};
    file->trace.paths = &body.recording->paths;
    file->trace.launch = header.launch;
    if (options->has_dynamic_shared) file->trace.launch.dynamic_shared_bytes = options->dynamic_shared_bytes;
    describe_program(&header, &file->program);

    bool read = read_body(&body, first_line) &&
                (warn_of_gaps(&body, name) || diag_fail(diag, "%s has no instructions", name));
    if (read) {
        seen_code_build(&body.code, body.recording, &file->program, diag);
        diag_assume(
            diag, "recorded-code", 0.1,
            "an Accel-Sim trace shows only the code that ran, without its predicates or control fields: "
            "register pressure is a lower bound, and the timing of dependencies is regsim's own");
    }
    seen_code_free(&body.code);
    arena_free(&body.texts);
    return read;
}
