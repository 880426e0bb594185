/* Finds the files to audit. */
#include <dirent.h>
#include <errno.h>

#include "base/call.h"
#include "base/path.h"
#include "base/text.h"
#include "study/audit/audit.h"

enum { MAX_AUDITED_FILES = 1000000, MAX_FOLDER_DEPTH = 200, START_BYTES = 1 << 12 };

typedef struct {
    AuditInputs *inputs;
    const CompileCommands *commands; /* from --compile-commands, or NULL */
    Map seen;                        /* files, by a hash of their device and inode */
    Diag *diag;
} Gatherer;

static bool has_suffix(const char *name, const char *suffix)
{
    return strcasecmp(path_suffix(name), suffix) == 0;
}

bool is_source_name(const char *name)
{
    return has_suffix(name, ".cu");
}

bool may_hold_code(const char *name, const Buffer *start)
{
    return start->size && (has_suffix(name, ".ptx") || input_is_binary(start));
}

static bool is_new(Gatherer *gatherer, const struct stat *status)
{
    const uint64_t identity[] = {status->st_dev, status->st_ino};
    return !(*map_slot(&gatherer->seen, name_hash((const char *)identity, sizeof identity)))++;
}

static bool add_input(Gatherer *gatherer, AuditInput input)
{
    VEC_PUSH(&gatherer->inputs->items, input);
    return gatherer->inputs->items.count <= MAX_AUDITED_FILES ||
           diag_fail(gatherer->diag, "an audit takes at most %d files", MAX_AUDITED_FILES);
}

/* A cache such as Triton's keeps the PTX beside the cubin that was made of it. */
static bool has_cubin_beside(const char *ptx)
{
    char *path = xformat("%.*s.cubin", (int)(strlen(ptx) - strlen(".ptx")), ptx);
    struct stat status;
    bool exists = stat(path, &status) == 0;
    free(path);
    return exists;
}

/* A file that cannot be read is kept, so that its fault is reported. */
static bool is_worth_opening(const char *path)
{
    if (has_suffix(path, ".ptx") && has_cubin_beside(path)) return false;
    Buffer start = {0};
    Diag unreadable = {0};
    bool is_worth = !input_read_start(&(InputFile){.name = path}, START_BYTES, &start, &unreadable) ||
                    may_hold_code(path, &start) ||
                    (start.size && (is_source_name(path) || has_suffix(path, ".whl")));
    diag_free(&unreadable);
    buffer_free(&start);
    return is_worth;
}

static int is_visible(const struct dirent *entry)
{
    return *entry->d_name != '.';
}

/* A link to a file counts only if the file has no name of its own here, and a link to a folder never. */
static bool add_folder(Gatherer *gatherer, const char *folder, unsigned depth)
{
    if (depth > MAX_FOLDER_DEPTH)
        return diag_fail(gatherer->diag, "%s lies more than %d folders deep", folder, MAX_FOLDER_DEPTH);
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, versionsort);
    if (count < 0) /* as for a file, reading it will report the fault */
        return add_input(gatherer, (AuditInput){.file.name = arena_strdup(&gatherer->inputs->arena, folder)});
    bool done = call_continues(gatherer->diag);
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; done && i < count; i++) {
            char *path =
                xformat("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", entries[i]->d_name);
            if (!gatherer->inputs->passed_database &&
                strcmp(entries[i]->d_name, "compile_commands.json") == 0)
                gatherer->inputs->passed_database = arena_strdup(&gatherer->inputs->arena, path);
            struct stat status;
            bool is_due = lstat(path, &status) == 0 && S_ISLNK(status.st_mode) == pass;
            if (is_due && S_ISDIR(status.st_mode))
                done = add_folder(gatherer, path, depth + 1);
            else if (is_due && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                     is_worth_opening(path) && is_new(gatherer, &status))
                done = add_input(gatherer,
                                 (AuditInput){.file.name = arena_strdup(&gatherer->inputs->arena, path),
                                              .commands = gatherer->commands,
                                              .is_from_folder = true});
            free(path);
        }
    for (int i = 0; i < count; i++) free(entries[i]);
    free(entries);
    return done;
}

/* NULL on failure. */
static const CompileCommands *open_database(Gatherer *gatherer, const InputFile *file)
{
    CompileCommands *commands = ARENA_NEW(&gatherer->inputs->arena, CompileCommands, 1);
    VEC_PUSH(&gatherer->inputs->databases, commands);
    return compile_commands_read(file, commands, gatherer->diag) ? commands : NULL;
}

/* Sources get their names from the working folder, which stay the same when the project moves. */
static bool add_commands(Gatherer *gatherer, const CompileCommands *commands)
{
    for (size_t i = 0; commands && i < commands->items.count; i++) {
        const CompileCommand *command = &commands->items.items[i];
        const char *name = path_from_working_folder(command->file, &gatherer->inputs->arena);
        if (!add_input(gatherer, (AuditInput){.file.name = name, .command = command, .commands = commands}))
            return false;
    }
    return commands != NULL;
}

static bool is_database(const InputFile *file)
{
    Buffer start = {0};
    Diag ignored = {0};
    struct stat status;
    if (file->bytes || (stat(file->name, &status) == 0 && S_ISREG(status.st_mode)))
        input_read_start(file, 16 * START_BYTES, &start, &ignored);
    text_normalise(&start, "", &ignored);
    bool is_one = compile_commands_recognise(buffer_text(&start)) || has_suffix(file->name, ".json");
    diag_free(&ignored);
    buffer_free(&start);
    return is_one;
}

static bool add_named(Gatherer *gatherer, const InputFile *file)
{
    struct stat status;
    if (!file->bytes && stat(file->name, &status) != 0)
        return diag_fail(gatherer->diag, "cannot read %s: %s", file->name, strerror(errno));
    if (!file->bytes && recording_is_at(file->name))
        return diag_fail(
            gatherer->diag,
            "%s is a recording, and an audit takes the program or its sources. For the recording, "
            "`regsim kernels %s` lists registers and spills, and `regsim sweep %s` gives advice",
            file->name, file->name, file->name);
    if (!file->bytes && S_ISDIR(status.st_mode)) return add_folder(gatherer, file->name, 0);
    if (!file->bytes && !is_new(gatherer, &status)) return true;
    if (is_database(file)) return add_commands(gatherer, open_database(gatherer, file));
    return add_input(gatherer, (AuditInput){.file = *file, .commands = gatherer->commands});
}

bool audit_gather(const AuditRequest *request, AuditInputs *inputs, Diag *diag)
{
    Gatherer gatherer = {.inputs = inputs, .diag = diag};
    const char *database = request->common.compile_commands;
    bool done = !database || (gatherer.commands = open_database(&gatherer, &(InputFile){.name = database}));
    if (done && !request->input_count) done = add_commands(&gatherer, gatherer.commands);
    for (size_t i = 0; done && i < request->input_count; i++)
        done = add_named(&gatherer, &request->inputs[i]);
    map_free(&gatherer.seen);
    return done;
}

void audit_inputs_free(AuditInputs *inputs)
{
    for (size_t i = 0; i < inputs->databases.count; i++) compile_commands_free(inputs->databases.items[i]);
    VEC_FREE(&inputs->databases);
    VEC_FREE(&inputs->items);
    arena_free(&inputs->arena);
}
