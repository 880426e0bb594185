/* A sweep of each of several inputs. They take the steps together, so that nvdisasm starts once for all. */
#include <string.h>

#include "base/call.h"
#include "study/pipeline.h"

enum { MOST_QUOTED_ERRORS = 5 };

typedef struct {
    Candidate *candidates;
    Pipeline *pipelines; /* one for each */
} RankingWork;

static void close_early(Pipeline *pipeline)
{
    pipeline_close(pipeline);
    *pipeline = (Pipeline){0};
}

static bool compile_candidate(void *context, size_t index, Diag *diag)
{
    (void)diag;
    const RankingWork *work = context;
    Diag *own = &work->candidates[index].diag;
    if (own->message || !pipeline_compile(&work->pipelines[index], own)) close_early(&work->pipelines[index]);
    return true;
}

static bool sweep_candidate(void *context, size_t index, Diag *diag)
{
    (void)diag;
    const RankingWork *work = context;
    Pipeline *pipeline = &work->pipelines[index];
    if (!pipeline->sweep) return true;
    pipeline_run(pipeline, &work->candidates[index].diag);
    close_early(pipeline);
    return true;
}

/* A label is free text, and a short one may occur in a message by chance. */
static bool names_input(const char *message, const char *label, const char *path)
{
    return path && strcmp(label, path) == 0 && strstr(message, path);
}

/* An assumption stands with its variants. Any other warning must say whose it is. */
static void pass_on_warnings(const Candidate *candidate, Diag *diag)
{
    const Diag *own = &candidate->diag;
    for (size_t i = 0; i < own->warnings.count; i++) {
        const char *text = own->warnings.items[i];
        bool is_plain = names_input(text, candidate->label, candidate->request.file.name);
        for (size_t j = 0; j < own->assumptions.count; j++)
            is_plain |= strcmp(own->assumptions.items[j].text, text) == 0;
        diag_warn(diag, "%s%s%s", is_plain ? "" : candidate->label, is_plain ? "" : ": ", text);
    }
}

static void settle_sweep(const Candidate *candidate, Sweep *sweep, Arena *arena)
{
    if (candidate->diag.message) {
        sweep_free(sweep);
        sweep->path = arena_strdup(arena, candidate->request.file.name);
        sweep->error = arena_strdup(arena, candidate->diag.message);
        sweep->error_status = candidate->diag.status;
    }
    const char **setting = ARENA_NEW(arena, const char *, 1);
    *setting = arena_strdup(arena, candidate->label);
    sweep->setting = setting;
}

bool ranking_run(Candidate *candidates, size_t count, Workers workers, Study *study, Diag *diag)
{
    static const char *const KEYS[] = {"input"};
    *study = (Study){.axes = {KEYS, 1}, .count = count, .is_ranking = true};
    study->sweeps = ARENA_NEW(&study->arena, Sweep, count);
    RankingWork work = {candidates, xcalloc(count, sizeof(Pipeline))};
    for (size_t i = 0; i < count; i++) {
        candidates[i].request.workers = (Workers){.jobs = (unsigned)DIVIDE_UP(workers.jobs, count)};
        work.pipelines[i] = (Pipeline){.request = &candidates[i].request, .sweep = &study->sweeps[i]};
    }
    bool ok = batch_run(workers, "compiling", count, compile_candidate, &work, diag);
    if (ok) pipelines_disassemble(work.pipelines, count, workers);
    ok = ok && batch_run(workers, "sweeping", count, sweep_candidate, &work, diag) && call_continues(diag);
    for (size_t i = 0; i < count; i++) {
        if (work.pipelines[i].sweep) pipeline_close(&work.pipelines[i]);
        pass_on_warnings(&candidates[i], diag);
        settle_sweep(&candidates[i], &study->sweeps[i], &study->arena);
    }
    free(work.pipelines);
    return ok;
}

bool ranking_check(const Study *study, Diag *diag)
{
    Buffer errors = {0};
    Status status = STATUS_OK;
    size_t failed = 0;
    for (const Sweep *sweep = study->sweeps; sweep < study->sweeps + study->count; sweep++) {
        Diag own = {0};
        if (sweep->error)
            diag_record(&own, sweep->error_status, NULL, "%s", sweep->error);
        else
            sweep_check_modelled(sweep, &own);
        if (own.message && !failed++) status = own.status;
        if (own.message && failed <= MOST_QUOTED_ERRORS) {
            bool is_named = names_input(own.message, *sweep->setting, sweep->path);
            buffer_printf(&errors, "\n%s%s%s", is_named ? "" : *sweep->setting, is_named ? "" : ": ",
                          own.message);
        }
        diag_free(&own);
    }
    if (failed)
        diag_record(diag, status, NULL, "%zu of the %zu inputs failed:%s%s", failed, study->count,
                    errors.data, failed > MOST_QUOTED_ERRORS ? "\n..." : "");
    buffer_free(&errors);
    return !failed;
}
