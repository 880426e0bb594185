/* Numbers names from 0, in the order that they are added. `NameTable table = {0}` is ready. */
#pragma once

#include "base/map.h"
#include "base/memory.h"

typedef struct {
    Map by_hash;
    VEC(const char *) names;
} NameTable;
#define NAME_ABSENT UINT32_MAX

uint32_t name_find(const NameTable *table, const char *name, size_t length);
/* For a name that is absent. The table keeps the pointer. */
uint32_t name_add(NameTable *table, const char *name);
void name_table_free(NameTable *table);
