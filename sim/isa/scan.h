/* What the instruction and operand parsers share. Not for use outside this folder. */
#pragma once

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "isa/parse.h"

static inline char peek(InstParser *parser)
{
    while (*parser->at == ' ' || *parser->at == '\t') parser->at++;
    return *parser->at;
}

static inline bool accept(InstParser *parser, char wanted)
{
    if (peek(parser) != wanted) return false;
    parser->at++;
    return true;
}

static inline bool expect(InstParser *parser, char wanted)
{
    return accept(parser, wanted) || inst_parser_fail(parser, "expected '%c'", wanted);
}

/* In any letter case, and only as a whole word. */
static inline bool accept_word(InstParser *parser, const char *word)
{
    size_t length = strlen(word);
    if (toupper((unsigned char)peek(parser)) != toupper((unsigned char)*word)) return false;
    if (strncasecmp(parser->at, word, length) != 0 || is_word_character(parser->at[length])) return false;
    parser->at += length;
    return true;
}

/* A copy in the letter case that nvdisasm prints. */
const char *copy_as_mnemonic(Arena *arena, const char *text, size_t length);
bool scan_integer(InstParser *parser, int64_t min, int64_t max, const char *what, int64_t *value);
/* scoreboards := digit { "," digit } */
bool scan_scoreboards(InstParser *parser, uint8_t *mask);
/* `inst` supplies the opcode, which decides what an immediate means. */
bool scan_operand(InstParser *parser, const Inst *inst, Operand *operand);
