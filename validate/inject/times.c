/* CUPTI delivers the times of kernels late, on a thread of its own. */
#include <cupti.h>
#include <pthread.h>

#include "validate/inject/inject.h"

/* Small, since a kill loses the times in the buffer that is being filled. */
enum { ACTIVITY_BUFFER_BYTES = 256 << 10 };

typedef struct {
    uint32_t correlation;
    uint64_t kind; /* of its name and shape */
    uint64_t nanoseconds;
    bool is_from_graph;
} DeliveredTime;

typedef VEC(DeliveredTime) DeliveredTimes;

static pthread_mutex_t delivery_turn = PTHREAD_MUTEX_INITIALIZER;
static DeliveredTimes delivered;

/* Launches come in the order of their correlation numbers, and their times soon after. */
enum { RECENT_LAUNCHES = 1 << 16 };
static struct {
    uint32_t correlation, tally;
    bool is_known;
} recent[RECENT_LAUNCHES];

/* All the nodes of a graph have one correlation number. So a kind's times go to its launches in their order.
 */
typedef struct {
    Numbers tallies;
    size_t timed;
} WaitingNodes;

static VEC(WaitingNodes) waiting;
static Map waiting_numbers; /* by kind, plus 1 */

static uint64_t kind_of(const char *symbol, Dim3 grid, Dim3 cta)
{
    Digest digest = {0};
    digest_add_text(&digest, symbol);
    digest_add(&digest, (const Dim3[]){grid, cta}, 2 * sizeof(Dim3));
    return digest.low >> 1;
}

static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = malloc(ACTIVITY_BUFFER_BYTES);
    *size = *buffer ? ACTIVITY_BUFFER_BYTES : 0;
    *most_records = 0;
}

static void deliver(const CUpti_ActivityKernel9 *kernel)
{
    Dim3 grid = {kernel->gridX, kernel->gridY, kernel->gridZ},
         cta = {kernel->blockX, kernel->blockY, kernel->blockZ};
    DeliveredTime time = {kernel->correlationId, kind_of(kernel->name ? kernel->name : "", grid, cta),
                          kernel->start && kernel->end > kernel->start ? kernel->end - kernel->start : 0,
                          kernel->graphId != 0};
    pthread_mutex_lock(&delivery_turn);
    VEC_PUSH(&delivered, time);
    pthread_mutex_unlock(&delivery_turn);
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used)
{
    (void)context, (void)stream, (void)size;
    for (CUpti_Activity *record = NULL; cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;)
        if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            deliver((const CUpti_ActivityKernel9 *)record);
    free(buffer);
}

bool times_start(Diag *diag)
{
    CUptiResult result = cuptiActivityRegisterCallbacks(lend_buffer, take_buffer);
    if (result == CUPTI_SUCCESS) result = cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    return result == CUPTI_SUCCESS || diag_fail(diag, "CUPTI cannot time kernels here (error %d)", result);
}

static WaitingNodes *waiting_nodes(uint64_t kind)
{
    uint64_t *number = map_slot(&waiting_numbers, kind);
    if (!*number) {
        VEC_PUSH(&waiting, (WaitingNodes){0});
        *number = waiting.count;
    }
    return &waiting.items[*number - 1];
}

void times_expect(const Submission *submission, const LiveLaunch *launch, uint32_t tally)
{
    if (submission->is_graph) {
        WaitingNodes *nodes = waiting_nodes(kind_of(launch->symbol, launch->shape.grid, launch->shape.cta));
        VEC_PUSH(&nodes->tallies, tally);
        return;
    }
    size_t slot = submission->correlation % RECENT_LAUNCHES;
    recent[slot].correlation = submission->correlation;
    recent[slot].tally = tally;
    recent[slot].is_known = true;
}

void times_withdraw_node(uint32_t tally)
{
    for (WaitingNodes *nodes = waiting.items; nodes != waiting.items + waiting.count; nodes++) {
        Numbers *tallies = &nodes->tallies;
        for (size_t i = tallies->count; i-- > nodes->timed;) {
            if (tallies->items[i] != tally) continue;
            memmove(tallies->items + i, tallies->items + i + 1,
                    (--tallies->count - i) * sizeof *tallies->items);
            return;
        }
    }
}

/* NONE when no launch waits. */
static uint32_t take_waiting_node(uint64_t kind)
{
    WaitingNodes *nodes = waiting_nodes(kind);
    Numbers *tallies = &nodes->tallies;
    if (nodes->timed == tallies->count) return NONE;
    uint32_t tally = tallies->items[nodes->timed++];
    if (nodes->timed > tallies->count / 2) {
        tallies->count -= nodes->timed;
        memmove(tallies->items, tallies->items + nodes->timed, tallies->count * sizeof *tallies->items);
        nodes->timed = 0;
    }
    return tally;
}

static bool record_time(const DeliveredTime *time, Recorder *recorder, Diag *diag)
{
    size_t slot = time->correlation % RECENT_LAUNCHES;
    if (!time->is_from_graph && recent[slot].correlation > time->correlation)
        return true; /* it came too late */
    uint32_t tally = time->is_from_graph ? take_waiting_node(time->kind)
                     : recent[slot].is_known && recent[slot].correlation == time->correlation
                         ? recent[slot].tally
                         : NONE;
    if (tally == NONE)
        return recorder_add_note(recorder,
                                 "some kernels ran without a launch call, as those in a conditional node of "
                                 "a graph do; the recording lacks them",
                                 diag);
    return !time->nanoseconds || recorder_add_time(recorder, tally, time->nanoseconds, diag);
}

bool times_record(Recorder *recorder, Diag *diag)
{
    pthread_mutex_lock(&delivery_turn);
    DeliveredTimes times = delivered;
    delivered = (DeliveredTimes){0};
    pthread_mutex_unlock(&delivery_turn);
    bool recorded = true;
    for (size_t i = 0; recorded && i < times.count; i++)
        recorded = record_time(&times.items[i], recorder, diag);
    VEC_FREE(&times);
    return recorded;
}
