/* The targets that read a lecturer's set and a student's sheet. Other targets cover the simulator, so these
 * give the checker fixed figures. */
#include <assert.h>
#include <string.h>

#include "fuzz/targets.h"
#include "report/report.h"
#include "study/exercises.h"

static const char SET[] = "regsim exercises 1\n"
                          "vary n 2..4\n"
                          "trace t\n"
                          "  regsim trace 2; grid 1; block 64; shared 256; buffer x 1K; input sum\n"
                          "  LDG v, x[4*id]; STS shared[4*thread], v; BAR\n"
                          "  repeat ${n} { LDS v, shared[4*(63 - thread)]; FADD sum, sum, v }\n"
                          "  STG x[4*id], sum\n"
                          "end\n"
                          "run r = t\n"
                          "exercise number\n ask How many?\n answer r.cycles\n"
                          "exercise change\n ask Change it.\n show r\n goal yours.cycles < 5\n";

static json_t *fixed_figures(const InputFile *trace, RunFlags flags, Diag *diag)
{
    (void)trace, (void)flags, (void)diag;
    return json_pack("{si s{si}}", "cycles", 100, "busy", "issue", 1);
}

static void render_and_free(Result *result, bool is_whole)
{
    Buffer text = {0};
    if (is_whole) {
        report_text(result, (TextStyle){.width = PLAIN_TEXT_WIDTH}, &text);
        report_json(result, (WordList){0}, &text);
        report_csv(result, &text);
        assert(!strchr(text.data, '\x1b') && "a student's text must not drive the terminal");
    }
    buffer_free(&text);
    result_free(result);
}

bool fuzz_exercises(const uint8_t *bytes, size_t size, Diag *diag)
{
    Result result = {.kind = RESULT_WORKSHEET, .worksheet = xcalloc(1, sizeof(Worksheet))};
    bool ok = worksheet_make(&(InputFile){"input", size ? (const void *)bytes : "", size}, "ada",
                             fixed_figures, result.worksheet, diag);
    render_and_free(&result, ok);
    return ok;
}

bool fuzz_answers(const uint8_t *bytes, size_t size, Diag *diag)
{
    Result result = {.kind = RESULT_MARKS, .marks = xcalloc(1, sizeof(Markbook))};
    bool ok = marks_make(&(InputFile){"set", SET, strlen(SET)},
                         &(InputFile){"input", size ? (const void *)bytes : "", size}, 1, fixed_figures,
                         result.marks, diag);
    assert(ok && "no sheet stops the marking");
    ok = marks_check(result.marks, diag);
    render_and_free(&result, true);
    return ok;
}
