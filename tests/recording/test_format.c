/* What the recorder writes, the reader gives back. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "recording/reader.h"
#include "recording/recorder.h"
#include "support/exec_rig.h"
#include "support/program.h"

#define BASE 0x7f1200000000ULL

static Diag diag;

typedef struct {
    const char *folder;
    Recorder *recorder;
    LiveLaunch launch;
    LiveParameter parameters[2];
    uint64_t pointer;
    uint32_t number;
} Writing;

static void start(Writing *writing, const char *name, RecorderOptions options)
{
    *writing = (Writing){.folder = options.folder = scratch_path(name), .pointer = BASE};
    assert_ok(recording_create(writing->folder, (const char *[]){"./app", "input.dat", NULL}, &diag), &diag);
    writing->recorder = recorder_open(&options, (RecordedDevice){"toy", 90, false}, &diag);
    assert_ok(writing->recorder, &diag);
    writing->parameters[0] = (LiveParameter){&writing->pointer, 8};
    writing->parameters[1] = (LiveParameter){&writing->number, 4};
    writing->launch = (LiveLaunch){.symbol = "_Z4stepPii",
                                   .shape = {.grid = {2, 1, 1}, .cta = {32, 1, 1}},
                                   .parameters = writing->parameters,
                                   .parameter_count = 2};
    assert_ok(recorder_add_code(writing->recorder, "code", 4, &writing->launch.code, &diag), &diag);
}

static void launch(Writing *writing, const LiveMemory *allocations, size_t count)
{
    writing->launch.allocations = allocations;
    writing->launch.allocation_count = count;
    assert_ok(recorder_add_launch(writing->recorder, &writing->launch, NULL, &diag), &diag);
}

static ProgramRecording finish(Writing *writing)
{
    ProgramRecording recording = {0};
    recorder_close(writing->recorder);
    diag_free(&diag);
    assert_ok(recording_read(writing->folder, &recording, &diag), &diag);
    return recording;
}

static bool load_first(const ProgramRecording *recording, KernelLaunch *loaded)
{
    const LaunchGroup *group = recording->groups.items;
    return recording_load_launch(recording, group, group->kept.items, loaded, &diag);
}

static void assert_holds(const ArgumentBuffer *buffer, const LiveMemory *memory)
{
    assert_int_equal(buffer->address, memory->address);
    assert_int_equal(buffer->size, memory->size);
    uint8_t *bytes = xcalloc(buffer->size, 1);
    fill_elements(&buffer->fill, 0, buffer->size, bytes);
    assert_memory_equal(bytes, memory->bytes, memory->size);
    free(bytes);
}

/* Random allocations in a chain of pointers, of which the parameter reaches those from one on. */
static void keeps_exactly_the_memory_that_pointers_reach(void **state)
{
    (void)state;
    enum { COUNT = 6, SPACING = 4 << 20 };
    for (uint64_t seed = 1; seed <= 12; seed++) {
        uint64_t random = seed;
        Arena arena = {0};
        LiveMemory memory[COUNT];
        for (size_t i = 0; i < COUNT; i++) {
            size_t size = 16 + random_next(&random) % (i == seed % COUNT ? 3 * CHUNK_BYTES : 5000);
            uint64_t *words = arena_alloc(&arena, size + 8, 1);
            for (size_t k = 0; k < 50; k++) words[random_next(&random) % (size / 8)] = random_next(&random);
            words[random_next(&random) % (size / 8)] = BASE + (i + 1) * SPACING + 8;
            memory[i] = (LiveMemory){BASE + i * SPACING, size, .bytes = words};
        }
        size_t first = random_next(&random) % COUNT;
        Writing writing;
        start(&writing, "chain", (RecorderOptions){0});
        writing.pointer = memory[first].address + random_next(&random) % memory[first].size;
        launch(&writing, memory, COUNT);
        ProgramRecording recording = finish(&writing);
        KernelLaunch loaded = {0};
        assert_ok(load_first(&recording, &loaded), &diag);
        assert_string_equal(recording.command, "./app input.dat");
        assert_memory_equal(loaded.arguments.parameters.items[0].bytes, &writing.pointer, 8);
        assert_int_equal(loaded.arguments.buffers.count, COUNT - first);
        for (size_t i = first; i < COUNT; i++)
            assert_holds(&loaded.arguments.buffers.items[i - first], &memory[i]);
        kernel_launch_free(&loaded);
        recording_free(&recording);
        arena_free(&arena);
    }
}

/* Another process's journal, which is a hole, takes the room. */
static void keeps_the_journals_within_what_can_be_read(void **state)
{
    (void)state;
    Writing writing;
    start(&writing, "full", (RecorderOptions){0});
    scratch_file("full/process-2.jsonl", "");
    const char *other = scratch_path("full/process-2.jsonl");
    assert_int_equal(truncate(other, MAX_JOURNAL_BYTES / 2), 0);
    for (unsigned i = 0; i < 10; i++) launch(&writing, NULL, 0);
    assert_int_equal(truncate(other, (off_t)MAX_JOURNAL_BYTES / 16 * 15), 0);
    writing.launch.shape.grid.x++;
    assert_false(recorder_add_launch(writing.recorder, &writing.launch, NULL, &diag));
    assert_contains(diag_message(&diag), "their limit of 256 MiB");
    diag_free(&diag);
    Recorder *later = recorder_open(&(RecorderOptions){.folder = writing.folder},
                                    (RecordedDevice){"toy", 90, false}, &diag);
    assert_ok(later, &diag);
    recorder_close(later);
    assert_int_equal(truncate(other, 0), 0);
    ProgramRecording recording = {0}; /* a recorder that has failed need not be closed */
    assert_ok(recording_read(writing.folder, &recording, &diag), &diag);
    recorder_close(writing.recorder);
    assert_true(recording.is_incomplete);
    assert_int_equal(diag.assumptions.count, 1);
    assert_contains(diag.assumptions.items->text, "their limit of 256 MiB");
    assert_int_equal(recording.groups.count, 1);
    assert_int_equal(recording.groups.items->counts.launches, 10);
    assert_int_equal(recording.groups.items->kept.count, 1);
    recording_free(&recording);
}

/* A graph is replayed on other data than its kernels were warmed up on. */
static void keeps_replays_after_a_warm_up_and_doubts_their_variables(void **state)
{
    (void)state;
    Writing writing;
    start(&writing, "replays", (RecorderOptions){0});
    writing.launch.variables = (LiveMemory[]){{BASE, 4, .symbol = "trips", .bytes = "data"},
                                              {BASE + 8, 4, .symbol = "$str$1", .bytes = "text"}};
    writing.launch.variable_count = 2;
    for (unsigned i = 0; i < 30; i++) {
        writing.launch.is_early = i >= 3;
        launch(&writing, NULL, 0);
    }
    ProgramRecording recording = finish(&writing);
    const KeptLaunch *typical = group_typical_launch(recording.groups.items);
    KernelLaunch loaded = {0};
    assert_int_equal(typical->ordinal, 8);
    assert_ok(recording_load_launch(&recording, recording.groups.items, typical, &loaded, &diag), &diag);
    assert_contains(arguments_recorded_variable(&loaded.arguments, "trips")->why_unknown,
                    "outside the graph");
    assert_null(arguments_recorded_variable(&loaded.arguments, "$str$1")->why_unknown);
    kernel_launch_free(&loaded);
    recording_free(&recording);
}

static void counts_every_launch_and_stores_content_once(void **state)
{
    (void)state;
    Writing writing;
    start(&writing, "many", (RecorderOptions){0});
    LiveMemory memory = {BASE, 12, .bytes = "same content"};
    for (unsigned i = 0; i < 1000; i++) {
        writing.number = i % 10 == 9; /* a rare kind of launch */
        launch(&writing, &memory, 1);
    }
    ProgramRecording recording = finish(&writing);
    const LaunchGroup *group = recording.groups.items;
    assert_int_equal(recording.groups.count, 1);
    assert_int_equal(group->counts.launches, 1000);
    assert_int_equal(group->counts.unlike, 0);
    assert_int_equal(group->kept.count, DEFAULT_KEPT_LAUNCHES);
    assert_int_equal(group->kept.items[3].ordinal, 10);
    assert_int_equal(group->kept.items[3].counts.launches, 100);
    assert_int_equal(files_under(scratch_path("many/content")), 2);
    assert_int_equal(diag.assumptions.count, 0);
    recording_free(&recording);
}

static void marks_what_it_cannot_save_and_only_counts_other_kernels(void **state)
{
    (void)state;
    static const uint64_t pointers[] = {BASE + 0x1000, BASE + 0x100000}, large[1000] = {1};
    const LiveMemory memory[] = {{BASE, sizeof pointers, .bytes = pointers},
                                 {pointers[0], 64, .is_unknown = true},
                                 {pointers[1], sizeof large, .bytes = large}};
    Writing writing;
    start(&writing, "limited", (RecorderOptions){.kernel = "step(int*", .max_bytes = 10000});
    launch(&writing, memory, 3);
    writing.launch.symbol = "other";
    launch(&writing, memory, 3);
    ProgramRecording recording = finish(&writing);
    KernelLaunch loaded = {0};
    assert_ok(load_first(&recording, &loaded), &diag);
    const ArgumentBuffer *buffers = loaded.arguments.buffers.items;
    assert_null(buffers[0].why_unknown);
    assert_contains(buffers[1].why_unknown, "not run");
    assert_contains(buffers[2].why_unknown, "--max-size");
    assert_int_equal(recording.groups.items[1].counts.launches, 1);
    assert_int_equal(recording.groups.items[1].kept.count, 0);
    kernel_launch_free(&loaded);
    recording_free(&recording);
}

static void survives_a_kill_at_any_byte(void **state)
{
    (void)state;
    Writing writing;
    start(&writing, "killed", (RecorderOptions){0});
    pid_t child = fork();
    if (!child) {
        for (unsigned i = 0; i < 7; i++) launch(&writing, &(LiveMemory){BASE, sizeof i, .bytes = &i}, 1);
        raise(SIGKILL);
    }
    waitpid(child, NULL, 0);
    ProgramRecording recording = {0};
    assert_ok(recording_read(writing.folder, &recording, &diag), &diag);
    assert_int_equal(recording.groups.items->counts.launches, 7);
    assert_contains(diag.assumptions.items->text, "did not end normally");
    recording_free(&recording);
    const char *path = scratch_path("killed/process-1.jsonl"), *whole = file_text(path);
    recorder_close(writing.recorder);
    for (size_t size = 0; whole[size]; size++) {
        Buffer cut = {0};
        buffer_add(&cut, whole, size);
        recording = (ProgramRecording){.folder = writing.folder};
        assert_ok(recording_add_process(&recording, path, &cut, &(Buffer){0}, &diag), &diag);
        recording_free(&recording);
        buffer_free(&cut);
    }
    diag_free(&diag);
}

static void refuses_damage_and_newer_versions(void **state)
{
    (void)state;
    Writing writing;
    start(&writing, "damaged", (RecorderOptions){0});
    launch(&writing, &(LiveMemory){BASE, 4, .bytes = "data"}, 1);
    ProgramRecording recording = finish(&writing);
    output_of(run_shell("cd %s/content && set -- * && mv $1 x && mv $2 $1 && mv x $2", writing.folder));
    KernelLaunch loaded = {0};
    assert_fails_with(load_first(&recording, &loaded), &diag, ".zst is damaged");
    kernel_launch_free(&loaded);
    recording_free(&recording);

    scratch_file("damaged/recording.json", "{\"format\": \"regsim recording\", \"version\": 3}");
    recording = (ProgramRecording){0};
    assert_fails_with(recording_read(writing.folder, &recording, &diag), &diag, "use a newer one");
    recording_free(&recording);
}

static void replaces_only_its_own_files(void **state)
{
    (void)state;
    Writing writing;
    start(&writing, "again", (RecorderOptions){0});
    recorder_close(writing.recorder);
    const char *notes = scratch_file("again/notes.txt", "mine"), *none[] = {NULL};
    assert_ok(recording_create(writing.folder, none, &diag), &diag);
    assert_string_equal(file_text(notes), "mine");
    assert_int_equal(files_under(writing.folder), 2);
    assert_fails_with(recording_create(scratch_path(""), none, &diag), &diag, "is not a recording");
}

/* The kernel follows a pointer that lies in one allocation to an index in its neighbour. */
static void the_executor_finds_memory_at_its_real_addresses(void **state)
{
    (void)state;
    const uint64_t table[] = {0, BASE + 0x200 + 4};
    const uint32_t indices[64] = {0, 21};
    Writing writing;
    start(&writing, "executed", (RecorderOptions){0});
    launch(&writing,
           (LiveMemory[]){{BASE, sizeof table, .bytes = table},
                          {BASE + 0x200, sizeof indices, .bytes = indices}},
           2);
    ProgramRecording recording = finish(&writing);
    ExecRig rig;
    exec_rig_load(&rig,
                  "MOV R2, c[0x0][0x210]; MOV R3, c[0x0][0x214]; LDG.E.64 R4, [R2.64+0x8]; LDG.E R6, [R4.64];"
                  "IMAD.WIDE R4, R6, 0x4, R4; STG.E [R4.64], R6; EXIT;",
                  1, 32, "");
    KernelLaunch loaded = {0};
    assert_ok(load_first(&recording, &loaded), &diag);
    arguments_free(&rig.arguments);
    rig.arguments = loaded.arguments;
    Streamed streamed;
    assert_ok(exec_rig_stream(&rig, 0, 100, &streamed), &rig.diag);
    assert_int_equal(streamed.last_address, table[1] + 4 * 21ULL);
    exec_rig_free(&rig);
    recording_free(&recording);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_exactly_the_memory_that_pointers_reach),
        cmocka_unit_test(keeps_the_journals_within_what_can_be_read),
        cmocka_unit_test(keeps_replays_after_a_warm_up_and_doubts_their_variables),
        cmocka_unit_test(counts_every_launch_and_stores_content_once),
        cmocka_unit_test(marks_what_it_cannot_save_and_only_counts_other_kernels),
        cmocka_unit_test(survives_a_kill_at_any_byte),
        cmocka_unit_test(refuses_damage_and_newer_versions),
        cmocka_unit_test(replaces_only_its_own_files),
        cmocka_unit_test(the_executor_finds_memory_at_its_real_addresses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
