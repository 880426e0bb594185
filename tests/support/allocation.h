/* Allocating in tests. */
#pragma once

#include "alloc/allocate.h"
#include "support/alloc_checker.h"
#include "support/random_program.h"
#include "support/test.h"

/* Every value at its default, with the assignments applied: "allocator.policy=colouring", ..., NULL. */
#define machine_with(...) machine_from((const char *const[]){__VA_ARGS__})
Machine machine_from(const char *const *assignments);

/* Fails the test unless the allocation succeeds and passes every check. The caller frees the result. */
Program allocate_checked(const Program *input, const Machine *machine, AllocRequest request);

uint32_t minimum_cap_of(const Program *input, const Machine *machine);
/* Instructions of that role in blocks at least `depth` loops deep. */
uint32_t count_role(const Program *program, Role role, uint32_t depth);
/* Allocates and checks under no cap, then under a few with different policies and options. */
void check_under_each_policy(const Program *input);
