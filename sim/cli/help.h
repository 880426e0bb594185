/* --help, made from the tables of commands and options. */
#pragma once

#include "cli/command.h"

void help_for_program(Terminal *out);
void help_for_command(const Command *command, Terminal *out);
