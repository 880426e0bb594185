/* Finds the programs of the CUDA toolkit. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/own_object.h"
#include "base/path.h"
#include "base/text.h"
#include "toolchain/tool.h"

static const struct {
    const char *name, *purpose;
} TOOLS[] = {
    [TOOL_NVCC] = {"nvcc", "compiles .cu files"},
    [TOOL_PTXAS] = {"ptxas", "turns PTX into machine code"},
    [TOOL_NVDISASM] = {"nvdisasm", "reads machine code"},
    [TOOL_CUOBJDUMP] = {"cuobjdump", "finds the kernels in programs and libraries"},
    [TOOL_NVLINK] = {"nvlink", "links relocatable code"},
};

/* The link itself is kept, since a compiler may act by the name that it is called by. */
static char *named_program_in(const char *folder, const char *below, const char *name)
{
    char *absolute = folder && *folder ? realpath(folder, NULL) : NULL;
    if (!absolute) return NULL;
    char *path = xformat("%s%s/%s", absolute, below, name);
    free(absolute);
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0) return path;
    free(path);
    return NULL;
}

static char *program_in(const char *folder, const char *below, Tool tool)
{
    return named_program_in(folder, below, TOOLS[tool].name);
}

char *program_find(const char *list, const char *name)
{
    char *folders = xstrdup(list ? list : ""), *found = NULL;
    for (char *rest = folders; rest && !found;) found = named_program_in(strsep(&rest, ":"), "", name);
    free(folders);
    return found;
}

static _Atomic(const char *) host_folders;

void tool_set_host_folders(const char *list)
{
    host_folders = list;
}

/* The program and the library lie in build/, and the tests in build/tests/. */
static char *find_in_checkout(Tool tool)
{
    char *folder = path_own_folder();
    if (!folder) return NULL;
    char *found = program_in(folder, "/../.cuda/bin", tool);
    if (!found && strcmp(strrchr(folder, '/'), "/tests") == 0)
        found = program_in(folder, "/../../.cuda/bin", tool);
    free(folder);
    return found;
}

static char *named_ptxas(const char *name, Diag *diag)
{
    char *path = path_is_folder(name) ? program_in(name, "", TOOL_PTXAS) : realpath(name, NULL);
    if (path && access(path, X_OK) == 0) return path;
    free(path);
    diag_record(diag, STATUS_MISSING_TOOL, NULL,
                "--ptxas names %s, which is not a program: give the path of a ptxas, or of its folder", name);
    return NULL;
}

char *tool_find(const Toolkit *toolkit, Tool tool, Diag *diag)
{
    if (tool == TOOL_PTXAS && toolkit->ptxas) return named_ptxas(toolkit->ptxas, diag);
    char *found = program_in(toolkit->folder, "/bin", tool);
    if (!found) found = program_in(toolkit->folder, "", tool);
    if (!found && toolkit->folder && (tool == TOOL_NVCC || tool == TOOL_PTXAS)) {
        diag_record(diag, STATUS_MISSING_TOOL, NULL, "there is no %s in %s or its bin folder",
                    TOOLS[tool].name, toolkit->folder);
        return NULL;
    }
    if (!found) found = program_find(getenv("PATH"), TOOLS[tool].name);
    if (!found) found = find_in_checkout(tool);
    const char *homes[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"};
    for (size_t i = 0; i < COUNT_OF(homes) && !found; i++) found = program_in(homes[i], "/bin", tool);
    if (!found) found = program_find(getenv("REGSIM_TOOL_PATH"), TOOLS[tool].name);
    if (!found) found = program_find(host_folders, TOOLS[tool].name);
    if (!found)
        diag_record(diag, STATUS_MISSING_TOOL, NULL,
                    "%s, which %s, is not on PATH or under CUDA_HOME: run ./dev cuda in regsim's checkout, "
                    "install its Python package with the extra [cuda], or install the CUDA toolkit. Traces "
                    "and SASS listings need no tools",
                    TOOLS[tool].name, TOOLS[tool].purpose);
    return found;
}

bool tool_start_key(const Toolkit *toolkit, Tool tool, Digest *key, Diag *diag)
{
    char *path = tool_find(toolkit, tool, diag);
    if (!path) return false;
    *key = (Digest){0};
    digest_add_text(key, TOOLS[tool].name);
    digest_add_file_identity(key, path);
    free(path);
    return true;
}

bool tool_run(const Toolkit *toolkit, Tool tool, const char *const *arguments, const char *folder, bool enter,
              ProcessResult *result, Diag *diag)
{
    *result = (ProcessResult){0};
    char *path = tool_find(toolkit, tool, diag);
    if (!path) return false;
    VEC(const char *) argv = {0};
    VEC_PUSH(&argv, path);
    do VEC_PUSH(&argv, *arguments);
    while (*arguments++);
    bool ran = process_run(argv.items, folder, enter, result, diag);
    VEC_FREE(&argv);
    free(path);
    return ran;
}

char *tool_version(const Toolkit *toolkit, Tool tool, Diag *diag)
{
    char *folder = workspace_create(diag), *version = NULL;
    ProcessResult result = {0};
    if (folder &&
        tool_run(toolkit, tool, (const char *[]){"--version", NULL}, folder, false, &result, diag)) {
        const char *digits = strstr(result.out.data, ", V");
        if (digits)
            version = xformat("%.*s", (int)line_length(digits + 3), digits + 3);
        else
            diag_record(diag, STATUS_MISSING_TOOL, NULL, "%s --version names no version", TOOLS[tool].name);
    }
    process_result_free(&result);
    workspace_remove(folder);
    return version;
}

bool tool_fail(const char *what_failed, const char *file, const Buffer *output, Diag *diag)
{
    enum { MAX_LINES = 24, MAX_BYTES = 6000 };
    const char *start = buffer_text(output), *end = start;
    for (unsigned line = 0; line < MAX_LINES; line++) end = next_line(end);
    bool is_cut = *end || end - start > MAX_BYTES;
    while (end > start && end[-1] == '\n') end--;
    return diag_fail(diag, "%s %s:\n%.*s%s", what_failed, file, (int)MIN(end - start, MAX_BYTES), start,
                     is_cut ? "\n..." : "");
}
