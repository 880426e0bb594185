#include "study/recommend.h"

#include "toolchain/advice.h"

/* With the built-in allocator there may be no source, and ptxas is not called. */
static void suggest_unchecked(const Subject *subject, Variant variant, Paste *paste)
{
    Arena *arena = &paste->pasted.arena;
    unsigned threads = launch_warps_per_block(&subject->launch) * WARP_SIZE;
    paste->text = variant.kind == VARIANT_CAP
                      ? arena_format(arena, "__maxnreg__(%u)", variant.value)
                      : arena_format(arena, "__launch_bounds__(%u, %u)", threads, variant.value);
    paste->where = "before the kernel's name in its source";
    if (variant.spill_to_shared) paste->statement = CUDA_SPILL_PRAGMA;
}

/* Takes the advice's build. */
static bool check_paste(const Subject *subject, const Machine *machine, const Row *row, Advice *advice,
                        Paste *paste, Diag *diag)
{
    Row *pasted = &paste->pasted;
    paste->text = arena_strdup(&pasted->arena, advice->text);
    paste->where = arena_strdup(&pasted->arena, advice->where);
    paste->statement = advice->statement;
    pasted->candidate = (Candidate){.variant = row->candidate.variant, .build = advice->build};
    advice->build = (Build){0};
    row_assess(pasted, subject, machine);
    bool same =
        pasted->status == ROW_OK && digest_equal(pasted->candidate.build.code, row->candidate.build.code);
    if (same)
        row_share_outcome(pasted, row);
    else if (pasted->status == ROW_OK && !row_simulate(pasted, subject, machine, diag))
        return false;
    paste->check = same ? CHECK_SAME_CODE : pasted->status == ROW_OK ? CHECK_OTHER_CODE : CHECK_FAILED;
    return true;
}

static bool add_way(const Subject *subject, const Machine *machine, const Row *row, AdviceForm form,
                    Recommendation *recommendation, Diag *diag)
{
    Advice advice = {0};
    bool ok = advice_make(subject->module, subject->kernel, row->candidate.variant,
                          (unsigned)dim3_count(subject->launch.block), form, &advice, diag);
    if (ok && advice.text)
        ok =
            check_paste(subject, machine, row, &advice, &recommendation->ways[recommendation->count++], diag);
    advice_free(&advice);
    return ok;
}

static bool is_surer(const Paste *one, const Paste *other)
{
    if (one->check == CHECK_FAILED || other->check == CHECK_SAME_CODE) return false;
    return other->check == CHECK_FAILED || one->pasted.prediction.time_us < other->pasted.prediction.time_us;
}

bool recommend(const Subject *subject, const Machine *machine, const Row *row, Recommendation *recommendation,
               Diag *diag)
{
    *recommendation = (Recommendation){0};
    Paste *ways = recommendation->ways;
    if (subject->allocator == ALLOCATOR_BUILTIN) {
        suggest_unchecked(subject, row->candidate.variant, &ways[recommendation->count++]);
        return true;
    }
    if (!add_way(subject, machine, row, ADVICE_IN_SOURCE, recommendation, diag) ||
        !add_way(subject, machine, row, ADVICE_AS_FLAG, recommendation, diag))
        return false;
    if (recommendation->count == 2 && is_surer(&ways[1], &ways[0])) {
        Paste first = ways[0];
        ways[0] = ways[1];
        ways[1] = first;
    }
    return true;
}

void recommendation_free(Recommendation *recommendation)
{
    for (size_t i = 0; i < recommendation->count; i++) row_free(&recommendation->ways[i].pasted);
    recommendation->count = 0;
}
