/* From the command's flags to the library's options, and from its result to what the command puts out. */
#include <string.h>

#include "cli/command.h"

#define OWN_FLAGS (TAKES(JSON) | TAKES(CSV) | TAKES(HTML) | TAKES(OUTPUT) | TAKES(SARIF) | TAKES(SAVE))

regsim_options *client_options(const Command *command, const OptionValues *flags, TextStyle style)
{
    Arena arena = {0};
    regsim_options *options = regsim_options_new();
    for (size_t i = 0; i < flags->inputs.count; i++) {
        const char *operand = flags->inputs.items[i].name;
        if (command->id == COMMAND_GPUS)
            regsim_options_add(options, "gpu", operand);
        else
            regsim_options_add_path(options, input_path(operand, &arena));
    }
    for (int id = 0; id < FLAG_COUNT; id++)
        for (size_t i = 0; i < flags->values[id].count && !(OWN_FLAGS >> id & 1); i++)
            regsim_options_add(options, OPTIONS[id].name, flags->values[id].items[i]);
    if (option_given(flags, OPTION_HTML)) regsim_options_add(options, "details", NULL);
    if (option_given(flags, OPTION_CSV) && command->id == COMMAND_SWEEP)
        regsim_options_add(options, "no-advice", NULL);
    /* Programs that read JSON or CSV count on a time in every row. */
    bool is_for_a_person = !option_given(flags, OPTION_JSON) && !option_given(flags, OPTION_CSV);
    if (command->id == COMMAND_SWEEP && is_for_a_person && !option_given(flags, OPTION_SCREEN))
        regsim_options_add(options, "screen", NULL);
    regsim_options_add(options, "width", arena_format(&arena, "%u", style.width));
    if (style.colour) regsim_options_add(options, "colour", NULL);
    if (style.unicode) regsim_options_add(options, "unicode", NULL);
    regsim_options_on_progress(options, progress_show, NULL);
    arena_free(&arena);
    return options;
}

/* NULL when the call left nothing to show. */
static char *take_report(const regsim_result *result, regsim_format format, Diag *diag)
{
    char *report = regsim_result_report(result, format);
    if (!report && regsim_result_status(result) == REGSIM_OK)
        diag_record(diag, STATUS_BAD_INPUT, NULL, "out of memory for the report");
    return report;
}

static void write_report(const regsim_result *result, regsim_format format, const char *path, Diag *diag)
{
    char *report = take_report(result, format, diag);
    if (report) file_write(path, report, strlen(report), diag);
    regsim_report_free(report);
}

static regsim_format chosen_format(const Command *command, const OptionValues *flags)
{
    bool writes_marks = command->id == COMMAND_MARK && option_given(flags, OPTION_OUTPUT);
    return option_given(flags, OPTION_JSON)                  ? REGSIM_JSON
           : option_given(flags, OPTION_CSV) || writes_marks ? REGSIM_CSV
           : option_given(flags, OPTION_SARIF)               ? REGSIM_SARIF
                                                             : REGSIM_TEXT;
}

static void show_report(const regsim_result *result, const Command *command, const OptionValues *flags,
                        Terminal *out, Diag *diag)
{
    char *report = take_report(result, chosen_format(command, flags), diag);
    if (report && command->id == COMMAND_TRACE)
        terminal_put(out, STYLE_PLAIN, report); /* a trace keeps the names in its input as they are */
    else if (report)
        buffer_puts(&out->text, report);
    regsim_report_free(report);
}

void client_deliver(const regsim_result *result, const Command *command, const OptionValues *flags,
                    Terminal *out, Diag *diag)
{
    const char *warning, *output = option_text(flags, OPTION_OUTPUT), *page = option_text(flags, OPTION_HTML);
    for (size_t i = 0; (warning = regsim_result_warning(result, i)); i++) diag_warn(diag, "%s", warning);
    if (output)
        write_report(result, chosen_format(command, flags), output, diag);
    else
        show_report(result, command, flags, out, diag);
    if (page) write_report(result, REGSIM_HTML, page, diag);
    regsim_status status = regsim_result_status(result);
    const char *baseline = option_text(flags, OPTION_SAVE);
    /* Or a gate that failed would pass when run again. */
    if (status != REGSIM_OK && updates_in_place(command, flags, OPTION_SAVE))
        diag_warn(diag, "%s is left as it was; to accept the changes, save without --baseline", baseline);
    else if (baseline)
        write_report(result, REGSIM_BASELINE, baseline, diag);
    if (status != REGSIM_OK)
        diag_record(diag, status == REGSIM_OUT_OF_MEMORY ? STATUS_BAD_INPUT : (Status)status, NULL, "%s",
                    regsim_result_error(result));
}
