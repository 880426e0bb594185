/* A warp's visits, from when they are executed until they are read. */
#pragma once

#include "trace/trace.h"

typedef struct {
    uint64_t lanes[WARP_SIZE];
} LaneAddresses;

typedef struct {
    VEC(Visit) visits;
    VEC(Access) accesses;
    VEC(LaneAddresses) addresses;
} VisitBatch;

/* New visits go to another batch than the one being read, whose accesses so stay where they are. */
typedef struct {
    VisitBatch filling, reading;
    size_t read;
} VisitQueue;

/* Starts a visit: its accesses are copies of `accesses`, cut down to the lanes of `mask`. */
Access *visits_add_accesses(VisitQueue *queue, const Access *accesses, uint32_t count, uint32_t mask);
/* Makes one of those a list of addresses, which the caller fills in. */
uint64_t *visits_add_addresses(VisitQueue *queue, Access *access);

static inline void visits_add(VisitQueue *queue, Visit visit)
{
    VEC_PUSH(&queue->filling.visits, visit);
}

/* False when the queue is empty. */
bool visits_take(VisitQueue *queue, const Program *program, Visit *visit);
void visits_free(VisitQueue *queue);
