/* How to get the best variant from one's own build, checked by doing it. */
#include "study/pipeline.h"
#include "toolchain/module.h"

static void word_for_cuda(Sweep *sweep, const Subject *subject, Suggestion *suggestion)
{
    Variant variant = sweep->best->variant;
    if (variant.kind == VARIANT_SPLIT) {
        suggestion->text = arena_format(
            &sweep->arena, "setmaxnreg.dec.sync.aligned.u32 %u;\nsetmaxnreg.inc.sync.aligned.u32 %u;",
            variant.value, variant.consumer);
        suggestion->where = "in place of each setmaxnreg.dec and .inc in its source";
        return;
    }
    unsigned threads = launch_warps_per_cta(&sweep->launch) * WARP_SIZE;
    suggestion->text = variant.kind == VARIANT_CAP
                           ? arena_format(&sweep->arena, "__maxnreg__(%u)", variant.value)
                           : arena_format(&sweep->arena, "__launch_bounds__(%u, %u)", threads, variant.value);
    suggestion->where = "before the kernel's name in its source";
    if (variant.kind == VARIANT_CAP && subject_is_relocatable(subject))
        suggestion->where =
            arena_format(&sweep->arena, "%s, and build the functions that it calls with -maxrregcount=%u",
                         suggestion->where, variant.value);
    if (variant.spill_to_shared) suggestion->statement = CUDA_SPILL_PRAGMA;
}

/* With the built-in allocator there may be no source, and ptxas is not called. */
static void suggest_unchecked(Sweep *sweep, const Subject *subject)
{
    word_for_cuda(sweep, subject, &sweep->suggestions[sweep->suggestion_count++]);
}

static bool check_advice(const Pipeline *pipeline, Advice *advice, Diag *diag)
{
    Sweep *sweep = pipeline->sweep;
    Suggestion *suggestion = &sweep->suggestions[sweep->suggestion_count++];
    suggestion->text = arena_strdup(&sweep->arena, advice->text);
    suggestion->where = arena_strdup(&sweep->arena, advice->where);
    suggestion->statement = advice->statement ? arena_strdup(&sweep->arena, advice->statement) : NULL;
    Row *pasted = &suggestion->pasted;
    row_take_build(pipeline, pasted, sweep->best->variant, &advice->build);
    bool same = pasted->status == ROW_OK && digest_equal(pasted->code, sweep->best->code);
    if (same)
        row_share_outcome(pasted, sweep->best);
    else if (pasted->status == ROW_OK && !row_time(pipeline, pasted, &advice->build, diag))
        return false;
    suggestion->check = same ? CHECK_SAME_CODE : pasted->status == ROW_OK ? CHECK_OTHER_CODE : CHECK_FAILED;
    return true;
}

static bool suggest_in_form(const Pipeline *pipeline, AdviceForm form, Diag *diag)
{
    const Subject *subject = pipeline->subject;
    const Module *module = subject->compiled.module;
    const Row *best = pipeline->sweep->best;
    unsigned threads = (unsigned)dim3_count(subject->launch.shape.cta);
    Advice advice = {0}, as_bounds = {0};
    bool ok = advice_make(module, subject->kernel, best->variant, threads, form, &advice, diag);
    /* nvcc has __maxnreg__ only from CUDA 12.4. Bounds for as many blocks are the nearest that it has before.
     */
    if (ok && form == ADVICE_IN_SOURCE && best->variant.kind == VARIANT_CAP && advice.build.refusal) {
        Variant blocks = {.kind = VARIANT_CTAS,
                          .value = best->step.occupancy.ctas_per_sm,
                          .spill_to_shared = best->variant.spill_to_shared};
        ok = advice_make(module, subject->kernel, blocks, threads, form, &as_bounds, diag);
    }
    Advice *chosen = as_bounds.text && !as_bounds.build.refusal ? &as_bounds : &advice;
    ok = ok && (!chosen->text || check_advice(pipeline, chosen, diag));
    advice_free(&advice);
    advice_free(&as_bounds);
    return ok;
}

static bool is_surer(const Suggestion *one, const Suggestion *other)
{
    if (one->check == CHECK_FAILED || other->check == CHECK_SAME_CODE) return false;
    return other->check == CHECK_FAILED || one->pasted.prediction.time_us < other->pasted.prediction.time_us;
}

static void word_for_producer(Sweep *sweep, const Subject *subject, Producer producer)
{
    Suggestion *suggestion = sweep->suggestions;
    Variant variant = sweep->best->variant;
    if (producer == PRODUCER_TRITON) {
        suggestion->text = arena_format(&sweep->arena, "maxnreg=%u", variant.value);
        suggestion->where = "among the keywords of the launch, or of its triton.Config";
        return;
    }
    word_for_cuda(sweep, subject, suggestion);
    if (variant.kind == VARIANT_SPLIT) return;
    if (producer == PRODUCER_NUMBA) {
        unsigned threads = launch_warps_per_cta(&sweep->launch) * WARP_SIZE;
        suggestion->text =
            variant.kind == VARIANT_CAP
                ? arena_format(&sweep->arena, "max_registers=%u", variant.value)
                : arena_format(&sweep->arena, "launch_bounds=(%u, %u)", threads, variant.value);
        suggestion->where = "among the keywords of its cuda.jit";
    }
    if (bounds_are_declared(&subject->kernel->bounds))
        suggestion->where = arena_format(&sweep->arena, "%s, in place of its own bounds", suggestion->where);
}

/* All that a producer makes of its keyword or attribute is a directive of PTX, or for Numba's cap a flag of
 * ptxas, so the check of that holds for it. */
static bool suggest_for_producer(const Pipeline *pipeline, Diag *diag)
{
    Sweep *sweep = pipeline->sweep;
    Producer producer = pipeline->request->producer;
    if (sweep->allocator == ALLOCATOR_BUILTIN) suggest_unchecked(sweep, pipeline->subject);
    if (!sweep->suggestion_count && producer == PRODUCER_NUMBA &&
        !suggest_in_form(pipeline, ADVICE_AS_FLAG, diag))
        return false;
    if (!sweep->suggestion_count && !suggest_in_form(pipeline, ADVICE_IN_SOURCE, diag)) return false;
    word_for_producer(sweep, pipeline->subject, producer);
    return true;
}

bool pipeline_suggest(const Pipeline *pipeline, Diag *diag)
{
    Sweep *sweep = pipeline->sweep;
    if (!sweep->worth_changing) return true;
    workers_report(pipeline->request->workers, "checking the advice", 0, 0);
    if (pipeline->request->producer) return suggest_for_producer(pipeline, diag);
    if (sweep->allocator == ALLOCATOR_BUILTIN) {
        suggest_unchecked(sweep, pipeline->subject);
        return true;
    }
    if (!suggest_in_form(pipeline, ADVICE_IN_SOURCE, diag) ||
        !suggest_in_form(pipeline, ADVICE_AS_FLAG, diag))
        return false;
    Suggestion *suggestions = sweep->suggestions;
    if (sweep->suggestion_count == 2 && is_surer(&suggestions[1], &suggestions[0])) {
        Suggestion first = suggestions[0];
        suggestions[0] = suggestions[1];
        suggestions[1] = first;
    }
    return true;
}
