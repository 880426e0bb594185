#include "cli/command.h"

#include <string.h>

#include "base/words.h"
#include "cli/help.h"
#include "cli/settings.h"

const Command *const COMMANDS[] = {
#define COMMAND(name) &(name),
#include "cli/commands.def"
#undef COMMAND
    NULL};

static const Command *find_command(const char *name, Diag *diag)
{
    const char *names[COUNT_OF(COMMANDS)] = {0};
    size_t count = 0;
    for (; COMMANDS[count]; count++) {
        names[count] = COMMANDS[count]->name;
        if (strcmp(name, names[count]) == 0) return COMMANDS[count];
    }
    const char *nearest = nearest_word(name, names, count);
    if (strpbrk(name, "./"))
        diag_record(diag, STATUS_BAD_INPUT, NULL, "a command comes first, as in: regsim sweep %s", name);
    else if (nearest)
        diag_record(diag, STATUS_BAD_INPUT, NULL, "no command '%s'; did you mean '%s'?", name, nearest);
    else
        diag_record(diag, STATUS_BAD_INPUT, NULL, "no command '%s'; 'regsim --help' lists them", name);
    return NULL;
}

static bool check_operands(const Command *command, const Options *options, Diag *diag)
{
    if (options->operands.count > command->most_operands)
        return diag_fail(diag, "unexpected '%s'; the form is: regsim %s %s",
                         options->operands.items[command->most_operands], command->name, command->operands);
    return options->operands.count >= command->least_operands ||
           diag_fail(diag, "name the input: regsim %s %s", command->name, command->operands);
}

static bool run_command(const Command *command, int argc, char **argv, Terminal *out, Diag *diag)
{
    Options options;
    bool ok = options_parse(argc, argv, command->options | TAKES(HELP), &options, diag);
    const char *page = option_text(&options, OPTION_HTML);
    if (ok && option_given(&options, OPTION_HELP))
        help_for_command(command, out);
    else if (ok)
        ok = check_operands(command, &options, diag) &&
             (!page || check_output_is_not_input(&options, page, diag)) && command->run(&options, out, diag);
    options_free(&options);
    return ok;
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

bool command_line_run(int argc, char **argv, Terminal *out, Diag *diag)
{
    if (argc < 2 || (argc == 2 && asks_for_help(argv[1]))) {
        help_for_program(out);
        return argc == 2 || diag_fail(diag, "name a command");
    }
    if (strcmp(argv[1], "--version") == 0) {
        terminal_put(out, STYLE_PLAIN, "regsim " REGSIM_VERSION "\n");
        return true;
    }
    const Command *command = find_command(argv[asks_for_help(argv[1]) ? 2 : 1], diag);
    if (!command) return false;
    if (!asks_for_help(argv[1])) return run_command(command, argc - 1, argv + 1, out, diag);
    help_for_command(command, out);
    return true;
}
