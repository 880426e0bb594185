#include "cli/options.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/words.h"

const OptionInfo OPTIONS[OPTION_COUNT] = {
#define OPTION(id, name, letter, value, repeats, help) {name, value, help, repeats, letter},
#include "cli/options.def"
#undef OPTION
};

/* What getopt_long gives for an operand, and for the option with id 0. */
enum { CODE_OPERAND = 1, CODE_FIRST_OPTION = 256 };

typedef struct {
    struct option by_name[OPTION_COUNT + 1];
    char letters[2 * OPTION_COUNT + 3];
} GetoptTables;

static void fill_tables(OptionSet accepted, GetoptTables *tables)
{
    *tables = (GetoptTables){.letters = "-:"}; /* operands come in order; a missing value gives ':' */
    struct option *next = tables->by_name;
    char *letter = tables->letters + strlen(tables->letters);
    for (int id = 0; id < OPTION_COUNT; id++) {
        if (!(accepted >> id & 1)) continue;
        const OptionInfo *info = &OPTIONS[id];
        int takes = info->value ? required_argument : no_argument;
        *next++ = (struct option){info->name, takes, NULL, CODE_FIRST_OPTION + id};
        if (info->letter) *letter++ = info->letter;
        if (info->letter && info->value) *letter++ = ':';
    }
}

static const OptionInfo *option_with_code(int code)
{
    if (code >= CODE_FIRST_OPTION) return &OPTIONS[code - CODE_FIRST_OPTION];
    const OptionInfo *info = OPTIONS;
    while (info->letter != code) info++;
    return info;
}

static bool refuse_unknown(const char *command, const char *word, OptionSet accepted, Diag *diag)
{
    if (access(word, F_OK) == 0)
        return diag_fail(diag, "'%s' looks like a flag; to name that file, write ./%s", word, word);
    const char *start = word + strspn(word, "-"), *names[OPTION_COUNT];
    char *name = xformat("%.*s", (int)strcspn(start, "="), start);
    size_t count = 0;
    bool belongs_elsewhere = false;
    for (int id = 0; id < OPTION_COUNT; id++) {
        if (accepted >> id & 1)
            names[count++] = OPTIONS[id].name;
        else
            belongs_elsewhere |= strcmp(name, OPTIONS[id].name) == 0;
    }
    const char *nearest = nearest_word(name, names, count);
    /* Another command's flag is no misspelling, though it may be the plural of one of ours. */
    if (nearest && belongs_elsewhere && !starts_with(name, nearest)) nearest = NULL;
    free(name);
    if (nearest) return diag_fail(diag, "%s has no flag '%s'; did you mean --%s?", command, word, nearest);
    return diag_fail(diag, "%s has no flag '%s'; 'regsim %s --help' lists its flags", command, word, command);
}

static bool refuse(int code, const char *command, const char *word, OptionSet accepted, Diag *diag)
{
    if (code == ':') {
        const OptionInfo *info = option_with_code(optopt);
        return diag_fail(diag, "--%s needs a value: --%s %s", info->name, info->name, info->value);
    }
    if (optopt >= CODE_FIRST_OPTION)
        return diag_fail(diag, "--%s takes no value", option_with_code(optopt)->name);
    return refuse_unknown(command, word, accepted, diag);
}

bool options_parse(int argc, char **argv, OptionSet accepted, Options *options, Diag *diag)
{
    *options = (Options){0};
    GetoptTables tables;
    fill_tables(accepted, &tables);
    optind = 0;
    for (int at = 1, code; (code = getopt_long(argc, argv, tables.letters, tables.by_name, NULL)) != -1;
         at = optind) {
        if (code == '?' || code == ':') return refuse(code, argv[0], argv[at], accepted, diag);
        if (code == CODE_OPERAND) {
            VEC_PUSH(&options->operands, optarg);
            continue;
        }
        OptionId id = option_with_code(code) - OPTIONS;
        VEC_PUSH(&options->values[id], optarg);
        if (OPTIONS[id].value && OPTIONS[id].repeats == ONCE && !option_at_most(options, id, 1, diag))
            return false;
    }
    for (int at = optind; at < argc; at++) VEC_PUSH(&options->operands, argv[at]);
    return true;
}

void options_free(Options *options)
{
    for (int id = 0; id < OPTION_COUNT; id++) VEC_FREE(&options->values[id]);
    VEC_FREE(&options->operands);
}

bool option_given(const Options *options, OptionId id)
{
    return options->values[id].count > 0;
}

const char *option_text(const Options *options, OptionId id)
{
    size_t count = options->values[id].count;
    return count ? options->values[id].items[count - 1] : NULL;
}

bool option_integer(const Options *options, OptionId id, int64_t min, int64_t max, int64_t *value, Diag *diag)
{
    char *flag = xformat("--%s", OPTIONS[id].name);
    bool ok = !option_given(options, id) ||
              parse_integer(option_text(options, id), min, max, flag, NULL, value, diag);
    free(flag);
    return ok;
}

bool option_real(const Options *options, OptionId id, double min, double max, double *value, Diag *diag)
{
    char *flag = xformat("--%s", OPTIONS[id].name);
    bool ok =
        !option_given(options, id) || parse_real(option_text(options, id), min, max, flag, NULL, value, diag);
    free(flag);
    return ok;
}

bool option_require(const Options *options, OptionId id, Diag *diag)
{
    const OptionInfo *info = &OPTIONS[id];
    return option_given(options, id) ||
           diag_fail(diag, "add --%s %s: %s", info->name, info->value, info->help);
}

bool option_at_most(const Options *options, OptionId id, size_t times, Diag *diag)
{
    size_t count = options->values[id].count;
    return count <= times ||
           diag_fail(diag, "--%s is given %zu times; keep %zu", OPTIONS[id].name, count, times);
}

bool options_exclusive(const Options *options, OptionId one, OptionId other, Diag *diag)
{
    return !option_given(options, one) || !option_given(options, other) ||
           diag_fail(diag, "give --%s or --%s, not both", OPTIONS[one].name, OPTIONS[other].name);
}
