/* Makes the engine's guide to a sweep's grid when the first row asks for it. It always comes from the input's
 * own code, so that no row's result depends on which row came first. */
#include <pthread.h>

#include "base/call.h"
#include "study/pipeline.h"

struct SharedGuide {
    const Subject *subject;
    const Machine *machine;
    pthread_mutex_t lock;
    bool is_made, has_sharing;
    GridGuide *guide;
};

SharedGuide *shared_guide_new(const Subject *subject, const Machine *machine)
{
    SharedGuide *shared = xcalloc(1, sizeof *shared);
    *shared = (SharedGuide){.subject = subject, .machine = machine};
    pthread_mutex_init(&shared->lock, NULL);
    return shared;
}

void shared_guide_free(SharedGuide *shared)
{
    if (!shared) return;
    grid_guide_free(shared->guide);
    pthread_mutex_destroy(&shared->lock);
    free(shared);
}

static void make_guide(SharedGuide *shared, bool needs_sharing)
{
    const Subject *subject = shared->subject;
    bool is_first = !shared->is_made;
    shared->is_made = true;
    shared->has_sharing = needs_sharing;
    if (subject->source != FROM_MODULE || subject->unmodelled) return;
    Diag ignored = {0};
    Executor *executor =
        executor_new(subject->original, &subject->launch.shape, &subject->launch.arguments, &ignored);
    diag_free(&ignored);
    if (!executor) return;
    Trace trace = executor_trace(executor);
    if (is_first) shared->guide = grid_guide_new(shared->machine, &trace);
    if (needs_sharing && shared->guide) grid_guide_add_sharing(shared->guide, shared->machine, &trace);
    executor_free(executor);
}

static void unlock(void *lock)
{
    pthread_mutex_unlock(lock);
}

const GridGuide *shared_guide_get(void *context, bool needs_sharing)
{
    SharedGuide *shared = context;
    CallGuard guard;
    pthread_mutex_lock(&shared->lock);
    call_guard(&guard, unlock, &shared->lock);
    if (!shared->is_made || needs_sharing > shared->has_sharing) make_guide(shared, needs_sharing);
    call_dismiss(&guard);
    unlock(&shared->lock);
    return shared->guide;
}
