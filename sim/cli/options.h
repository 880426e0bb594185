/* The command line's flags, as typed. The table is options.def. */
#pragma once

#include <stdint.h>

#include "base/diag.h"

typedef enum {
#define OPTION(id, ...) OPTION_##id,
#include "cli/options.def"
#undef OPTION
    OPTION_COUNT
} OptionId;

typedef uint64_t OptionSet;
#define TAKES(id) ((OptionSet)1 << OPTION_##id)
_Static_assert(OPTION_COUNT <= 64, "an OptionSet has one bit for each option");

typedef struct {
    const char *name;
    const char *value; /* NULL for a switch */
    const char *help;
    enum { ONCE, REPEATED } repeats;
    char letter;
} OptionInfo;

extern const OptionInfo OPTIONS[OPTION_COUNT];

/* The strings are those of argv. */
typedef struct {
    VEC(const char *) values[OPTION_COUNT];
    VEC(const char *) operands;
} Options;

/* argv[0] is the command's name. Call options_free after a failure too. */
bool options_parse(int argc, char **argv, OptionSet accepted, Options *options, Diag *diag);
void options_free(Options *options);

bool option_given(const Options *options, OptionId id);
/* Its last value, or NULL. */
const char *option_text(const Options *options, OptionId id);
/* These leave `value` alone when the option is absent. */
bool option_integer(const Options *options, OptionId id, int64_t min, int64_t max, int64_t *value,
                    Diag *diag);
bool option_real(const Options *options, OptionId id, double min, double max, double *value, Diag *diag);

bool option_require(const Options *options, OptionId id, Diag *diag);
bool option_at_most(const Options *options, OptionId id, size_t times, Diag *diag);
bool options_exclusive(const Options *options, OptionId one, OptionId other, Diag *diag);
