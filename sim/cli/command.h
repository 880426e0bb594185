/* The regsim command: flags in, text out. The work is done by the library and by validate/. */
#pragma once

#include "api/options.h"
#include "regsim.h"
#include "report/text/text.h"

/* commands.c */

typedef enum {
    COMMAND_SWEEP,
    COMMAND_RUN,
    COMMAND_TRACE,
    COMMAND_DIFF,
    COMMAND_RECORD,
    COMMAND_KERNELS,
    COMMAND_AUDIT,
    COMMAND_OCCUPANCY,
    COMMAND_GPUS,
    COMMAND_CALIBRATE,
    COMMAND_VALIDATE,
    COMMAND_EXERCISES,
    COMMAND_MARK,
    COMMAND_COUNT
} CommandId;

typedef struct {
    CommandId id;
    const char *name;
    const char *operands; /* as the usage line shows them */
    size_t least_operands, most_operands;
    const char *summary;
    OptionSet options;    /* --help comes by itself */
    const char *examples; /* one command a line */
} Command;

/* In the order of the help; ends with NULL. */
extern const Command *const COMMANDS[];

/* command_line.c */

/* Gives the command to run, with its flags and its operands as their `inputs`. NULL when there is none: after
 * a failure, or once the help or the version is in `out`. The caller frees `flags` in any case. */
const Command *command_line_read(int argc, char **argv, OptionValues *flags, Terminal *out, Diag *diag);

/* help.c: made from the tables of commands and options */

void help_for_program(Terminal *out);
void help_for_command(const Command *command, Terminal *out);

/* client.c */

/* What to pass to the library for these flags, with text in that style. */
regsim_options *client_options(const Command *command, const OptionValues *flags, TextStyle style);
/* Adds the report that the flags ask for to `out`, writes their files, and takes the warnings and the error.
 */
void client_deliver(const regsim_result *result, const Command *command, const OptionValues *flags,
                    Terminal *out, Diag *diag);

/* measuring.c. What they add to `out` is printed also when they fail. */

bool calibrate_command(const OptionValues *flags, Terminal *out, Diag *diag);
bool validate_command(const OptionValues *flags, Terminal *out, Diag *diag);

/* record.c. Gives the program's exit status. */

int record_command(const OptionValues *flags, Terminal *out, Diag *diag);

/* files.c */

/* The path as it can be opened and passed to tools. A bundled workload or measurement is looked for beside
 * the installed program when the working folder lacks it. */
const char *input_path(const char *typed, Arena *arena);
/* Whether the flag's file is the model that calibrate starts from, or the baseline that audit compares with.
 */
bool updates_in_place(const Command *command, const OptionValues *flags, OptionId id);
/* Refuses any other output that the command line also names as an input, or that holds source or code. Other
 * inputs, such as headers and data, are then safe from file_write. */
bool guard_outputs(const Command *command, const OptionValues *flags, Diag *diag);
/* Refuses at once a file that another flag names too, or that could not be written after long work. */
bool check_destination(const OptionValues *flags, OptionId id, Diag *diag);

/* console.c */

/* For the stream with that file descriptor. A pipe or file gets 80 columns of plain ASCII. */
Terminal terminal_for(int descriptor);
/* One line on standard error, if that is a terminal. Safe from any thread. */
void progress_show(void *unused, const char *stage, size_t done, size_t total);
void progress_clear(void);
/* The warnings, the results, then the error, which a failure to write the results replaces. */
void console_print(const Buffer *results, Diag *diag);
