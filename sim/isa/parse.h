/* Reads one instruction in SASS syntax, as nvdisasm and cuobjdump print it.
 *
 *     instruction := [ guard ] mnemonic [ operand { "," operand } ] [ control ] [ ";" ]
 *     control     := "{" { "stall=" N | "yield" | "write=" B | "read=" B | "wait=" B { "," B } } "}"
 *
 * The control fields are our addition. Left out, they are those of inst_make. */
#pragma once

#include "base/diag.h"
#include "isa/inst.h"

typedef struct InstParser InstParser;
struct InstParser {
    const char *at; /* the next character; a newline or NUL ends the text */
    Place place;    /* for errors, with `text` at the start of the line; the column comes from `at` */
    Arena *arena;   /* takes the operands, modifiers and names */
    Diag *diag;

    /* Optional. Called with `at` on a word that is not SASS's own, where an operand, a guard or the register
     * of an address belongs. It moves `at` past the name, with any subscript, and fills in `kind` and `reg`,
     * or `value` for a label. The parser then reads any selector. Without it, such a word is an error. */
    bool (*resolve_name)(InstParser *parser, Operand *operand);
    /* Optional. Called with `at` just inside the "[" of an address. To read the address in a notation of its
     * own, it fills in `address` and leaves `at` on the "]"; to decline, it leaves `at` alone. */
    bool (*read_address)(InstParser *parser, Operand *address);
    /* Optional. Adds the place of a symbol to the constant whose brackets it stands in, in unlinked code. */
    bool (*place_constant)(InstParser *parser, const Operand *symbol, Operand *constant);
    void *context;

    bool unbounded_registers; /* accepts numbers above R254 */
    bool saw_control;         /* set when an instruction has control fields */
};

/* Infers dst_count and the widths, and leaves `at` on whatever follows the instruction, past any blanks.
 * `(name) becomes an OPERAND_SYMBOL, for the caller to turn into a target if it is a label. A mnemonic that
 * is not in the table becomes OP_UNKNOWN. */
bool inst_parse(InstParser *parser, Inst *inst);

/* For a string that holds one instruction and nothing else. */
bool inst_parse_text(const char *text, Arena *arena, Inst *inst, Diag *diag);

/* Records an error with its caret at `at`, and returns false. */
__attribute__((format(printf, 2, 3))) bool inst_parser_fail(InstParser *parser, const char *format, ...);
