/* Chooses the launches to keep, and writes one process's journal and counts. */
#include "recording/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/lists.h"
#include "base/names.h"
#include "binary/kernel.h"
#include "recording/format.h"
#include "recording/snapshot.h"

/* Launches 1, 2, 8, 32 and so on are kept, so that a long run is sampled all along. */
enum { KEEPING_STRIDE = 4 };
/* Launches stop first, so that a process can still start, and say why it has none. The rest is for lines that
 * other processes write at the same moment. */
enum { LAUNCH_ROOM = MAX_JOURNAL_BYTES / 16 * 15, JOURNAL_ROOM = MAX_JOURNAL_BYTES / 32 * 31 };

/* A kept launch, with the launches that it stands for. */
typedef struct {
    Digest numbers;
    Counts counts;
    uint64_t own_work;        /* in warp instructions; 0 when it was not run */
    double assumed, executed; /* by those that were run: if each were like it, and in fact */
} LaunchTally;

/* The launches of one kernel and shape. */
typedef struct {
    uint64_t launches, next_kept;
    unsigned kept_as_new; /* for their parameters */
    bool is_wanted, has_memory, has_exact_memory;
    Numbers tallies;
} ShapeGroup;

struct Recorder {
    Arena arena;
    RecorderOptions options;
    ContentBudget budget;
    pid_t process;
    int journal, counts;
    uint64_t journal_bytes; /* of all the processes, when this one last wrote */
    Map group_numbers;      /* plus 1 */
    VEC(ShapeGroup) groups;
    VEC(LaunchTally) tallies;
    Map notes;
};

static bool fail_to_write(const Recorder *recorder, Diag *diag)
{
    return diag_fail(diag, "cannot write to %s: %s", recorder->options.folder, strerror(errno));
}

/* Of all the processes, since the reader's limit is for their sum. */
static uint64_t journal_bytes(const Recorder *recorder)
{
    uint64_t bytes = 0;
    bool is_there = true;
    for (unsigned number = 1; is_there; number++) {
        char *path = xformat("%s/" JOURNAL_FILE, recorder->options.folder, number);
        struct stat status;
        is_there = stat(path, &status) == 0;
        if (is_there) bytes += (uint64_t)status.st_size;
        free(path);
    }
    return bytes;
}

/* Takes the entry. A line that a kill cuts short has no newline, by which the reader knows it. */
static bool write_entry(Recorder *recorder, json_t *entry, Diag *diag)
{
    char *text = json_dumps(entry, JSON_COMPACT);
    uint64_t room = json_object_get(entry, "kernel") ? LAUNCH_ROOM : JOURNAL_ROOM;
    json_decref(entry);
    if (!text) memory_exhausted();
    recorder->journal_bytes = journal_bytes(recorder) + strlen(text) + 1;
    bool written = recorder->journal_bytes > room
                       ? diag_fail(diag,
                                   "the journals of %s have reached their limit of %d MiB: name a kernel "
                                   "with --kernel, or give a smaller --keep",
                                   recorder->options.folder, MAX_JOURNAL_BYTES >> 20)
                       : dprintf(recorder->journal, "%s\n", text) > 0 || fail_to_write(recorder, diag);
    free(text);
    return written;
}

static bool write_counts(const Recorder *recorder, uint32_t tally, Diag *diag)
{
    return pwrite(recorder->counts, &recorder->tallies.items[tally].counts, sizeof(Counts),
                  (off_t)(tally * sizeof(Counts))) == sizeof(Counts) ||
           fail_to_write(recorder, diag);
}

static bool claim_files(Recorder *recorder, Diag *diag)
{
    const char *folder = recorder->options.folder;
    for (unsigned number = 1; number <= MAX_PROCESSES; number++) {
        int flags = O_WRONLY | O_CREAT | O_CLOEXEC;
        recorder->journal =
            open(arena_format(&recorder->arena, "%s/" JOURNAL_FILE, folder, number), flags | O_EXCL, 0666);
        if (recorder->journal < 0 && errno == EEXIST) continue;
        if (recorder->journal >= 0)
            recorder->counts = open(arena_format(&recorder->arena, "%s/" COUNTS_FILE, folder, number),
                                    flags | O_TRUNC, 0666);
        return recorder->counts >= 0 || fail_to_write(recorder, diag);
    }
    return diag_fail(diag, "%s holds %d processes already, which is the limit", folder, MAX_PROCESSES);
}

static void recorder_free(Recorder *recorder)
{
    if (recorder->journal >= 0) close(recorder->journal);
    if (recorder->counts >= 0) close(recorder->counts);
    for (size_t i = 0; i < recorder->groups.count; i++) VEC_FREE(&recorder->groups.items[i].tallies);
    VEC_FREE(&recorder->groups);
    VEC_FREE(&recorder->tallies);
    map_free(&recorder->group_numbers);
    map_free(&recorder->notes);
    arena_free(&recorder->arena);
    free(recorder);
}

Recorder *recorder_open(const RecorderOptions *options, RecordedDevice device, Diag *diag)
{
    Recorder *recorder = xcalloc(1, sizeof *recorder);
    *recorder = (Recorder){.process = getpid(), .journal = -1, .counts = -1};
    Arena *arena = &recorder->arena;
    recorder->options = (RecorderOptions){
        .folder = arena_strdup(arena, options->folder),
        .kernel = options->kernel ? arena_strdup(arena, options->kernel) : NULL,
        .keep = options->keep ? MIN(options->keep, MAX_KEPT_LAUNCHES) : DEFAULT_KEPT_LAUNCHES};
    recorder->budget =
        (ContentBudget){.folder = recorder->options.folder,
                        .limit = options->max_bytes ? options->max_bytes : DEFAULT_RECORDING_BYTES};
    if (claim_files(recorder, diag) &&
        write_entry(recorder,
                    json_pack("{ss so si sb}", "entry", "device", "name", printable_string(device.name),
                              "arch", (int)device.arch, "real", device.is_real),
                    diag))
        return recorder;
    recorder_free(recorder);
    return NULL;
}

static bool write_work(Recorder *recorder, Diag *diag)
{
    for (size_t i = 0; i < recorder->tallies.count; i++) {
        const LaunchTally *tally = &recorder->tallies.items[i];
        if (tally->own_work &&
            !write_entry(recorder,
                         json_pack("{ss sI sf sf}", "entry", "work", "launch", (json_int_t)i, "assumed",
                                   tally->assumed, "executed", tally->executed),
                         diag))
            return false;
    }
    return true;
}

/* `why` is NULL unless the program runs on. */
static void end_journal(Recorder *recorder, const char *why)
{
    Diag unheard = {0}; /* without the entry, the reader says that the run was cut short */
    if ((!why || recorder_add_note(recorder, why, &unheard)) && write_work(recorder, &unheard))
        write_entry(recorder, json_pack("{ss}", "entry", "end"), &unheard);
    diag_free(&unheard);
}

void recorder_close(Recorder *recorder)
{
    if (!recorder) return;
    if (getpid() == recorder->process) end_journal(recorder, NULL);
    recorder_free(recorder);
}

bool recorder_add_code(Recorder *recorder, const void *bytes, size_t size, Digest *code, Diag *diag)
{
    if (size > MAX_CODE_BYTES)
        return diag_fail(diag, "a module has %zu bytes, and a recording takes %d", size, MAX_CODE_BYTES);
    DigestText name;
    uint64_t written = 0;
    *code = content_digest(bytes, size);
    return content_put(recorder->options.folder, bytes, size, &name, &written, diag);
}

static bool is_wanted(const char *symbol, const char *text)
{
    if (!text) return true;
    char *name = demangle(symbol);
    bool matches = kernel_matches(&(Kernel){.symbol = symbol, .name = name}, text);
    free(name);
    return matches;
}

static ShapeGroup *group_of(Recorder *recorder, const LiveLaunch *launch)
{
    Digest key = launch->code;
    digest_add_text(&key, launch->symbol);
    digest_add(&key, &launch->shape, sizeof launch->shape);
    uint64_t *number = map_slot(&recorder->group_numbers, key.low >> 1);
    if (!*number) {
        VEC_PUSH(
            &recorder->groups,
            (ShapeGroup){.next_kept = 1, .is_wanted = is_wanted(launch->symbol, recorder->options.kernel)});
        *number = recorder->groups.count;
    }
    return &recorder->groups.items[*number - 1];
}

/* The latest with the same numbers, or NONE. */
static uint32_t tally_like(const Recorder *recorder, const ShapeGroup *group, Digest numbers)
{
    for (size_t i = group->tallies.count; i--;)
        if (digest_equal(recorder->tallies.items[group->tallies.items[i]].numbers, numbers))
            return group->tallies.items[i];
    return NONE;
}

/* A third of the places go to launches with new parameters. No more, since some count a loop's trips. */
static bool decide_to_keep(const Recorder *recorder, ShapeGroup *group, const LiveLaunch *launch, bool is_new)
{
    unsigned keep = recorder->options.keep;
    bool is_due = group->launches >= group->next_kept;
    if (group->tallies.count) {
        if (!group->is_wanted || launch->is_unreadable || group->tallies.count >= keep) return false;
        if (group->has_memory && recorder->budget.written > recorder->budget.limit / 2) return false;
        if (recorder->journal_bytes > LAUNCH_ROOM / 2) return false;
        if (launch->is_early && group->has_exact_memory && !is_new && !is_due) return false;
        bool is_better = launch->is_early ? !group->has_memory : !group->has_exact_memory;
        if (!is_better && !is_due && !(is_new && group->kept_as_new < keep / 3)) return false;
    }
    if (is_due)
        group->next_kept *= group->next_kept == 1 ? 2 : KEEPING_STRIDE;
    else
        group->kept_as_new++;
    group->has_memory = !launch->is_unreadable;
    group->has_exact_memory |= group->has_memory && !launch->is_early;
    return true;
}

bool recorder_would_read(Recorder *recorder, const LiveLaunch *launch)
{
    ShapeGroup trial = *group_of(recorder, launch);
    trial.launches++;
    return trial.is_wanted && decide_to_keep(recorder, &trial, launch,
                                             tally_like(recorder, &trial, snapshot_numbers(launch)) == NONE);
}

static bool keep_launch(Recorder *recorder, ShapeGroup *group, const LiveLaunch *launch, Digest numbers,
                        Diag *diag)
{
    const Launch *shape = &launch->shape;
    bool has_source = !digest_equal(launch->source, (Digest){0});
    json_t *entry =
        json_pack("{ss so ss ss* so so so sI sI}", "entry", "launch", "kernel",
                  printable_string(launch->symbol), "code", digest_text(launch->code).text, "source",
                  has_source ? digest_text(launch->source).text : NULL, "grid", sides_json(shape->grid),
                  "block", sides_json(shape->cta), "cluster", sides_json(shape->cluster), "smem",
                  (json_int_t)shape->dynamic_shared_bytes, "ordinal", (json_int_t)group->launches);
    if (group->is_wanted && !snapshot_take(launch, &recorder->budget, entry, diag)) {
        json_decref(entry);
        return false;
    }
    if (!write_entry(recorder, entry, diag)) {
        if (recorder->journal_bytes > LAUNCH_ROOM)
            end_journal(recorder, arena_format(&recorder->arena, "later launches are not recorded, as %s",
                                               diag_message(diag)));
        return false;
    }
    VEC_PUSH(&group->tallies, (uint32_t)recorder->tallies.count);
    VEC_PUSH(&recorder->tallies, (LaunchTally){.numbers = numbers});
    return true;
}

bool recorder_add_launch(Recorder *recorder, const LiveLaunch *launch, uint32_t *tally, Diag *diag)
{
    ShapeGroup *group = group_of(recorder, launch);
    group->launches++;
    Digest numbers = snapshot_numbers(launch);
    uint32_t like = tally_like(recorder, group, numbers);
    bool keeps = decide_to_keep(recorder, group, launch, like == NONE);
    if (keeps && !keep_launch(recorder, group, launch, numbers, diag)) return false;
    uint32_t counted = keeps || like == NONE ? group->tallies.items[group->tallies.count - 1] : like;
    recorder->tallies.items[counted].counts.unlike +=
        !keeps && like == NONE && recorder->tallies.items[counted].counts.launches;
    if (tally) *tally = counted;
    recorder->tallies.items[counted].counts.launches++;
    return write_counts(recorder, counted, diag);
}

bool recorder_withdraw_launch(Recorder *recorder, uint32_t tally, Diag *diag)
{
    Counts *counts = &recorder->tallies.items[tally].counts;
    counts->launches--;
    counts->unlike -= counts->unlike && counts->unlike >= counts->launches;
    counts->timed = MIN(counts->timed, counts->launches);
    return write_counts(recorder, tally, diag);
}

bool recorder_add_time(Recorder *recorder, uint32_t tally, uint64_t nanoseconds, Diag *diag)
{
    Counts *counts = &recorder->tallies.items[tally].counts;
    if (counts->timed == counts->launches) return true;
    counts->timed++;
    counts->nanoseconds += nanoseconds;
    return write_counts(recorder, tally, diag);
}

void recorder_add_work(Recorder *recorder, uint32_t tally, uint64_t instructions)
{
    LaunchTally *kept = &recorder->tallies.items[tally];
    if (kept->counts.launches == 1) kept->own_work = instructions;
    kept->assumed += (double)kept->own_work;
    kept->executed += (double)instructions;
}

bool recorder_add_note(Recorder *recorder, const char *text, Diag *diag)
{
    return (*map_slot(&recorder->notes, name_hash(text, strlen(text))))++ ||
           write_entry(recorder, json_pack("{ss so}", "entry", "note", "text", printable_string(text)), diag);
}
