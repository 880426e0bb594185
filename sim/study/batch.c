#include "study/batch.h"

#include <stdatomic.h>

#include "base/parallel.h"

typedef struct {
    Progress *progress;
    const char *stage;
    Task *task;
    void *context;
    Diag *diags;
    size_t count;
    atomic_size_t done, failed_at;
} Batch;

static void run_one(void *context, size_t index)
{
    Batch *batch = context;
    if (index > batch->failed_at) return;
    if (!batch->task(batch->context, index, &batch->diags[index])) batch->failed_at = index;
    size_t done = ++batch->done;
    if (batch->progress) batch->progress(batch->stage, done, batch->count);
}

bool batch_run(Workers workers, const char *stage, size_t count, Task *task, void *context, Diag *diag)
{
    Batch batch = {workers.progress, stage, task, context, xcalloc(count, sizeof(Diag)), count, 0, count};
    if (workers.progress && count) workers.progress(stage, 0, count);
    parallel_for(count, workers.jobs, run_one, &batch);
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        if (ok) diag_merge(diag, &batch.diags[i]);
        ok = ok && !batch.diags[i].message;
        diag_free(&batch.diags[i]);
    }
    free(batch.diags);
    return ok;
}
