/* Project files that are built into the program; cmake/Resources.cmake lists them. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *path; /* from the project's root, such as "models/h100.ini" */
    const char *text; /* ends in a NUL */
    size_t size;
} Resource;

/* Sorted by path; ends with a NULL path. */
extern const Resource RESOURCES[];

const Resource *resource_find(const char *path);
