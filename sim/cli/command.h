/* The program's commands. Each is defined in NAME_command.c and listed in commands.def. */
#pragma once

#include "cli/options.h"
#include "report/terminal.h"

typedef struct {
    const char *name;
    const char *operands; /* as the usage line shows them */
    size_t least_operands, most_operands;
    const char *summary;
    OptionSet options;    /* --help comes by itself */
    const char *examples; /* one command a line */
    /* What it adds to `out` goes to standard output, also when it fails. */
    bool (*run)(const Options *options, Terminal *out, Diag *diag);
} Command;

#define COMMAND(name) extern const Command name;
#include "cli/commands.def"
#undef COMMAND

/* Ends with NULL. */
extern const Command *const COMMANDS[];

/* Parses the whole command line and runs it. */
bool command_line_run(int argc, char **argv, Terminal *out, Diag *diag);
