#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_read(const char *path, size_t limit, Buffer *contents, Diag *diag)
{
    FILE *file = fopen(path, "rbe");
    if (!file) return diag_fail(diag, "cannot open %s: %s", path, strerror(errno));
    struct stat status;
    bool too_large =
        fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) && (size_t)status.st_size > limit;
    buffer_add(contents, "", 0);
    char chunk[1 << 16];
    for (size_t got; !too_large && (got = fread(chunk, 1, sizeof chunk, file)) > 0;) {
        buffer_add(contents, chunk, got);
        too_large = contents->size > limit;
    }
    int error = ferror(file) ? errno : 0;
    fclose(file);
    if (error) return diag_fail(diag, "cannot read %s: %s", path, strerror(error));
    if (too_large)
        return diag_fail(diag, "%s is larger than the limit of %zu bytes for such a file", path, limit);
    return true;
}

bool file_read_text(const char *path, size_t limit, Buffer *text, Diag *diag)
{
    return file_read(path, limit, text, diag) && text_normalise(text, path, diag);
}

/* Without a BOM, two ASCII characters with a zero byte each give UTF-16 away. */
static const char *utf16_encoding(const Buffer *text)
{
    const unsigned char *b = (const unsigned char *)text->data;
    if (text->size < 4) return NULL;
    if ((b[0] == 0xff && b[1] == 0xfe) || (b[0] && !b[1] && b[2] && !b[3])) return "UTF-16LE";
    if ((b[0] == 0xfe && b[1] == 0xff) || (!b[0] && b[1] && !b[2] && b[3])) return "UTF-16BE";
    return NULL;
}

static bool convert_to_utf8(Buffer *text, const char *encoding, const char *name, Diag *diag)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return diag_fail(diag, "%s is UTF-16, which this build cannot convert: save it as UTF-8", name);
    size_t capacity = 2 * text->size + 1, unread = text->size, room = capacity - 1;
    char *converted = xcalloc(capacity, 1), *from = text->data, *to = converted;
    bool whole = iconv(converter, &from, &unread, &to, &room) != (size_t)-1;
    iconv_close(converter);
    buffer_free(text);
    *text = (Buffer){converted, (size_t)(to - converted), capacity};
    return whole || diag_fail(diag, "%s starts as UTF-16 but is damaged: save it again as UTF-8", name);
}

bool text_normalise(Buffer *text, const char *name, Diag *diag)
{
    buffer_add(text, "", 0);
    const char *encoding = utf16_encoding(text);
    if (encoding && !convert_to_utf8(text, encoding, name, diag)) return false;
    char *data = text->data;
    while (text->size && !data[text->size - 1]) text->size--;

    Place place = {.file = name, .line = 1};
    size_t kept = 0;
    for (size_t at = strncmp(data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0; at < text->size; at++) {
        if (!data[at]) return diag_fail_at(diag, &place, "a NUL byte: this is not a text file");
        if (data[at] == '\r' && data[at + 1] == '\n') continue;
        data[kept] = data[at] == '\r' ? '\n' : data[at];
        place.line += data[kept++] == '\n';
    }
    data[kept] = '\0';
    text->size = kept;
    return true;
}

/* Closes the file. Gives 0 or an errno value. */
static int write_and_close(int descriptor, const char *bytes, size_t size)
{
    if (descriptor < 0) return errno;
    int error = 0;
    while (size && !error) {
        ssize_t written = write(descriptor, bytes, size);
        if (written < 0 && errno != EINTR) error = errno;
        if (written > 0) bytes += written, size -= (size_t)written;
    }
    return close(descriptor) != 0 && !error ? errno : error;
}

static int replace_file(const char *path, const void *bytes, size_t size)
{
    static atomic_uint serial;
    char *temporary = xformat("%s.%d-%u.tmp", path, getpid(), serial++);
    int error = write_and_close(open(temporary, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), bytes, size);
    if (!error && rename(temporary, path) != 0) error = errno;
    if (error) unlink(temporary);
    free(temporary);
    return error;
}

bool file_write(const char *path, const void *bytes, size_t size, Diag *diag)
{
    struct stat status;
    int error;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        /* A device or pipe is written to, never replaced. */
        error = write_and_close(open(path, O_WRONLY | O_CLOEXEC), bytes, size);
    } else {
        char *behind_links = realpath(path, NULL);
        error = replace_file(behind_links ? behind_links : path, bytes, size);
        free(behind_links);
    }
    return !error || diag_fail(diag, "cannot write %s: %s", path, strerror(error));
}
