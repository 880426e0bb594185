/* One kernel of one input, with its launch and arguments: what the variants are variants of. */
#pragma once

#include "model/occupancy.h"
#include "study/request.h"
#include "toolchain/module.h"
#include "trace/trace_file.h"

/* Several threads may use one at once. */
typedef struct Subject {
    Arena arena;
    Request request;
    Cache *cache;        /* may be NULL */
    Allocator allocator; /* never ALLOCATOR_BY_INPUT */
    const char *name;    /* demangled, without its parameters */
    Launch launch;
    const Program *original; /* the compiler's default build, or the code as the file has it */
    bool has_identity;       /* whether results can be cached */
    Digest identity;         /* of the code, the launch and the data */

    TraceFile *trace; /* of a trace, which leaves the rest empty */

    Module *module;
    const Kernel *kernel;
    const LaunchFlags *comment; /* the launch comment that applies, or NULL */
    Arguments arguments;
    Build default_build;
    Program default_program;
} Subject;

/* Recognises the input by its content, compiles it for `machine` if it is source, chooses the kernel and
 * settles the launch. What `request` points to must outlive the subject. NULL on failure. */
Subject *subject_open(const Request *request, const Machine *machine, Diag *diag);
/* Takes NULL too. */
void subject_free(Subject *subject);

/* What a block of the launch asks for, in a build that takes these resources. */
BlockDemand subject_demand(const Subject *subject, const Resources *resources);

/* The first look at an input. */
bool request_trace_format(const Request *request, TraceFormat *format, Diag *diag);
/* For an input that is no trace. NULL on failure. */
Module *request_open_module(const Request *request, const Machine *machine, Cache *cache, Diag *diag);
/* A demangled name without its return type and parameters. */
const char *short_kernel_name(const char *name, Arena *arena);
const char *allocator_name(Allocator allocator);
