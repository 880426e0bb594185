/* What a study varies besides the variant. */
#pragma once

#include "model/machine.h"
#include "study/request.h"

/* `key` is block, gpu, define.NAME or a model value; several joined by + take each value together. */
typedef struct {
    const char *key;
    WordList values;
} Axis;

/* One point on every axis. */
typedef struct {
    Request request;
    Machine machine;
    const char **values; /* one for each axis */
} Setting;

/* What the axes start from. */
typedef struct {
    Request request;
    const char *gpu;
    WordList assignments; /* KEY=VALUE, for every model */
} StudyBase;

enum { SETTING_LIMIT = 100000 };

/* "KEY=A,B,C", with ranges as list_expand takes them. */
bool axis_parse(const char *text, Arena *arena, Axis *axis, Diag *diag);

/* Every combination, the last axis changing fastest. With no axes it is the base alone. */
bool settings_expand(const StudyBase *base, const Axis *axes, size_t axis_count, Arena *arena,
                     Setting **settings, size_t *count, Diag *diag);

/* The model `name`, a bundled one or a file, with the assignments applied. */
bool machine_configure(const char *name, WordList assignments, Machine *machine, Diag *diag);
/* The same for a model that is loaded already. */
bool machine_assign(Machine *machine, WordList assignments, Diag *diag);
