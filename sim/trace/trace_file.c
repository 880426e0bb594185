#include "trace/trace_file.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "trace/text_trace.h"

static bool differs(Dim3 asked, Dim3 recorded)
{
    return asked.x && (asked.x != recorded.x || asked.y != recorded.y || asked.z != recorded.z);
}

bool check_recorded_launch(const Launch *recorded, const TraceOptions *options, const char *name, Diag *diag)
{
    if (!differs(options->grid, recorded->grid) && !differs(options->block, recorded->block)) return true;
    return diag_fail(diag,
                     "%s records the paths of one launch, so its grid and block cannot change: trace the "
                     "kernel again with the launch that you want",
                     name);
}

TraceFormat trace_recognise(const void *head, size_t size)
{
    Buffer text = {0};
    Diag ignored = {0};
    buffer_add(&text, head, MIN(size, TRACE_HEAD_BYTES));
    text_normalise(&text, "", &ignored); /* a head may end within a character */
    TraceFormat format = text_trace_recognise(text.data) ? TRACE_FORMAT_TEXT : TRACE_FORMAT_NONE;
    diag_free(&ignored);
    buffer_free(&text);
    return format;
}

TraceFormat trace_recognise_file(const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (!file) return TRACE_FORMAT_NONE;
    char head[TRACE_HEAD_BYTES];
    size_t size = fread(head, 1, sizeof head, file);
    fclose(file);
    return trace_recognise(head, size);
}

static TraceFile *read_text(Buffer *text, const char *name, const TraceOptions *options, Diag *diag)
{
    TraceFile *file = xcalloc(1, sizeof *file);
    file->trace.program = &file->program;
    file->format = TRACE_FORMAT_TEXT;
    if (text_normalise(text, name, diag) &&
        text_trace_read(text->data, name, options ? options : &(TraceOptions){0}, file, diag))
        return file;
    trace_file_free(file);
    return NULL;
}

TraceFile *trace_read(const char *path, const TraceOptions *options, Diag *diag)
{
    Buffer text = {0};
    TraceFile *file =
        file_read(path, MAX_TRACE_BYTES, &text, diag) ? read_text(&text, path, options, diag) : NULL;
    buffer_free(&text);
    return file;
}

TraceFile *trace_parse(const void *bytes, size_t size, const char *name, const TraceOptions *options,
                       Diag *diag)
{
    Buffer text = {0};
    buffer_add(&text, bytes, size);
    TraceFile *file = read_text(&text, name, options, diag);
    buffer_free(&text);
    return file;
}

void trace_file_free(TraceFile *file)
{
    if (!file) return;
    PathSource *paths = (PathSource *)file->trace.paths;
    if (paths) paths->free(paths);
    program_free(&file->program);
    free(file);
}
