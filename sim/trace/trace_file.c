#include "trace/trace_file.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "trace/accelsim/accelsim.h"
#include "trace/text/text_trace.h"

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

uint32_t general_registers_named(const Inst *insts, size_t count)
{
    uint32_t named = 0;
    RegisterUse uses[MAX_REGISTER_USES];
    for (size_t i = 0; i < count; i++)
        for (unsigned k = inst_register_uses(&insts[i], uses); k--;)
            if (uses[k].file == FILE_GENERAL) named = MAX(named, uses[k].first + uses[k].count);
    return named;
}

TraceFormat trace_recognise(const void *head, size_t size)
{
    Buffer text = {0};
    Diag ignored = {0};
    bool compressed = is_xz(head, size);
    if (compressed)
        xz_peek(head, MIN(size, TRACE_HEAD_BYTES), TRACE_HEAD_BYTES, &text);
    else
        buffer_add(&text, head, MIN(size, TRACE_HEAD_BYTES));
    text_normalise(&text, "", &ignored); /* it converts as far as it can, and the start is all that counts */
    TraceFormat format = accelsim_recognise(text.data)      ? TRACE_FORMAT_ACCELSIM
                         : compressed                       ? TRACE_FORMAT_NONE
                         : kernel_list_recognise(text.data) ? TRACE_FORMAT_ACCELSIM_LIST
                         : text_trace_recognise(text.data)  ? TRACE_FORMAT_TEXT
                                                            : TRACE_FORMAT_NONE;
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

static TraceFile *new_file(TraceFormat format)
{
    TraceFile *file = xcalloc(1, sizeof *file);
    file->trace.program = &file->program;
    file->format = format;
    return file;
}

static TraceFile *keep_if(bool read, TraceFile *file)
{
    if (read) return file;
    trace_file_free(file);
    return NULL;
}

static TraceFile *read_text(Buffer *text, const char *name, const TraceOptions *options, Diag *diag)
{
    TraceFile *file = new_file(TRACE_FORMAT_TEXT);
    return keep_if(text_normalise(text, name, diag) && text_trace_read(text->data, name, options, file, diag),
                   file);
}

/* Closes `lines`, which may be NULL after a failure. */
static TraceFile *read_accelsim(LineSource *lines, const char *name, const TraceOptions *options, Diag *diag)
{
    TraceFile *file = new_file(TRACE_FORMAT_ACCELSIM);
    bool read = lines && accelsim_read(lines, name, options, file, diag);
    lines_close(lines);
    return keep_if(read, file);
}

static TraceFile *read_from_list(const char *path, const TraceOptions *options, Diag *diag)
{
    KernelList list;
    const ListedKernel *kernel =
        trace_list_kernels(path, &list, diag) ? kernel_list_choose(&list, path, options->kernel, diag) : NULL;
    TraceFile *file =
        kernel ? read_accelsim(lines_open_file(kernel->path, diag), kernel->path, options, diag) : NULL;
    kernel_list_free(&list);
    return file;
}

static const TraceOptions AS_IT_STANDS;

TraceFile *trace_read(const char *path, const TraceOptions *options, Diag *diag)
{
    if (!options) options = &AS_IT_STANDS;
    TraceFormat format = trace_recognise_file(path);
    if (format == TRACE_FORMAT_ACCELSIM_LIST) return read_from_list(path, options, diag);
    if (format == TRACE_FORMAT_ACCELSIM)
        return read_accelsim(lines_open_file(path, diag), path, options, diag);
    Buffer text = {0};
    TraceFile *file =
        file_read(path, MAX_TRACE_BYTES, &text, diag) ? read_text(&text, path, options, diag) : NULL;
    buffer_free(&text);
    return file;
}

TraceFile *trace_parse(const void *bytes, size_t size, const char *name, const TraceOptions *options,
                       Diag *diag)
{
    if (!options) options = &AS_IT_STANDS;
    if (trace_recognise(bytes, size) == TRACE_FORMAT_ACCELSIM)
        return read_accelsim(lines_open_memory(bytes, size, name, diag), name, options, diag);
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
