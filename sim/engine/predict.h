/* The engine's entry: the time of a whole launch, from a detailed simulation of one SM. */
#pragma once

#include "engine/prediction.h"
#include "trace/trace.h"

/* What each CTA does in one build of a launch. The other builds take the same paths, so with it they need
 * count only a few. */
typedef struct GridGuide GridGuide;
/* NULL if the trace fails, which predict will report. */
GridGuide *grid_guide_new(const Machine *machine, const Trace *trace);
/* Also finds how that build's CTAs share memory, which a glance at another takes over. */
void grid_guide_add_sharing(GridGuide *guide, const Machine *machine, const Trace *trace);
void grid_guide_free(GridGuide *guide);

typedef struct {
    /* May be NULL, and may give NULL. It is called only for a grid that is costly to count, or a glance. */
    const GridGuide *(*guide)(void *context, bool needs_sharing);
    void *guide_context;
    bool exact; /* count every CTA; simulate all those of the SM that ends last, and every trip of their loops
                 */
    double effort; /* scales how much is simulated before the rest is extrapolated; 0 means 1 */
    /* Above 0, only this share of each CTA is timed, from its start. Such a glance looks for no outliers, and
     * may fail where the whole would not. */
    double glance;
    /* An observer watches one SM with a typical share of the CTAs. With a limit above 0, the simulation stops
     * at that cycle. It is then only for watching: the Prediction has the occupancy and nothing else. */
    const Observer *observer;
    Cycle observe_cycles;
} PredictOptions;

CtaDemand trace_cta_demand(const Trace *trace);

/* The program must have physical registers and control fields, and at least one CTA must fit on an SM. */
bool predict(const Machine *machine, const Trace *trace, const PredictOptions *options,
             Prediction *prediction, Diag *diag);
