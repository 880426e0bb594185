#include "isa/parse.h"

#include <stdarg.h>

#include "base/buffer.h"
#include "isa/arch.h"
#include "isa/scan.h"

bool inst_parser_fail(InstParser *parser, const char *format, ...)
{
    Buffer message = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&message, format, args);
    va_end(args);
    Place place = parser->place;
    if (place.text) place.column = (unsigned)(parser->at - place.text) + 1;
    diag_record(parser->diag, STATUS_BAD_INPUT, &place, "%s", buffer_text(&message));
    buffer_free(&message);
    return false;
}

/* guard := "@" [ "!" ] predicate */
static bool parse_guard(InstParser *parser, Inst *inst)
{
    const char *start = parser->at;
    if (!scan_operand(parser, inst, &inst->guard)) return false;
    if (operand_is_predicate(&inst->guard) && !(inst->guard.flags & ~OPERAND_NOT)) return true;
    parser->at = start;
    return inst_parser_fail(parser, "a guard is a predicate, such as P0 or !P0");
}

/* mnemonic := word { "." word } */
static bool parse_mnemonic(InstParser *parser, Inst *inst)
{
    if (!isalpha((unsigned char)peek(parser))) return inst_parser_fail(parser, "expected an opcode");
    size_t name_length = word_length(parser->at), length = name_length;
    while (parser->at[length] == '.' || is_word_character(parser->at[length])) length++;
    inst->op = op_find(parser->at, name_length);
    size_t form_length =
        length > name_length ? name_length + 1 + word_length(parser->at + name_length + 1) : 0;
    if (inst->op != OP_UNKNOWN && op_info(inst->op)->flags & OPF_NOT_RECORDED && form_length &&
        op_find(parser->at, form_length) != OP_UNKNOWN)
        inst->op = op_find(parser->at, name_length = form_length);
    size_t skipped = inst->op == OP_UNKNOWN ? 0 : name_length;
    if (length > skipped)
        inst_set_modifiers(inst, copy_as_mnemonic(parser->arena, parser->at + skipped, length - skipped));
    if (inst_class(inst) == CLASS_WGMMA && has_modifier(inst, MOD_UNKNOWN) &&
        inst->parsed.mma_m != inst_mma_shape(inst).m)
        return inst_parser_fail(parser, "a wgmma's shape is 64xNxK, where N is a multiple of 8 up to 256");
    parser->at += length;
    return true;
}

static bool at_control(InstParser *parser)
{
    return peek(parser) == '{' && !isdigit((unsigned char)parser->at[1 + strspn(parser->at + 1, " \t")]);
}

static bool at_end_of_operands(InstParser *parser)
{
    return at_control(parser) || strchr(";\n#/(}&?", *parser->at);
}

/* RET, CALL and BRX put no comma after their register. */
static bool accept_separator(InstParser *parser, const Inst *inst)
{
    if (accept(parser, ',')) return true;
    return op_info(inst->op)->flags & OPF_HAS_TARGET && *parser->at && strchr("`-0123456789", *parser->at);
}

/* The first immediate of an indirect jump is an offset to add to its register. */
static void mark_targets(Inst *inst)
{
    if (!(op_info(inst->op)->flags & OPF_HAS_TARGET) && inst->op != OP_WARPSYNC) return;
    bool is_offset = inst_is_indirect_jump(inst);
    for (unsigned i = inst->op == OP_WARPSYNC && !has_modifier(inst, MOD_ALL); i < inst->operand_count; i++) {
        if (inst->operands[i].kind != OPERAND_INT) continue;
        if (!is_offset) inst->operands[i].kind = OPERAND_TARGET;
        is_offset = false;
    }
}

static bool parse_operands(InstParser *parser, Inst *inst)
{
    if (op_info(inst->op)->flags & OPF_UNMODELLED) { /* their operands have a syntax of their own */
        while (!at_control(parser) && !strchr(";\n", *parser->at)) parser->at++;
        return true;
    }
    if (at_end_of_operands(parser)) return true;
    Operand operands[UINT8_MAX];
    unsigned count = 0;
    do {
        if (count == COUNT_OF(operands)) return inst_parser_fail(parser, "too many operands");
        if (!scan_operand(parser, inst, &operands[count++])) return false;
    } while (accept_separator(parser, inst));
    inst->operands = arena_copy(parser->arena, operands, count, sizeof *operands);
    inst->operand_count = count;
    mark_targets(inst);
    inst_infer_operands(inst);
    return true;
}

static bool check_registers(InstParser *parser, const Inst *inst)
{
    const uint32_t *file_sizes = arch_of(NEWEST_ARCH)->registers;
    RegisterUse uses[MAX_REGISTER_USES];
    unsigned count = inst_register_uses(inst, uses);
    if (count == MAX_REGISTER_USES || (count && uses[count - 1].operand >= MAX_REGISTER_USES))
        return inst_parser_fail(parser, "too many operands");
    for (unsigned i = 0; i < count; i++) {
        bool unbounded =
            uses[i].file == FILE_GENERAL && (parser->unbounded_registers || parser->resolve_name);
        if (!unbounded && uses[i].first + uses[i].count > file_sizes[uses[i].file])
            return inst_parser_fail(parser, "operand %d takes %u registers, which run past the last one",
                                    uses[i].operand + 1, uses[i].count);
    }
    return true;
}

static bool parse_field(InstParser *parser, unsigned max, const char *what, uint8_t *field)
{
    int64_t value = 0;
    if (!expect(parser, '=') || !scan_integer(parser, 0, max, what, &value)) return false;
    *field = value;
    return true;
}

static bool parse_control_field(InstParser *parser, Control *control)
{
    if (accept_word(parser, "yield")) return control->yield = true;
    if (accept_word(parser, "stall")) return parse_field(parser, MAX_STALL, "a stall count", &control->stall);
    if (accept_word(parser, "write"))
        return parse_field(parser, SCOREBOARD_COUNT - 1, "a scoreboard", &control->write_scoreboard);
    if (accept_word(parser, "read"))
        return parse_field(parser, SCOREBOARD_COUNT - 1, "a scoreboard", &control->read_scoreboard);
    if (accept_word(parser, "wait"))
        return expect(parser, '=') && scan_scoreboards(parser, &control->wait_mask);
    return inst_parser_fail(parser, "expected stall=, yield, write=, read=, wait= or '}'");
}

static bool parse_control(InstParser *parser, Control *control)
{
    parser->saw_control = true;
    while (!accept(parser, '}'))
        if (!parse_control_field(parser, control)) return false;
    return true;
}

/* For Blackwell, nvdisasm 12.8 spells out what the encoding holds, as in `&req={2} &wr=0x1 ?trans8`. */
static void skip_scheduling_words(InstParser *parser)
{
    while (peek(parser) == '&' || *parser->at == '?') parser->at += strcspn(parser->at, " \t;\n");
}

bool inst_parse(InstParser *parser, Inst *inst)
{
    *inst = inst_make(OP_NOP, "");
    if (accept(parser, '@') && !parse_guard(parser, inst)) return false;
    if (!parse_mnemonic(parser, inst) || !parse_operands(parser, inst) || !check_registers(parser, inst))
        return false;
    skip_scheduling_words(parser);
    if (accept(parser, '{') && !parse_control(parser, &inst->control)) return false;
    if (accept(parser, ';')) peek(parser);
    return true;
}

bool inst_parse_text(const char *text, Arena *arena, Inst *inst, Diag *diag)
{
    InstParser parser = {
        .at = text, .place = {.text = text}, .arena = arena, .diag = diag, .unbounded_registers = true};
    return inst_parse(&parser, inst) && (!*parser.at || inst_parser_fail(&parser, "expected ',' or the end"));
}
