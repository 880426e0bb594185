/* Prints the code between passes. */
#include "alloc/code.h"

static void print_value(const Code *code, uint32_t value, Buffer *out)
{
    const Program *program = code->program;
    uint32_t name = code->values.items[value].name;
    buffer_printf(out, "%c%u", is_slot(code, value) ? 's' : 'v', value);
    if (name < program->register_name_count && program->register_names[name])
        buffer_printf(out, "(%s)", program->register_names[name]);
}

static void print_words(const Code *code, const Word *first, const Word *end, bool with_locations,
                        Buffer *out)
{
    for (const Word *word = first; word < end; word++) {
        buffer_puts(out, word->index ? ":" : " ");
        print_value(code, word->value, out);
        if (with_locations && word->location != NONE)
            buffer_printf(out, is_slot(code, word->value) ? "@%u" : "@R%u", word->location);
        if (word->flags & WORD_LAST) buffer_puts(out, "'");
    }
}

static void print_node(const Code *code, const Node *node, bool with_locations, Buffer *out)
{
    static const char *const REMARKS[] = {[ROLE_PROGRAM] = "",
                                          [ROLE_SPILL] = "  ; spill",
                                          [ROLE_REFILL] = "  ; refill",
                                          [ROLE_RECOMPUTE] = "  ; recompute",
                                          [ROLE_MOVE] = "  ; move"};
    const Inst *inst = node->inst;
    buffer_printf(out, "  %4u  %s%s%s", node->pressure, inst_is_guarded(inst) ? "@ " : "",
                  inst->op == OP_UNKNOWN ? "" : op_info(inst->op)->name, inst->modifiers);
    print_words(code, node_writes(code, node), node_end(code, node), with_locations, out);
    if (node->reads) buffer_puts(out, " <-");
    print_words(code, node_reads(code, node), node_writes(code, node), with_locations, out);
    buffer_printf(out, "%s\n", REMARKS[inst->role]);
}

void code_print(const Code *code, bool with_locations, Buffer *out)
{
    for (uint32_t b = 0; b < code->flow.block_count; b++) {
        buffer_printf(out, "block %u, loop depth %u, live in:", b, code->program->blocks[b].loop_depth);
        FOR_LIST (value, &code->live_in, b) {
            buffer_puts(out, " ");
            print_value(code, *value, out);
        }
        buffer_puts(out, "\n");
        FOR_NODES (node, code, b) print_node(code, node, with_locations, out);
    }
}
