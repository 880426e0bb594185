/* Traces from Accel-Sim's NVBit tracer, versions 3 to 6. */
#pragma once

#include "trace/accelsim/line_source.h"
#include "trace/trace_file.h"

typedef struct {
    const char *name;
    uint64_t id;
    Launch launch;
    Resources resources;
    uint32_t arch, version;
    uint64_t shared_window,
        local_window; /* where those spaces lie among generic addresses; 0 if not stated */
    bool has_source_lines;
} AccelsimHeader;

/* Both take normalised text. */
bool accelsim_recognise(const char *text);
bool kernel_list_recognise(const char *text);

/* Gives the first line after the header, or NULL if there is none. */
bool accelsim_read_header(LineSource *lines, const char *name, Arena *arena, AccelsimHeader *header,
                          char **rest, Diag *diag);

/* The caller frees `file`, also after a failure. */
bool accelsim_read(LineSource *lines, const char *name, const TraceOptions *options, TraceFile *file,
                   Diag *diag);

/* `wanted` is as in TraceOptions. NULL on failure. */
const ListedKernel *kernel_list_choose(const KernelList *list, const char *path, const char *wanted,
                                       Diag *diag);
