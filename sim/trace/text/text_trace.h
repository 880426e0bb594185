/* Our text format. */
#pragma once

#include "trace/trace_file.h"

enum { TRACE_VERSION = 1, MAX_TRACE_BYTES = 128 << 20, MAX_SPANS = 100 /* after `warps` or `blocks` */ };

/* Both take normalised text. Recognising is generous, so that a trace with a faulty first line is told so. */
bool text_trace_recognise(const char *text);
/* The caller frees `file`, also after a failure. */
bool text_trace_read(const char *text, const char *name, const TraceOptions *options, TraceFile *file,
                     Diag *diag);

/* The word for a space that an access can reach. */
const char *trace_space_name(Space space);
/* The word for a role other than ROLE_PROGRAM. */
const char *trace_role_name(Role role);
