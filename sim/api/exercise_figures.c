/* Runs what an exercise names, with the flags of the command. */
#include <string.h>

#include "api/answers.h"
#include "report/data/data.h"

/* Nothing here compiles, or writes a file. */
#define EXERCISE_RUN_FLAGS                                                                                   \
    (MODEL_FLAGS | TAKES(GRID) | TAKES(BLOCK) | TAKES(CLUSTER) | TAKES(SMEM) | TAKES(VARIANT) | TAKES(EXACT))

static bool take_flags(RunFlags flags, OptionSet accepted, OptionValues *options, Diag *diag)
{
    for (const RunFlag *flag = flags.items; flag < flags.items + flags.count; flag++) {
        OptionId id = 0;
        while (id < OPTION_COUNT && !(accepted >> id & 1 && strcmp(flag->name, OPTIONS[id].name) == 0)) id++;
        if (id == OPTION_COUNT) return diag_fail(diag, "it cannot take --%s", flag->name);
        if (!options_add(options, id, flag->value, diag)) return false;
    }
    return true;
}

static bool run_trace(OptionValues *options, Arena *arena, Result *result, Diag *diag)
{
    if (!options_add(options, OPTION_NO_CACHE, NULL, diag) || !answer_run(options, arena, result, diag))
        return false;
    const Row *row = result->sweep.rows;
    return row->status == ROW_OK || diag_fail(diag, "%s has no time: %s", row->name, row->reason);
}

static json_t *figures_of(const Result *result)
{
    Buffer text = {0};
    report_json(result, (WordList){0}, &text);
    json_t *whole = json_loads(buffer_text(&text), 0, NULL);
    buffer_free(&text);
    if (!whole) memory_exhausted();
    if (result->kind == RESULT_OCCUPANCY) return whole;
    json_t *variant = json_incref(json_array_get(json_object_get(whole, "variants"), 0));
    json_object_del(variant, "lines");
    json_decref(whole);
    return variant;
}

json_t *exercise_figures(const InputFile *trace, RunFlags flags, Diag *diag)
{
    Arena arena = {0};
    OptionValues options = {0};
    Result result = {0};
    if (trace) VEC_PUSH(&options.inputs, *trace);
    bool ok = take_flags(flags, trace ? EXERCISE_RUN_FLAGS : OCCUPANCY_FLAGS, &options, diag) &&
              (trace ? run_trace(&options, &arena, &result, diag)
                     : answer_occupancy(&options, &arena, &result, diag));
    json_t *figures = ok ? figures_of(&result) : NULL;
    result_free(&result);
    options_free(&options);
    arena_free(&arena);
    return figures;
}
