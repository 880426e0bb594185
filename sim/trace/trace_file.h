/* Traces in files: our text format (docs/trace-format.md) and Accel-Sim's. */
#pragma once

#include "base/file.h"
#include "trace/trace.h"

typedef enum {
    TRACE_FORMAT_NONE,
    TRACE_FORMAT_TEXT,
    TRACE_FORMAT_ACCELSIM,      /* one kernel: grouped or raw, plain or compressed */
    TRACE_FORMAT_ACCELSIM_LIST, /* kernelslist.g */
} TraceFormat;

/* Judges by content, from the first bytes of a file as it was saved; it needs no more than this many. */
enum { TRACE_HEAD_BYTES = 1 << 16 };
TraceFormat trace_recognise(const void *head, size_t size);

/* All zero asks for the file as it stands. A trace whose paths were recorded refuses another grid or block.
 */
typedef struct {
    const char *kernel; /* chooses from a list: a kernel's file name, its id, or part of its name */
    Dim3 grid, cta;     /* replace the file's own unless x is 0 */
    bool has_dynamic_shared;
    uint32_t dynamic_shared_bytes;
    size_t memory_budget; /* for the paths of an Accel-Sim trace; 0 is the default */
} TraceOptions;

/* Owns everything that `trace` points to. A typed trace has neither physical registers nor control fields, an
 * Accel-Sim trace has only the registers, and an exported one has what its original had. */
typedef struct {
    Trace trace;
    Program program;
    TraceFormat format; /* never the list */
    bool is_typed;      /* its statements are the code, rather than paths through a listing */
} TraceFile;

/* `format` is what trace_recognise found, and `options` may be NULL. Gives NULL on failure. It warns of a
 * trace that is cut short or whose pressure is a lower bound; comparing Program.arch with a machine is the
 * caller's job. */
TraceFile *trace_open(const InputFile *input, TraceFormat format, const TraceOptions *options, Diag *diag);
void trace_file_free(TraceFile *file);

typedef struct {
    const char *file, *path; /* as the list names it, and as it can be opened */
    const char *name;        /* as in the trace: mangled */
    uint64_t id;
    Launch launch;
    Resources resources;
} ListedKernel;

typedef struct {
    Arena arena;
    VEC(ListedKernel) kernels;
} KernelList;

/* Reads the header of each trace that a kernelslist.g names, and warns of those that are missing. The caller
 * frees `list`, also after a failure. */
bool kernel_list_read(const InputFile *input, KernelList *list, Diag *diag);
void kernel_list_free(KernelList *list);

/* Watches which CTAs a simulation asks a trace for, so that an export can record those very CTAs. */
typedef struct {
    uint64_t cta;
    double insts, span;
} CountedCta;

typedef struct {
    uint64_t corner;
    Dim3 size;
} ProvedBox;

typedef struct {
    PathSource paths;
    const Trace *watched;
    VEC(uint64_t) opened;
    VEC(CountedCta) counted;
    VEC(ProvedBox) boxes;
    Diag noted; /* what the counts assumed */
} CtaLog;

/* Gives the trace to simulate, on one thread. `log` must not move while that is in use. */
Trace cta_log_watch(CtaLog *log, const Trace *trace);
void cta_log_free(CtaLog *log);

/* Appends any trace to `text` in the text format. Where its blocks follow no pattern it records some of them:
 * first those in `log`, which may be NULL. The text states the assumptions that `diag` has by then. */
bool trace_write(const Trace *trace, const CtaLog *log, Buffer *text, Diag *diag);
