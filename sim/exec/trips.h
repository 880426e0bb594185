/* Shortens one run of a loop. It watches a few trips; once their pattern is sure to hold for many more, it
 * lets some of those stand for all, by weight, and moves the carried values on to where the rest would leave
 * them. Where a carried value follows no pattern, the rest are executed without being reported. The last trip
 * is always a true one. */
#pragma once

#include "exec/state.h"
#include "exec/trip_log.h"

/* A pattern may take several trips to repeat, as when buffers take turns. */
enum { MAX_PERIOD = 6, MAX_WATCHED_TRIPS = 2 * MAX_PERIOD + 1 };

typedef enum { PHASE_RESTING, PHASE_WATCHING, PHASE_SAMPLING, PHASE_SILENT } Phase;

typedef struct {
    unsigned period;    /* trips in a stretch */
    uint32_t stretches; /* that the samples stand for; 0 for no skip */
    bool is_silent;
} Skip;

typedef struct {
    const LoopPlan *plan;
    uint32_t mask;
    Phase phase;
    uint64_t trip;  /* the true number of the one that is starting */
    uint64_t until; /* the trip at which the phase ends, but for watching */
    double outer_weight;
    Skip skip;
    bool was_shortened, was_watched_in_vain;
    unsigned mark_count;
    size_t marks[MAX_WATCHED_TRIPS + 1]; /* where each watched trip starts in the log */
    VEC(uint32_t) snapshots;             /* the carried cells there, a row each */
} Trips;

/* Starts a trip. True when that leaves a skip in `trips->skip`, for trips_take_skip. */
bool trips_start_next(Trips *trips, Warp *warp, const TripLog *log);

/* `skip` has the period that was found, and no more stretches. */
void trips_take_skip(Trips *trips, Warp *warp, TripLog *log, Skip skip);

/* Stops watching for a while. */
void trips_rest(Trips *trips);

/* Changes whenever a cell that the path depends on does. */
uint64_t trips_fingerprint(const Trips *trips, const Warp *warp);
