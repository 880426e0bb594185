/* Looks things up in results, and frees them. */
#include "study/result.h"

#include <string.h>

#include "base/text.h"
#include "study/audit_result.h"
#include "study/exercise_result.h"
#include "study/program.h"

const Moment *warp_moment(const WarpHistory *warp, Cycle cycle)
{
    bool resident = cycle >= warp->first && cycle < warp->first + (Cycle)warp->moments.count;
    return resident ? &warp->moments.items[cycle - warp->first] : NULL;
}

int line_profile_order(const void *left, const void *right)
{
    const LineProfile *a = left, *b = right;
    int by_file = a->file == b->file ? 0 : strcmp(a->file, b->file);
    return by_file ? by_file : (a->line > b->line) - (a->line < b->line);
}

const char *row_status_key(RowStatus status)
{
    static const char *const keys[] = {"ok", "cannot-build", "cannot-launch", "cannot-simulate", "skipped"};
    return keys[status];
}

const char *allocator_name(Allocator allocator)
{
    return allocator == ALLOCATOR_PTXAS ? "ptxas" : "builtin";
}

const char *short_kernel_name(const char *name, Arena *arena)
{
    if (strncmp(name, "void ", 5) == 0) name += 5;
    size_t length = strlen(name), at = length;
    if (length && name[length - 1] == ')') {
        int depth = 0;
        do {
            at--;
            depth += (name[at] == ')') - (name[at] == '(');
        } while (at && depth);
    }
    return arena_strndup(arena, name, at ? at : length);
}

const char *brief_kernel_name(const char *name, Arena *arena)
{
    enum { SHORT_ENOUGH = 24, LONGEST = 72 };
    static const char UNNAMED[] = "(anonymous namespace)::";
    if (strlen(name) <= SHORT_ENOUGH) return name;
    Buffer brief = {0};
    for (const char *at = name; *at && brief.size <= LONGEST;) {
        size_t length = starts_with(at, UNNAMED) ? strlen(UNNAMED) - 2 : MAX(word_length(at), 1);
        bool is_scope = length > 1 && starts_with(at + length, "::");
        if (!is_scope) buffer_add(&brief, at, length);
        at += length + 2 * (size_t)is_scope;
    }
    name = arena_format(arena, "%.*s%s", LONGEST, buffer_text(&brief), brief.size > LONGEST ? "..." : "");
    buffer_free(&brief);
    return name;
}

const char *numbered_kernel_name(const char *name, size_t number, Arena *arena)
{
    enum { LONGEST_WHOLE = 40 };
    name = brief_kernel_name(name, arena);
    size_t length = strlen(name) > LONGEST_WHOLE ? strcspn(name, "<") : strlen(name);
    return arena_format(arena, "%.*s%s (#%zu)", (int)length, name, name[length] ? "<...>" : "", number);
}

const char *study_label(const Study *study, size_t index, Arena *arena)
{
    if (study->is_ranking) return study->sweeps[index].setting[0];
    const char *label = "";
    for (size_t axis = 0; axis < study->axes.count; axis++)
        label = arena_format(arena, "%s%s%s=%s", label, axis ? ", " : "", study->axes.items[axis],
                             study->sweeps[index].setting[axis]);
    return label;
}

const Sweep *result_sweeps(const Result *result, size_t *count)
{
    switch (result->kind) {
    case RESULT_SWEEP:
    case RESULT_RUN: *count = 1; return &result->sweep;
    case RESULT_STUDY: *count = result->study.count; return result->study.sweeps;
    case RESULT_DIFF: *count = COUNT_OF(result->diff.sweeps); return result->diff.sweeps;
    case RESULT_PROGRAM:
        *count = result->program->sweeps ? result->program->timed_count : 0;
        return result->program->sweeps;
    default: *count = 0; return NULL;
    }
}

static void explanation_free(Explanation *explanation)
{
    if (!explanation) return;
    Timeline *timeline = &explanation->timeline;
    for (size_t i = 0; i < timeline->warps.count; i++) VEC_FREE(&timeline->warps.items[i].moments);
    VEC_FREE(&timeline->warps);
    register_analysis_free(&explanation->registers);
    arena_free(&explanation->arena);
    free(explanation);
}

void row_free(Row *row)
{
    explanation_free(row->details);
    program_free(&row->program);
    prediction_free(&row->prediction);
    assumptions_free(&row->assumptions);
    VEC_FREE(&row->notes);
    arena_free(&row->arena);
}

void sweep_free(Sweep *sweep)
{
    for (size_t i = 0; i < sweep->suggestion_count; i++) row_free(&sweep->suggestions[i].pasted);
    for (size_t i = 0; i < sweep->built_count; i++) row_free(&sweep->rows[i]);
    free(sweep->rows);
    explanation_free(sweep->explanation);
    assumptions_free(&sweep->assumptions);
    buffer_free(&sweep->passes);
    arena_free(&sweep->arena);
    *sweep = (Sweep){0};
}

/* All but its sweeps. */
static void program_entries_free(ProgramReport *report)
{
    for (size_t i = 0; i < report->count; i++) assumptions_free(&report->entries[i].assumptions);
    assumptions_free(&report->assumptions);
    arena_free(&report->arena);
}

static void program_diff_free(ProgramDiff *diff)
{
    for (ProgramReport *side = diff->sides; side < diff->sides + 2; side++) {
        for (size_t i = 0; side->sweeps && i < side->timed_count; i++) sweep_free(&side->sweeps[i]);
        program_entries_free(side);
    }
    VEC_FREE(&diff->kernels);
    free(diff);
}

static void audit_free(Audit *audit)
{
    VEC_FREE(&audit->kernels);
    VEC_FREE(&audit->groups);
    VEC_FREE(&audit->archs_left_out);
    VEC_FREE(&audit->unread);
    arena_free(&audit->arena);
    free(audit);
}

void result_free(Result *result)
{
    size_t count;
    Sweep *sweeps = (Sweep *)result_sweeps(result, &count);
    for (size_t i = 0; i < count; i++) sweep_free(&sweeps[i]);
    switch (result->kind) {
    case RESULT_STUDY: arena_free(&result->study.arena); break;
    case RESULT_PROGRAM:
        program_entries_free(result->program);
        free(result->program);
        break;
    case RESULT_PROGRAM_DIFF: program_diff_free(result->program_diff); break;
    case RESULT_KERNELS:
        VEC_FREE(&result->kernels.items);
        arena_free(&result->kernels.arena);
        break;
    case RESULT_AUDIT: audit_free(result->audit); break;
    case RESULT_WORKSHEET:
        arena_free(&result->worksheet->arena);
        free(result->worksheet);
        break;
    case RESULT_MARKS:
        VEC_FREE(&result->marks->sheets);
        arena_free(&result->marks->arena);
        free(result->marks);
        break;
    case RESULT_MODEL_LIST: VEC_FREE(&result->models); break;
    case RESULT_TRACE: buffer_free(&result->trace); break;
    default: break;
    }
    memset(result, 0, sizeof *result);
}
