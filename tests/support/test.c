#include "support/test.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"

static Arena scratch_names;
static char *scratch_folder;

void assert_contains(const char *text, const char *part)
{
    if (!text || !strstr(text, part)) fail_msg("expected \"%s\" in:\n%s", part, text ? text : "(null)");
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
    nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    arena_free(&scratch_names);
}

const char *scratch_path(const char *name)
{
    if (!scratch_folder) {
        const char *parent = getenv("TMPDIR");
        scratch_folder = arena_format(&scratch_names, "%s/regsim-test-XXXXXX", parent ? parent : "/tmp");
        assert_non_null(mkdtemp(scratch_folder));
        atexit(remove_scratch);
    }
    return arena_format(&scratch_names, "%s/%s", scratch_folder, name);
}

const char *scratch_file(const char *name, const char *contents)
{
    const char *path = scratch_path(name);
    Diag diag = {0};
    assert_ok(file_write(path, contents, strlen(contents), &diag), &diag);
    return path;
}
