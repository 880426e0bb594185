/* Whole files in and out. */
#pragma once

#include "base/buffer.h"
#include "base/diag.h"

/* Refuses a file of more than `limit` bytes. The caller frees `contents`, also after a failure. */
bool file_read(const char *path, size_t limit, Buffer *contents, Diag *diag);

/* file_read, then text_normalise. */
bool file_read_text(const char *path, size_t limit, Buffer *text, Diag *diag);

/* Turns text as editors and shells save it (a BOM, UTF-16, CRLF or CR, trailing NULs) into UTF-8 with LF.
 * Refuses a NUL within the text. `name` is for messages. */
bool text_normalise(Buffer *text, const char *name, Diag *diag);

/* The file appears whole or not at all, and an older one survives a failure. A device, a pipe and
 * standard output are written to, never replaced. */
bool file_write(const char *path, const void *bytes, size_t size, Diag *diag);
