/* Decompresses, decodes and splits a trace into lines, a chunk at a time. */
#include <errno.h>
#include <lzma.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/call.h"
#include "base/file.h"
#include "trace/accelsim/accelsim.h"

enum {
    CHUNK_BYTES = 1 << 16,
    LONGEST_LINE = 1 << 20,
    MOST_BLANK_LINES = 1 << 16, /* in a row */
    XZ_MEMORY = 256 << 20,
};
#define MAX_TEXT_BYTES ((uint64_t)64 << 30)

struct LineSource {
    const char *name;
    FILE *file;
    CallGuard guard;
    bool compressed, at_end, truncated, abrupt;
    lzma_stream xz;
    TextDecoder decoder;
    Buffer text;
    uint64_t total;
    unsigned long line_number;
    char *line, *line_end, *next, *end; /* within `text` */
    uint8_t input[CHUNK_BYTES];         /* compressed */
    uint8_t chunk[CHUNK_BYTES];         /* not yet decoded */
};

bool is_xz(const void *head, size_t size)
{
    static const uint8_t MAGIC[] = {0xfd, '7', 'z', 'X', 'Z', 0};
    return size >= sizeof MAGIC && memcmp(head, MAGIC, sizeof MAGIC) == 0;
}

void xz_peek(const void *head, size_t size, size_t limit, Buffer *text)
{
    lzma_stream xz = LZMA_STREAM_INIT;
    uint8_t *out = xcalloc(limit, 1);
    if (lzma_stream_decoder(&xz, XZ_MEMORY, 0) == LZMA_OK) {
        xz.next_in = head, xz.avail_in = size;
        xz.next_out = out, xz.avail_out = limit;
        while (xz.avail_in && xz.avail_out && lzma_code(&xz, LZMA_RUN) == LZMA_OK) continue;
    }
    buffer_add(text, out, xz.total_out);
    lzma_end(&xz);
    free(out);
}

/* What the index at the end of an xz file claims, or 0 when there is none to read. */
static uint64_t stated_size(LineSource *source)
{
    uint8_t *bytes = source->input;
    lzma_stream_flags footer;
    if (fseek(source->file, -LZMA_STREAM_HEADER_SIZE, SEEK_END) != 0 ||
        fread(bytes, LZMA_STREAM_HEADER_SIZE, 1, source->file) != 1 ||
        lzma_stream_footer_decode(&footer, bytes) != LZMA_OK || footer.backward_size > CHUNK_BYTES ||
        fseek(source->file, -LZMA_STREAM_HEADER_SIZE - (long)footer.backward_size, SEEK_END) != 0 ||
        fread(bytes, footer.backward_size, 1, source->file) != 1)
        return 0;
    lzma_index *index;
    uint64_t memory = XZ_MEMORY;
    size_t position = 0;
    if (lzma_index_buffer_decode(&index, &memory, NULL, bytes, &position, footer.backward_size) != LZMA_OK)
        return 0;
    uint64_t size = lzma_index_uncompressed_size(index);
    lzma_index_end(index, NULL);
    return size;
}

static bool check_total(const LineSource *source, uint64_t total, Diag *diag)
{
    return total <= MAX_TEXT_BYTES ||
           diag_fail(diag, "%s holds more than the limit of %d GiB of text: trace fewer blocks", source->name,
                     (int)(MAX_TEXT_BYTES >> 30));
}

static bool prepare(LineSource *source, Diag *diag)
{
    size_t size = fread(source->input, 1, CHUNK_BYTES, source->file);
    source->compressed = is_xz(source->input, size);
    if (source->compressed && !check_total(source, stated_size(source), diag)) return false;
    if (fseek(source->file, 0, SEEK_SET) != 0)
        return diag_fail(diag, "cannot read %s twice: save it to a file first", source->name);
    return !source->compressed || lzma_stream_decoder(&source->xz, XZ_MEMORY, LZMA_CONCATENATED) == LZMA_OK ||
           diag_fail(diag, "cannot start to decompress %s", source->name);
}

static void close_file(void *held)
{
    LineSource *source = held;
    fclose(source->file);
    lzma_end(&source->xz);
}

LineSource *lines_open(const InputFile *input, Diag *diag)
{
    LineSource *source = xcalloc(1, sizeof *source);
    FILE *file = input_open(input, diag);
    if (!file) {
        free(source);
        return NULL;
    }
    source->name = input->name;
    source->file = file;
    call_guard(&source->guard, close_file, source);
    buffer_add(&source->text, "", 0);
    source->line = source->next = source->end = source->text.data;
    if (prepare(source, diag)) return source;
    lines_close(source);
    return NULL;
}

void lines_close(LineSource *source)
{
    if (!source) return;
    call_dismiss(&source->guard);
    close_file(source);
    text_decoder_free(&source->decoder);
    buffer_free(&source->text);
    free(source);
}

static bool decompress(LineSource *source, size_t *got, Diag *diag)
{
    lzma_stream *xz = &source->xz;
    xz->next_out = source->chunk;
    xz->avail_out = CHUNK_BYTES;
    lzma_ret result = LZMA_OK;
    while (xz->avail_out && result == LZMA_OK) {
        if (!xz->avail_in) {
            xz->next_in = source->input;
            xz->avail_in = fread(source->input, 1, CHUNK_BYTES, source->file);
        }
        result = lzma_code(xz, xz->avail_in ? LZMA_RUN : LZMA_FINISH);
    }
    *got = CHUNK_BYTES - xz->avail_out;
    source->at_end = result != LZMA_OK;
    source->truncated = result == LZMA_BUF_ERROR;
    if (result == LZMA_MEMLIMIT_ERROR)
        return diag_fail(diag, "%s needs more than %d MiB to decompress: run 'xz -d' on it first",
                         source->name, XZ_MEMORY >> 20);
    return result == LZMA_OK || result == LZMA_STREAM_END || source->truncated ||
           diag_fail(diag, "%s is damaged: 'xz -t' says more", source->name);
}

static bool decode(LineSource *source, size_t size, Diag *diag)
{
    TextFault fault = text_decode(&source->decoder, source->chunk, size, source->at_end && !source->truncated,
                                  &source->text);
    text_drop_styling(&source->text);
    buffer_add(&source->text, (char[LINE_PADDING]){0}, LINE_PADDING);
    source->text.size -= LINE_PADDING;
    source->line = source->next = source->text.data;
    source->end = source->next + source->text.size;
    if (fault == TEXT_HAS_NUL)
        return diag_fail(diag,
                         "%s holds binary data. If it is a .tracez file, convert it to text with Accel-Sim's "
                         "'traceDsm', or run 'post-traces-processing --text'",
                         source->name);
    return fault == TEXT_OK || text_fail(fault, &(Place){.file = source->name}, diag);
}

/* Keeps the unfinished line, and reads on after it. */
static bool refill(LineSource *source, Diag *diag)
{
    size_t kept = source->end - source->next, got;
    if (!call_continues(diag)) return false;
    if (kept > LONGEST_LINE)
        return diag_fail_at(diag, (&(Place){.file = source->name, .line = source->line_number + 1}),
                            "a line may have %d characters at most", LONGEST_LINE);
    memmove(source->text.data, source->next, kept);
    source->text.size = kept;
    if (source->compressed) {
        if (!decompress(source, &got, diag)) return false;
    } else {
        got = fread(source->chunk, 1, CHUNK_BYTES, source->file);
        source->at_end = got < CHUNK_BYTES;
    }
    if (ferror(source->file)) return diag_fail(diag, "cannot read %s: %s", source->name, strerror(errno));
    return decode(source, got, diag) && check_total(source, source->total += got, diag);
}

static bool is_blank(char letter)
{
    return letter == ' ' || letter == '\t';
}

char *lines_next(LineSource *source, Diag *diag)
{
    for (unsigned blank_lines = 0; blank_lines <= MOST_BLANK_LINES; blank_lines++) {
        char *end;
        while (!(end = memchr(source->next, '\n', source->end - source->next)) && !source->at_end)
            if (!refill(source, diag)) return NULL;
        if (source->next == source->end) return NULL;
        source->abrupt = !end;
        source->line = source->next;
        source->line_number++;
        source->next = end ? end + 1 : source->end;
        for (end = end ? end : source->end; end > source->line && is_blank(end[-1]);) end--;
        *end = '\0';
        source->line_end = end;
        char *start = source->line;
        while (is_blank(*start)) start++;
        if (*start) return start;
    }
    (void)diag_fail(diag, "%s has more than %d blank lines in a row", source->name, MOST_BLANK_LINES);
    return NULL;
}

const char *lines_end(const LineSource *source)
{
    return source->line_end;
}

const char *lines_ahead(const LineSource *source, const char **end)
{
    *end = source->end;
    return source->next;
}

void lines_skip(LineSource *source, size_t count, size_t bytes)
{
    source->line_number += count;
    source->next += bytes;
}

Place *lines_place(const LineSource *source, const char *at, Place *place)
{
    *place = (Place){source->name, source->line_number, at - source->line + 1, source->line};
    return place;
}

bool lines_ended_abruptly(const LineSource *source)
{
    return source->abrupt;
}

bool lines_truncated(const LineSource *source)
{
    return source->truncated;
}
