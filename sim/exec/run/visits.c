#include "exec/run/run.h"

/* They stand in Access.lanes and Access.box while the batch may still move. */
static const uint64_t PENDING_ADDRESSES[1];
static const Box PENDING_BOX;

Access *visits_add_accesses(VisitQueue *queue, const Access *accesses, uint32_t count, uint32_t mask)
{
    VisitBatch *batch = &queue->filling;
    VEC_RESERVE(&batch->accesses, batch->accesses.count + count);
    Access *added = batch->accesses.items + batch->accesses.count;
    batch->accesses.count += count;
    for (uint32_t i = 0; i < count; i++) {
        added[i] = accesses[i];
        added[i].mask &= mask;
    }
    return added;
}

uint64_t *visits_add_addresses(VisitQueue *queue, Access *access)
{
    VisitBatch *batch = &queue->filling;
    VEC_RESERVE(&batch->addresses, batch->addresses.count + 1);
    access->lanes = PENDING_ADDRESSES;
    access->base = batch->addresses.count;
    return batch->addresses.items[batch->addresses.count++].lanes;
}

void visits_add_box(VisitQueue *queue, Access *access, Box box)
{
    VEC_PUSH(&queue->filling.boxes, box);
    access->box = &PENDING_BOX;
}

static void set_pointers(VisitBatch *batch, const Program *program)
{
    for (size_t i = 0, boxes = 0; boxes < batch->boxes.count; i++)
        if (batch->accesses.items[i].box) batch->accesses.items[i].box = &batch->boxes.items[boxes++];
    for (size_t i = 0; batch->addresses.count && i < batch->accesses.count; i++) {
        Access *access = &batch->accesses.items[i];
        if (!access->lanes) continue;
        access->lanes = batch->addresses.items[access->base].lanes;
        access->base = 0;
    }
    for (size_t i = 0, start = 0; start < batch->syncs.count; start += batch->visits.items[i++].sync_count)
        batch->visits.items[i].syncs = batch->syncs.items + start;
    const Access *next = batch->accesses.items;
    for (size_t i = 0; next && i < batch->visits.count; i++) {
        batch->visits.items[i].accesses = next;
        next += program->blocks[batch->visits.items[i].block].access_count;
    }
}

/* A phase that was completed for other CTAs leaves records for a visit that is yet to be made. */
static void keep_pending_syncs(VisitQueue *queue)
{
    VisitBatch *reading = &queue->reading;
    reading->syncs.count -= queue->pending_syncs;
    for (uint32_t i = 0; i < queue->pending_syncs; i++)
        VEC_PUSH(&queue->filling.syncs, reading->syncs.items[reading->syncs.count + i]);
}

bool visits_take(VisitQueue *queue, const Program *program, Visit *visit)
{
    if (queue->read == queue->reading.visits.count) {
        if (!queue->filling.visits.count) return false;
        VisitBatch used = queue->reading;
        used.visits.count = used.accesses.count = used.addresses.count = used.syncs.count = 0;
        used.boxes.count = queue->read = 0;
        queue->reading = queue->filling;
        queue->filling = used;
        keep_pending_syncs(queue);
        set_pointers(&queue->reading, program);
    }
    *visit = queue->reading.visits.items[queue->read++];
    return true;
}

static void batch_free(VisitBatch *batch)
{
    VEC_FREE(&batch->visits);
    VEC_FREE(&batch->accesses);
    VEC_FREE(&batch->addresses);
    VEC_FREE(&batch->syncs);
    VEC_FREE(&batch->boxes);
}

void visits_free(VisitQueue *queue)
{
    batch_free(&queue->filling);
    batch_free(&queue->reading);
}
