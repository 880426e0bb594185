#include <errno.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/progress.h"
#include "toolchain/interrupt.h"

static void out_of_memory(void)
{
    progress_clear();
    fputs("regsim: out of memory; try --jobs 1, or a smaller input\n", stderr);
    _exit(STATUS_BAD_INPUT);
}

static void *allocate_for_json(size_t size)
{
    return xrealloc(NULL, size, 1);
}

/* A message of several lines is laid out already, and may hold a line to copy. */
static void print_message(const char *lead, const char *message)
{
    Terminal errors = terminal_for(STDERR_FILENO);
    if (isatty(STDERR_FILENO) && !strchr(message, '\n'))
        terminal_paragraph(&errors, lead, "%s", message);
    else
        buffer_printf(&errors.text, "%s%s\n", lead, message);
    fputs(errors.text.data, stderr);
    terminal_free(&errors);
}

static void write_results(const Buffer *text, Diag *diag)
{
    if (fwrite(buffer_text(text), 1, text->size, stdout) == text->size && fflush(stdout) == 0) return;
    int error = errno;
    diag_free(diag);
    diag_record(diag, STATUS_BAD_INPUT, NULL, "cannot write to standard output: %s", strerror(error));
}

int main(int argc, char **argv)
{
    toolchain_clean_up_on_signals();
    signal(SIGXFSZ, SIG_IGN); /* a write past the file size limit then fails like any other */
    memory_on_exhaustion(out_of_memory);
    json_set_alloc_funcs(allocate_for_json, free);

    Terminal out = terminal_for(STDOUT_FILENO);
    Diag diag = {0};
    command_line_run(argc, argv, &out, &diag);
    progress_clear();
    for (size_t i = 0; i < diag.warnings.count; i++) print_message("warning: ", diag.warnings.items[i]);
    write_results(&out.text, &diag);
    if (diag.message) print_message("regsim: ", diag.message);

    Status status = diag.status;
    diag_free(&diag);
    terminal_free(&out);
    return (int)status;
}
