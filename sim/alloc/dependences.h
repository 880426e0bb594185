/* The order that a block's nodes must keep. */
#pragma once

#include "alloc/code.h"

typedef struct {
    uint32_t earlier;   /* a node's position in the block */
    bool carries_value; /* the later node reads what it writes, and so waits for its latency */
} Dependence;

/* Reused from block to block. */
typedef struct {
    Code *code;
    Node *nodes; /* the block's, but for its terminator */
    uint32_t count;
    VEC(Dependence) edges;
    Numbers first_edge; /* node i has edges first_edge[i] up to first_edge[i + 1] */

    struct Resource *resources;
    uint32_t *resource_of; /* by value */
    Pairs readers;         /* linked lists of (node, next) */
    uint32_t epoch;
} Dependences;

void dependences_init(Dependences *graph, Code *code);
void dependences_build(Dependences *graph, uint32_t block);
void dependences_free(Dependences *graph);

#define FOR_DEPENDENCES(edge, graph, position)                                                               \
    for (const Dependence *(edge) = (graph)->edges.items + (graph)->first_edge.items[position];              \
         (edge) < (graph)->edges.items + (graph)->first_edge.items[(position) + 1]; (edge)++)
