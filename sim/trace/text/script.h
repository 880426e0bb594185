/* The paths of a text trace: a tree of visits, repeats and choices that every warp runs for itself. */
#pragma once

#include "trace/text/expression.h"
#include "trace/text/scanner.h"
#include "trace/trace.h"

typedef struct {
    const Expr *offset; /* in bytes from `base` */
    uint64_t base;
    uint32_t mask;
    uint8_t space; /* Space */
    /* With `bytes` above 0, each access must be aligned to that and end within `limit`. */
    uint8_t bytes;
    uint64_t limit;
    const char *at; /* in the source */
} Pattern;

#define MAX_TRIPS ((int64_t)1 << 40)

typedef enum { NODE_VISIT, NODE_REPEAT, NODE_CHOICE } NodeKind;

typedef struct Node Node;
struct Node {
    NodeKind kind;
    bool has_barrier;
    Node *next;
    const char *at; /* in the source */
    union {
        struct {
            uint32_t block, mask;
            bool last_skipped;
            double weight;
            const Pattern *patterns;
        };
        struct {
            const Expr *control; /* each lane's trips, or whether it takes the body */
            Node *body, *otherwise;
            unsigned depth; /* of a repeat: how many others enclose it */
            bool whole;     /* a repeat that is never shortened */
            bool varies;    /* the path through a repeat's body depends on its trip */
        };
    };
};

typedef struct {
    PathSource paths;
    Arena arena; /* holds the tree and its source */
    Source source;
    const Program *program;
    Launch launch;
    Node *root;
} Script;

/* An empty script, which is released through `paths`. */
Script *script_new(const Program *program);
/* Call once the tree and the program are whole. */
void script_finish(Script *script);
