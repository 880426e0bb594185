/* Reads the header, the journals and the counts. */
#include "recording/reader.h"

#include <jansson.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "binary/kernel.h"

enum { MAX_HEADER_BYTES = 4 << 20 };
#define MAX_COUNT (1ULL << 40)
#define MAX_NANOSECONDS (1ULL << 56)

typedef struct {
    ProgramRecording *recording;
    const Buffer *counts;
    size_t launch_count;
    VEC(size_t) groups; /* of each launch */
    const char *place;
    bool has_ended;
    Diag *diag;
} Journal;

bool recording_is_at(const char *path)
{
    char *header = xformat("%s/" HEADER_FILE, path);
    bool exists = access(header, F_OK) == 0;
    free(header);
    return exists;
}

bool sides_from_json(const json_t *sides, Dim3 *dim)
{
    for (unsigned axis = 0; axis < AXES; axis++) {
        const json_t *side = json_array_get(sides, axis);
        if (!json_is_integer(side) || json_integer_value(side) < 0 || json_integer_value(side) > INT32_MAX)
            return false;
        *dim3_axis(dim, axis) = (uint32_t)json_integer_value(side);
    }
    return true;
}

static bool is_damaged(const Journal *journal, const char *why)
{
    return diag_fail(journal->diag, "%s: the recording is damaged: %s", journal->place, why);
}

static bool read_shape(json_t *entry, Launch *shape)
{
    json_t *grid, *block, *cluster;
    json_int_t shared;
    if (json_unpack(entry, "{so so so sI}", "grid", &grid, "block", &block, "cluster", &cluster, "smem",
                    &shared) != 0 ||
        !sides_from_json(grid, &shape->grid) || !sides_from_json(block, &shape->cta) ||
        !sides_from_json(cluster, &shape->cluster) || shared < 0 || shared > UINT32_MAX)
        return false;
    shape->dynamic_shared_bytes = (uint32_t)shared;
    return launch_is_possible(shape);
}

static LaunchGroup *find_group(ProgramRecording *recording, LaunchGroup like)
{
    Digest key = {0};
    digest_add_text(&key, like.code);
    digest_add_text(&key, like.symbol);
    digest_add(&key, &like.shape, sizeof like.shape);
    uint64_t *number = map_slot(&recording->group_numbers, key.low >> 1);
    if (!*number) {
        Arena *arena = &recording->arena;
        char *name = demangle(like.symbol);
        VEC_PUSH(&recording->groups,
                 (LaunchGroup){.symbol = arena_strdup(arena, like.symbol),
                               .name = arena_strdup(arena, name),
                               .code = arena_strdup(arena, like.code),
                               .source = like.source ? arena_strdup(arena, like.source) : NULL,
                               .shape = like.shape});
        free(name);
        *number = recording->groups.count;
    }
    return &recording->groups.items[*number - 1];
}

/* A kill may come between a launch's entry and its first count. */
static bool take_counts(Journal *journal, Counts *counts)
{
    size_t offset = journal->launch_count++ * sizeof *counts;
    *counts = (Counts){.launches = 1};
    if (offset + sizeof *counts <= journal->counts->size)
        memcpy(counts, journal->counts->data + offset, sizeof *counts);
    return (counts->launches < MAX_COUNT && counts->unlike < MAX(counts->launches, 1) &&
            counts->timed <= counts->launches && counts->nanoseconds < MAX_NANOSECONDS) ||
           is_damaged(journal, "the counts of this launch are impossible");
}

static uint64_t saved_bytes(const json_t *entry)
{
    const json_t *memory = json_object_get(entry, "memory");
    uint64_t bytes = 0;
    for (size_t i = 0; i < json_array_size(memory); i++)
        if (json_object_get(json_array_get(memory, i), "chunks"))
            bytes += (uint64_t)json_integer_value(json_object_get(json_array_get(memory, i), "size"));
    return bytes;
}

static bool read_launch(Journal *journal, json_t *entry)
{
    LaunchGroup like = {0};
    json_int_t ordinal;
    json_error_t error;
    Counts counts;
    if (json_unpack_ex(entry, &error, 0, "{ss ss s?s sI}", "kernel", &like.symbol, "code", &like.code,
                       "source", &like.source, "ordinal", &ordinal) != 0)
        return is_damaged(journal, error.text);
    if (!read_shape(entry, &like.shape)) return is_damaged(journal, "no GPU takes a launch of this shape");
    if (!take_counts(journal, &counts)) return false;
    if (!counts.launches) { /* the driver refused it */
        VEC_PUSH(&journal->groups, SIZE_MAX);
        return true;
    }
    ProgramRecording *recording = journal->recording;
    LaunchGroup *group = find_group(recording, like);
    recording->largest_launch_bytes = MAX(recording->largest_launch_bytes, saved_bytes(entry));
    VEC_PUSH(&journal->groups, (size_t)(group - recording->groups.items));
    group->counts.launches += counts.launches;
    group->counts.unlike += counts.unlike;
    group->counts.timed += counts.timed;
    group->counts.nanoseconds += counts.nanoseconds;
    if (json_object_get(entry, "parameters"))
        VEC_PUSH(&group->kept, (KeptLaunch){json_incref(entry), journal->place, (uint64_t)ordinal, counts});
    return true;
}

static bool read_device(const Journal *journal, json_t *entry)
{
    ProgramRecording *recording = journal->recording;
    const char *name;
    int arch, is_real;
    json_error_t error;
    if (json_unpack_ex(entry, &error, 0, "{ss si sb}", "name", &name, "arch", &arch, "real", &is_real) != 0)
        return is_damaged(journal, error.text);
    if (recording->device) return true;
    recording->device = arena_strdup(&recording->arena, name);
    recording->arch = (unsigned)arch;
    recording->is_real = is_real;
    return true;
}

static bool read_work(const Journal *journal, json_t *entry)
{
    json_int_t launch;
    double assumed, executed;
    if (json_unpack(entry, "{sI sF sF}", "launch", &launch, "assumed", &assumed, "executed", &executed) !=
            0 ||
        (uint64_t)launch >= journal->groups.count || journal->groups.items[launch] == SIZE_MAX ||
        MIN(assumed, executed) < 1 || MAX(assumed, executed) > (double)UINT64_MAX)
        return is_damaged(journal, "the work of this launch is impossible");
    LaunchGroup *group = &journal->recording->groups.items[journal->groups.items[launch]];
    group->assumed_work += assumed;
    group->executed_work += executed;
    return true;
}

/* Kinds that it does not know are skipped, so that they can be added without a new version. */
static bool read_entry(Journal *journal, json_t *entry)
{
    const char *kind = json_string_value(json_object_get(entry, "entry"));
    const char *text = json_string_value(json_object_get(entry, "text"));
    if (!kind) return is_damaged(journal, "the line has no \"entry\"");
    if (strcmp(kind, "launch") == 0) return read_launch(journal, entry);
    if (strcmp(kind, "device") == 0) return read_device(journal, entry);
    if (strcmp(kind, "work") == 0) return read_work(journal, entry);
    if (strcmp(kind, "note") == 0 && text) {
        journal->recording->is_incomplete = true;
        diag_assume(journal->diag, "incomplete-recording", 0, "%s", text);
    }
    journal->has_ended |= strcmp(kind, "end") == 0;
    return true;
}

bool recording_add_process(ProgramRecording *recording, const char *name, const Buffer *text,
                           const Buffer *counts, Diag *diag)
{
    Journal journal = {.recording = recording, .counts = counts, .diag = diag};
    unsigned long number = 0;
    bool read = true;
    for (const char *line = buffer_text(text); read && *line; line = next_line(line)) {
        number++;
        if (strspn(line, " \t") == line_length(line)) continue;
        journal.place = arena_format(&recording->arena, "%s:%lu", name, number);
        json_error_t error;
        json_t *entry = json_loadb(line, line_length(line), 0, &error);
        bool is_cut = !entry && !line[line_length(line)];
        read = is_cut || (entry ? read_entry(&journal, entry) : is_damaged(&journal, error.text));
        json_decref(entry);
    }
    VEC_FREE(&journal.groups);
    if (!read) return false;
    if (journal.has_ended && counts->size != journal.launch_count * sizeof(Counts))
        return diag_fail(diag, "%s: the recording is damaged: its file of counts does not match it", name);
    if (!journal.launch_count || (journal.has_ended && !recording->status)) return true;
    recording->is_incomplete = true;
    if (journal.has_ended)
        diag_assume(
            diag, "incomplete-recording", 0,
            "the program in %s exited with status %lld, so it may have stopped before its last launches",
            recording->folder, recording->status);
    else
        diag_assume(
            diag, "incomplete-recording", 0,
            "the program in %s did not end normally, so the recording has only its launches until then",
            recording->folder);
    return true;
}

static bool check_header(const json_t *header, const char *path, const char *fault, Diag *diag)
{
    const char *format = json_string_value(json_object_get(header, "format"));
    json_int_t version = json_integer_value(json_object_get(header, "version"));
    if (!header) return diag_fail(diag, "%s is damaged: %s", path, fault);
    if (!format || strcmp(format, RECORDING_FORMAT) != 0 || version < 1)
        return diag_fail(diag, "%s is not the header of a regsim recording", path);
    return version <= RECORDING_VERSION ||
           diag_fail(diag, "%s is of version %lld, and this regsim reads up to version %d: use a newer one",
                     path, version, RECORDING_VERSION);
}

static bool read_header(ProgramRecording *recording, Diag *diag)
{
    const char *path = arena_format(&recording->arena, "%s/" HEADER_FILE, recording->folder);
    Buffer text = {0}, command = {0};
    json_error_t error = {0};
    bool read = file_read_text(path, MAX_HEADER_BYTES, &text, diag);
    json_t *header = read ? json_loads(buffer_text(&text), 0, &error) : NULL;
    read = read && check_header(header, path, error.text, diag);
    recording->status = json_integer_value(json_object_get(header, "status"));
    const json_t *words = json_object_get(header, "command");
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = json_string_value(json_array_get(words, i));
        if (word) buffer_printf(&command, "%s%s", i ? " " : "", word);
    }
    recording->command = arena_strdup(&recording->arena, buffer_text(&command));
    json_decref(header);
    buffer_free(&text);
    buffer_free(&command);
    return read;
}

/* A process that was killed at once has an empty journal and no counts. */
static bool read_process(ProgramRecording *recording, const char *path, unsigned number, size_t *room,
                         Diag *diag)
{
    Buffer journal = {0}, counts = {0};
    bool read = file_read_text(path, *room, &journal, diag) &&
                (!journal.size ||
                 file_read(arena_format(&recording->arena, "%s/" COUNTS_FILE, recording->folder, number),
                           MAX_JOURNAL_BYTES, &counts, diag)) &&
                recording_add_process(recording, path, &journal, &counts, diag);
    *room -= MIN(journal.size, *room);
    buffer_free(&journal);
    buffer_free(&counts);
    return read;
}

bool recording_read(const char *folder, ProgramRecording *recording, Diag *diag)
{
    size_t length = strlen(folder), room = MAX_JOURNAL_BYTES;
    while (length > 1 && folder[length - 1] == '/') length--;
    recording->folder = arena_strndup(&recording->arena, folder, length);
    bool read = read_header(recording, diag);
    for (unsigned number = 1; read && number <= MAX_PROCESSES; number++) {
        char *path = xformat("%s/" JOURNAL_FILE, recording->folder, number);
        read = access(path, F_OK) != 0 || read_process(recording, path, number, &room, diag);
        free(path);
    }
    return read;
}

void recording_free(ProgramRecording *recording)
{
    for (size_t i = 0; i < recording->groups.count; i++) {
        LaunchGroup *group = &recording->groups.items[i];
        for (size_t k = 0; k < group->kept.count; k++) json_decref(group->kept.items[k].entry);
        VEC_FREE(&group->kept);
    }
    VEC_FREE(&recording->groups);
    map_free(&recording->group_numbers);
    arena_free(&recording->arena);
}

const KeptLaunch *group_typical_launch(const LaunchGroup *group)
{
    const KeptLaunch *typical = group->kept.items;
    for (const KeptLaunch *kept = typical; kept < group->kept.items + group->kept.count; kept++)
        if (kept->counts.launches > typical->counts.launches) typical = kept;
    return typical;
}
