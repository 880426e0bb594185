#include "cli/command.h"
#include "cli/settings.h"
#include "report/json.h"
#include "report/page.h"
#include "report/text.h"

enum { MOST_PERCENT = 1000000 };

/* Given twice, each of these is first for A and then for B. */
static const OptionId SIDED_OPTIONS[] = {OPTION_VARIANT, OPTION_TOOLKIT, OPTION_GPU};

static const char *for_side(WordList words, size_t side)
{
    return words.count ? words.items[MIN(side, words.count - 1)] : NULL;
}

static bool read_side(const Options *options, size_t side, Arena *arena, DiffSide *settings, Diag *diag)
{
    const char *path = for_side((WordList){options->operands.items, options->operands.count}, side);
    const char *variant = for_side(option_words(options, OPTION_VARIANT), side);
    const char *gpu = for_side(option_words(options, OPTION_GPU), side);
    if (!request_from_options(options, path, arena, &settings->request, diag)) return false;
    settings->request.toolkit = for_side(option_words(options, OPTION_TOOLKIT), side);
    return variant_parse(variant ? variant : "default", &settings->variant, diag) &&
           machine_configure(gpu ? gpu : DEFAULT_MODEL, option_words(options, OPTION_SET), &settings->machine,
                             diag);
}

static bool check_two_sides(const Options *options, Diag *diag)
{
    bool differ = options->operands.count == 2;
    for (size_t i = 0; i < COUNT_OF(SIDED_OPTIONS); i++) {
        if (!option_at_most(options, SIDED_OPTIONS[i], 2, diag)) return false;
        differ |= option_words(options, SIDED_OPTIONS[i]).count == 2;
    }
    return differ || diag_fail(diag, "name two inputs, or give --variant, --toolkit or --gpu twice");
}

static bool run_diff(const Options *options, Terminal *out, Diag *diag)
{
    Arena arena = {0};
    DiffSide sides[2];
    Diff diff = {0};
    double limit = 0;
    bool ok = check_two_sides(options, diag) &&
              option_real(options, OPTION_FAIL_IF_SLOWER, 0, MOST_PERCENT, &limit, diag) &&
              read_side(options, 0, &arena, &sides[0], diag) &&
              read_side(options, 1, &arena, &sides[1], diag) && diff_run(&diff, sides, diag);
    if (ok && option_given(options, OPTION_JSON))
        json_print(diff_json(&diff), diag, &out->text);
    else if (ok)
        diff_text(&diff, out);
    const char *page = option_text(options, OPTION_HTML);
    ok = ok && (!page || diff_page(&diff, page, diag));
    ok = ok && sweep_check_modelled(&diff.sweeps[0], diag) && sweep_check_modelled(&diff.sweeps[1], diag) &&
         (!option_given(options, OPTION_FAIL_IF_SLOWER) || diff_check_slowdown(&diff, limit, diag));
    diff_free(&diff);
    arena_free(&arena);
    return ok;
}

const Command DIFF_COMMAND = {
    .name = "diff",
    .operands = "A [B]",
    .least_operands = 1,
    .most_operands = 2,
    .summary = "set two sources, builds or toolkits side by side",
    .options =
        INPUT_OPTIONS | EFFORT_OPTIONS | TAKES(VARIANT) | TAKES(FAIL_IF_SLOWER) | TAKES(JSON) | TAKES(HTML),
    .examples = "regsim diff old.cu new.cu --fail-if-slower 5\n"
                "regsim diff app.cu --variant default --variant cap=64\n"
                "regsim diff app.cu --toolkit /opt/cuda-12.4 --toolkit /opt/cuda-13.0",
    .run = run_diff,
};
