#include "engine/prediction.h"

typedef struct {
    const char *key, *words;
} Label;

#define LABEL(id, key, words) {key, words},
static const Label STALL_LABELS[] = {STALL_REASONS(LABEL)};
static const Label UNIT_LABELS[] = {UNITS(LABEL)};

const char *stall_key(StallReason reason)
{
    return STALL_LABELS[reason].key;
}

const char *stall_meaning(StallReason reason)
{
    return STALL_LABELS[reason].words;
}

const char *unit_key(Unit unit)
{
    return UNIT_LABELS[unit].key;
}

const char *unit_name(Unit unit)
{
    return UNIT_LABELS[unit].words;
}

void prediction_free(Prediction *prediction)
{
    free(prediction->insts);
    prediction->insts = NULL;
    prediction->inst_count = 0;
}
