#include "support/test.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

static Arena scratch_names;
static char *scratch_root;

void assert_contains(const char *text, const char *part)
{
    if (!text || !strstr(text, part)) fail_msg("expected \"%s\" in:\n%s", part, text ? text : "(null)");
}

void assert_fails_with(bool succeeded, Diag *diag, const char *cause)
{
    if (succeeded) fail_msg("expected a refusal that says \"%s\"", cause);
    assert_contains(diag_message(diag), cause);
    diag_free(diag);
}

void assert_within_percent(double value, double expected, double percent)
{
    if (!(fabs(value - expected) <= fabs(expected) * percent / 100))
        fail_msg("%g is not within %g%% of %g", value, percent, expected);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch_root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    arena_free(&scratch_names);
}

const char *scratch_path(const char *name)
{
    if (!scratch_root) {
        const char *parent = getenv("TMPDIR");
        scratch_root = arena_format(&scratch_names, "%s/regsim-test-XXXXXX", parent ? parent : "/tmp");
        assert_non_null(mkdtemp(scratch_root));
        atexit(remove_scratch);
    }
    return arena_format(&scratch_names, "%s/%s", scratch_root, name);
}

const char *scratch_file(const char *name, const char *contents)
{
    const char *path = scratch_path(name);
    Diag diag = {0};
    assert_ok(file_write(path, contents, strlen(contents), &diag), &diag);
    return path;
}

const char *scratch_folder(const char *name)
{
    const char *path = scratch_path(name);
    assert_int_equal(mkdir(path, 0777), 0);
    return path;
}

const char *file_text(const char *path)
{
    Buffer text = {0};
    Diag diag = {0};
    assert_ok(file_read(path, SIZE_MAX, &text, &diag), &diag);
    const char *kept = arena_strdup(&scratch_names, text.data);
    buffer_free(&text);
    return kept;
}

static size_t files_seen;

static int count_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)path, (void)status, (void)walk;
    files_seen += kind != FTW_D;
    return 0;
}

size_t files_under(const char *folder)
{
    files_seen = 0;
    nftw(folder, count_entry, 16, FTW_PHYS);
    return files_seen;
}
