/* line := [ source line ] pc mask fixed part access; what follows is ignored. */
#include <ctype.h>

#include "isa/parse.h"
#include "trace/accelsim/body.h"

enum { LONGEST_MNEMONIC = 200, LONGEST_REMEMBERED = 400, MOST_PASSAGE_BYTES = 8 << 20 };
enum { SHAPES_PER_INST = 16 }; /* so that a gather, which repeats none, leaves room for the others */

const uint8_t DIGIT_RANKS[UINT8_MAX + 1] = {['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
                                            12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};

/* register := ( "R" | "UR" | "P" | "UP" ) ( number | "Z" | "T" ); the highest number is the constant one. */
static bool read_register(Body *body, Operand *operand)
{
    const char *start = skip_blanks(body);
    bool is_uniform = toupper((unsigned char)*start) == 'U';
    int file = toupper((unsigned char)start[is_uniform]);
    if (file != 'R' && file != 'P') return body_fail(body, start, "expected a register");
    *operand = operand_make(file == 'R' ? (is_uniform ? OPERAND_UREG : OPERAND_REG)
                                        : (is_uniform ? OPERAND_UPRED : OPERAND_PRED));
    uint64_t constant = file == 'P' ? 7 : is_uniform ? 63 : UINT8_MAX, number = constant;
    body->at += is_uniform + 1;
    if (toupper((unsigned char)*body->at) == (file == 'R' ? 'Z' : 'T'))
        body->at++;
    else if (!read_number(body, 10, file == 'R' ? UINT8_MAX : constant, "a register's number", &number))
        return false;
    if (number > constant && number != UINT8_MAX) /* which newer tracers write for URZ */
        return body_fail(body, start, "a uniform register's number may be %" PRIu64 " at most", constant);
    if (number < constant) operand->reg = number;
    return true;
}

/* registers := count { register } */
static bool read_registers(Body *body, const char *what, Operand *operands, uint8_t *count)
{
    uint64_t listed;
    if (!read_number(body, 10, MAX_LISTED_OPERANDS - *count, what, &listed)) return false;
    while (listed--)
        if (!read_register(body, &operands[(*count)++])) return false;
    return true;
}

static bool read_mnemonic(Body *body, Inst *inst)
{
    const char *start = skip_blanks(body);
    size_t length = 0;
    while (isalnum((unsigned char)start[length]) || start[length] == '.' || start[length] == '_') length++;
    if (!isalpha((unsigned char)*start) || length > LONGEST_MNEMONIC)
        return body_fail(body, start, "expected an opcode");
    body->at += length;
    const char *mnemonic = arena_strndup(&body->program->arena, start, length);
    if (!inst_parse_text(mnemonic, &body->program->arena, inst, body->diag)) return false;
    if (op_info(inst->op)->flags & OPF_NOT_RECORDED) *inst = inst_make(OP_UNKNOWN, mnemonic);
    return trace_check_modifiers(inst, false, NULL, body->diag);
}

static bool is_jump(const Inst *inst)
{
    Opcode op = inst->op;
    return inst_class(inst) == CLASS_BRANCH && op != OP_EXIT && op != OP_KILL && op != OP_BPT &&
           op != OP_BSYNC && op != OP_WARPSYNC;
}

/* Those that the tracer's version adds after an instruction with no addresses. */
static void read_immediates(const char *at, SeenInst *seen)
{
    char *end;
    if (strtol(at, &end, 10) != 0) return;
    for (unsigned i = 0; i < COUNT_OF(seen->immediates); i++) seen->immediates[i] = strtoll(end, &end, 10);
}

/* fixed part := registers mnemonic registers */
static bool read_new_instruction(Body *body, uint32_t pc, uint32_t line)
{
    const char *start = body->at;
    Operand operands[MAX_LISTED_OPERANDS];
    uint8_t results = 0, count;
    SeenInst seen = {.memory.shapes_left = SHAPES_PER_INST, .follower = NOT_SEEN, .leader = NOT_SEEN};
    if (body->code.insts.count == MAX_TRACE_INSTS)
        return body_fail(body, start, "more than %d different PCs", MAX_TRACE_INSTS);
    if (!read_registers(body, "the number of results", operands, &results) ||
        !read_mnemonic(body, &seen.inst))
        return false;
    count = results;
    if (!read_registers(body, "the number of sources", operands, &count)) return false;
    if (!*body->at) return body_fail(body, body->at, "expected the width of an access, or 0");
    if (!(op_info(seen.inst.op)->flags & OPF_UNMODELLED)) {
        seen.inst.operands = arena_copy(&body->program->arena, operands, count, sizeof *operands);
        seen.inst.operand_count = count;
        seen.inst.dst_count = results;
    }
    seen.inst.pc = pc;
    seen.inst.line = line;
    seen.length = body->at - start;
    seen.text = arena_strndup(&body->texts, start, seen.length);
    seen.has_addresses = inst_access_count(&seen.inst);
    if (seen.inst.op == OP_LDGSTS)
        diag_assume(
            body->diag, "missing-addresses", 0.05,
            "the trace has no shared addresses for LDGSTS; assuming that they have no bank conflicts");
    seen.is_jump = is_jump(&seen.inst);
    read_immediates(body->at, &seen);
    VEC_PUSH(&body->code.insts, seen);
    *map_slot(&body->code.index_of_pc, pc) = body->code.insts.count;
    return true;
}

bool accept_text(Body *body, const char *text)
{
    const char *at = body->at;
    for (; *text; text += strspn(text, " \t"), at += strspn(at, " \t")) {
        size_t length = strcspn(text, " \t");
        if (strncasecmp(at, text, length) != 0) return false;
        at += length, text += length;
    }
    body->at = at;
    return true;
}

static inline bool goes_on_with(const char *at, const char *end, const char *text, size_t length)
{
    return length <= (size_t)(end - at) && memcmp(at, text, length) == 0;
}

/* NOT_SEEN for a new PC. */
static uint32_t find_instruction(const Body *body, uint32_t pc)
{
    uint32_t likely = body->recorded->last.inst + 1;
    if (likely < body->code.insts.count && body->code.insts.items[likely].inst.pc == pc) return likely;
    const uint64_t *known = map_find(&body->code.index_of_pc, pc);
    return known ? (uint32_t)*known - 1 : NOT_SEEN;
}

static bool read_instruction(Body *body, uint32_t pc, uint32_t line, uint32_t *index)
{
    const char *start = skip_blanks(body);
    *index = find_instruction(body, pc);
    if (*index == NOT_SEEN) {
        *index = body->code.insts.count;
        return read_new_instruction(body, pc, line);
    }
    const SeenInst *seen = &body->code.insts.items[*index];
    if (goes_on_with(start, body->end, seen->text, seen->length))
        body->at += seen->length;
    else if (accept_text(body, seen->text))
        body->at -= *body->at != '\0';
    return (body->at != start && (*body->at == ' ' || *body->at == '\t')) ||
           body_fail(body, start,
                     "this PC was '%s' before. Either the trace is damaged, or the kernel calls a "
                     "separately compiled function, which regsim cannot tell from it",
                     seen->text);
}

static bool read_step(Body *body, const char *what, uint64_t *step)
{
    bool negative = *skip_blanks(body) == '-';
    body->at += negative;
    if (!read_number(body, 10, UINT64_MAX, what, step)) return false;
    if (negative) *step = -*step;
    return true;
}

#define EACH_BYTE(value) (UINT64_MAX / UINT8_MAX * (value))

ALWAYS_INLINE uint64_t eight_letters(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

/* Up to 8. It goes by one bit, which digits have and blanks lack, so the caller must still check them. */
ALWAYS_INLINE unsigned seeming_digits(const char *at)
{
    return ((unsigned)__builtin_ctzll((~eight_letters(at) & EACH_BYTE(0x10)) | (uint64_t)1 << 63) + 1) / 8;
}

/* Takes a step in the tracer's own form, a blank, any sign and up to nine digits, and gives its end; or NULL.
 * It reads eight digits as one word, since a loop would branch on how many a gather's random steps have. */
ALWAYS_INLINE const char *take_short_step(const char *at, uint64_t *step)
{
    unsigned middle = seeming_digits(at + 2), length = 1 + middle + (middle / 8 & (unsigned char)at[10] >> 4);
    uint64_t is_negative = at[1] == '-', count = length - is_negative, has_ninth = count == 9;
    if (*at != ' ' || at[1 + length] != ' ' || count - 1 >= 9) return NULL;
    const char *digits = at + 1 + is_negative;
    uint64_t word = (eight_letters(digits) ^ EACH_BYTE('0')) << (64 - 8 * (count - has_ninth));
    uint64_t ninth = ((unsigned char)digits[8] ^ '0') & -has_ninth;
    if (((word + EACH_BYTE(6)) | word) & EACH_BYTE(0xf0) || ninth > 9) return NULL;
    /* Each product joins neighbours, into numbers of two, four and eight digits. */
    word = word * (1 + (10 << 8)) >> 8 & 0x00ff00ff00ff00ff;
    word = word * (1 + (100 << 16)) >> 16 & 0x0000ffff0000ffff;
    word = word * (1 + ((uint64_t)10000 << 32)) >> 32;
    word += (9 * word & -has_ninth) + ninth;
    *step = (word ^ -is_negative) + is_negative;
    return at + 1 + length;
}

/* Takes them for as many of the lowest `*lanes` as it can, adds them up, and leaves the other lanes. */
VECTORISED static const char *take_short_steps(const char *at, uint32_t *lanes, uint64_t *sum,
                                               uint64_t *offsets)
{
    uint32_t left = *lanes;
    uint64_t offset = *sum, step;
    for (const char *end; left && (end = take_short_step(at, &step)); at = end, left &= left - 1)
        offsets[__builtin_ctz(left)] = offset += step;
    *lanes = left;
    *sum = offset;
    return at;
}

/* Those of the active lanes after the first. */
static bool read_offsets(Body *body, uint64_t mode, uint32_t mask, const SeenAddresses *addresses,
                         uint64_t *offsets)
{
    uint64_t offset = 0;
    mask &= mask - 1;
    if (mode == 2) body->at = take_short_steps(body->at, &mask, &offset, offsets);
    for (uint64_t number = (uint64_t)addresses->stride; mask; mask &= mask - 1) {
        if (mode == 0 && !read_number(body, 16, UINT64_MAX, "an address for each active lane", &number))
            return false;
        if (mode == 2 && !read_step(body, "a step for each active lane after the first", &number))
            return false;
        offsets[__builtin_ctz(mask)] = offset = mode == 0 ? number - addresses->first : offset + number;
    }
    return true;
}

static void remember(LineMemory *memory, const char *text, const char *end, uint32_t mask)
{
    memory->text.size = 0;
    buffer_add(&memory->text, text, (size_t)(end - text));
    memory->mask = mask;
}

/* addresses := "0" { address } | "1" address stride | "2" address { step }
 * `shape` is room for the offsets. */
static bool read_addresses(Body *body, LineMemory *memory, uint32_t mask, SeenAddresses *addresses,
                           LaneShape *shape)
{
    uint64_t mode, step, base;
    if (!read_number(body, 10, 2, "the address mode", &mode) ||
        !read_number(body, 16, UINT64_MAX, "an address", &addresses->first))
        return false;
    const char *steps = body->at;
    if (mode == 1) {
        if (!read_step(body, "a stride", &step)) return false;
        uint32_t run = mask >> __builtin_ctz(mask);
        addresses->stride = run == 1 ? 0 : (int64_t)step;
        if (!(run & (run + 1))) return true;
    } else if (mode == 2 && memory->shape && memory->mask == mask &&
               goes_on_with(steps, body->end, memory->text.data, memory->text.size) &&
               ends_token(steps[memory->text.size])) {
        addresses->shape = memory->shape;
        addresses->offsets = body->recording->shapes.items[memory->shape - 1].offsets;
        return true;
    }
    *shape = (LaneShape){0};
    if (!read_offsets(body, mode, mask, addresses, shape->offsets)) return false;
    if (find_stride(shape->offsets, mask, &base, &addresses->stride)) return true;
    addresses->offsets = shape->offsets;
    if (!memory->shapes_left && !memory->shape) return true;
    addresses->shape = recording_shape(body->recording, shape, &memory->shapes_left);
    memory->shape = mode == 2 && body->at - steps <= LONGEST_REMEMBERED ? addresses->shape : 0;
    if (memory->shape) remember(memory, steps, body->at, mask);
    return true;
}

/* access := width [ addresses ] */
static bool read_access(Body *body, SeenInst *seen, uint32_t mask, SeenAddresses *addresses, LaneShape *shape)
{
    uint64_t width;
    if (!read_number(body, 10, UINT16_MAX, "the width of the access", &width)) return false;
    if (width && mask) return read_addresses(body, &seen->memory, mask, addresses, shape);
    const OpInfo *info = op_info(seen->inst.op);
    if (!mask || info->space == SPACE_CONSTANT) return true;
    diag_assume(body->diag, "missing-addresses", 0.3,
                "the trace has no addresses for %s; assuming consecutive ones", info->name);
    unsigned bytes = inst_access_bytes(&seen->inst);
    addresses->first = (uint64_t)__builtin_ctz(mask) * bytes;
    addresses->stride = mask & (mask - 1) ? bytes : 0;
    return true;
}

/* Newer tracers mark where a spin loop starts and ends, with lines that are no instructions. */
static bool accept_marker(Body *body, uint64_t pc)
{
    if (pc || !accept_text(body, " 0 REPLAY_")) return false;
    diag_assume(body->diag, "recorded-spins", 0.5,
                "the trace has spin loops, but not what they wait for; assuming that each spins as often as "
                "was recorded");
    return true;
}

/* Whether the warp comes to the instruction by plain arithmetic with no change of lanes. Once that has been
 * seen, seen_code_arrive learns nothing from it. */
static bool runs_on(const Body *body, uint32_t index, uint32_t mask)
{
    const RecordedWarp *warp = body->recorded;
    const SeenInst *seen = &body->code.insts.items[index];
    return warp->runs.size && index == warp->last.inst + 1 && mask == warp->last.mask && !seen[-1].is_jump &&
           !seen->is_jump && !seen->has_addresses;
}

bool read_line(Body *body)
{
    const char *start = body->at;
    uint64_t line = 0, pc, mask;
    uint32_t index;
    if ((body->recording->header.has_source_lines &&
         !read_number(body, 10, UINT32_MAX, "a source line", &line)) ||
        !read_number(body, 16, UINT32_MAX, "a PC", &pc) || !read_number(body, 16, ALL_LANES, "a mask", &mask))
        return false;
    if (accept_marker(body, pc)) return true;
    if (!read_instruction(body, pc, line, &index)) return false;
    SeenInst *seen = &body->code.insts.items[index];
    if (!body->is_grouped && seen->inst.op == OP_LDGSTS && (body->recorded->awaits_second_half ^= 1))
        return true;
    SeenAddresses addresses = {0};
    LaneShape shape;
    if (seen->has_addresses && !read_access(body, seen, mask, &addresses, &shape)) return false;
    if (body->is_grouped && runs_on(body, index, mask) && body->end - start <= LONGEST_REMEMBERED) {
        remember(&seen->memory, start, body->end, mask);
        seen->memory.runs_on = true;
    }
    seen_code_arrive(&body->code, body->recorded, index, mask);
    recording_add(body->recording, body->recorded, index, mask);
    if (seen->has_addresses && mask)
        recording_add_addresses(body->recording, body->recorded, &seen->inst, &addresses);
    return true;
}

/* The end of the line at `at` if it is the remembered one, with that mask; or NULL. */
static const char *after_known_line(const LineMemory *memory, uint32_t mask, const char *at, const char *end)
{
    if (!memory->runs_on || memory->mask != mask ||
        !goes_on_with(at, end, memory->text.data, memory->text.size))
        return NULL;
    at += memory->text.size;
    at += *at == ' ';
    return *at == '\n' ? at + 1 : NULL;
}

uint32_t skip_known_lines(Body *body, uint64_t most)
{
    RecordedWarp *warp = body->recorded;
    most = MIN(most, body->code.insts.count - warp->last.inst - 1);
    if (!warp->runs.size || !most) return 0;
    SeenInst *seen = &body->code.insts.items[warp->last.inst + 1];
    if (!seen->memory.runs_on) return 0;
    const char *end, *start = lines_ahead(body->lines, &end), *at = start;
    Passage *passage = &seen->passage;
    uint32_t count = 0, mask = warp->last.mask;
    if (passage->lines && passage->lines <= most && passage->mask == mask &&
        goes_on_with(at, end, passage->text.data, passage->text.size))
        count = passage->lines, at += passage->text.size;
    for (const char *next; count < most && (next = after_known_line(&seen[count].memory, mask, at, end));
         at = next)
        count++;
    size_t size = (size_t)(at - start);
    if (count > passage->lines && body->passage_bytes + size <= MOST_PASSAGE_BYTES) {
        body->passage_bytes += size;
        passage->text.size = 0;
        buffer_add(&passage->text, start, size);
        passage->lines = count;
        passage->mask = mask;
    }
    lines_skip(body->lines, count, size);
    recording_run_on(warp, count);
    return count;
}
