/* The kernels of an input, with what their default builds take. */
#pragma once

#include "study/subject.h"

typedef struct {
    const char *symbol, *name;
    unsigned arch;
    Resources resources;
    bool is_allocated;    /* a typed trace has no registers yet */
    const Kernel *kernel; /* NULL for a trace */
    const char *file;     /* of an entry in an Accel-Sim list, else NULL */
} InventoryItem;

typedef struct {
    Arena arena;
    VEC(InventoryItem) items;
    Cache *cache;
    Module *module;
} Inventory;

/* Lists those whose name contains the request's --kernel text. Call inventory_free in any case. */
bool inventory_take(Inventory *inventory, const Request *request, const Machine *machine, Diag *diag);
void inventory_free(Inventory *inventory);
