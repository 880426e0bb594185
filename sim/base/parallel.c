#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/memory.h"

typedef struct {
    atomic_size_t next;
    size_t count;
    void (*work)(void *context, size_t index);
    void *context;
} Queue;

static void *drain(void *argument)
{
    Queue *queue = argument;
    for (size_t index; (index = queue->next++) < queue->count;) queue->work(queue->context, index);
    return NULL;
}

void parallel_for(size_t count, unsigned jobs, void (*work)(void *context, size_t index), void *context)
{
    Queue queue = {.count = count, .work = work, .context = context};
    size_t wanted = MIN(jobs, count), started = 0;
    pthread_t *threads = xcalloc(wanted, sizeof *threads);
    /* This thread works too, so a thread that cannot start only costs time. */
    while (started + 1 < wanted && pthread_create(&threads[started], NULL, drain, &queue) == 0) started++;
    drain(&queue);
    while (started) pthread_join(threads[--started], NULL);
    free(threads);
}

unsigned processor_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed) : 1;
}
