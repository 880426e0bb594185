/* Accel-Sim traces, written here in each form that the tracer has had. */
#include <inttypes.h>
#include <lzma.h>
#include <string.h>

#include "base/file.h"
#include "base/random.h"
#include "support/traces.h"

#define HEADER(version, grid, block)                                                                         \
    "-kernel name = _Z4demoPf\n-kernel id = 7\n-grid dim = (" grid ",1,1)\n-block dim = (" block ",1,1)\n"   \
    "-shmem = 512\n-nregs = 16\n-binary version = 80\n-shmem base_addr = 0x00007f0001000000\n"               \
    "-local mem base_addr = 0x00007f0003000000\n-accelsim tracer version = " version "\n"
#define WARP(insts)                                                                                          \
    "\n#traces format = ...\n\n#BEGIN_TB\n\nthread block = 0,0,0\n\nwarp = 0\ninsts = " insts "\n"
#define END "\n#END_TB\n"

static const char SMALL[] =
    HEADER("3", "1", "32") WARP("3") "0000 ffffffff 1 R2 MOV 0 0 \n"
                                     "0010 ffffffff 1 R4 LDG.E.64 1 R2 8 1 0x1000 8 \n"
                                     "0020 ffffffff 0 EXIT 0 0 \n" END;

static void assert_is_small(TraceFile *file)
{
    assert_int_equal(file->format, TRACE_FORMAT_ACCELSIM);
    assert_true(file->program.has_physical_registers && !file->program.has_control_fields);
    assert_true(file->program.arch == 80 && file->program.resources.registers == 16 &&
                file->program.resources.shared_bytes == 512);
    assert_inst_text(&file->program, 1, "LDG.E.64 R4, [R2]");
    WarpPath path = read_warp_path(&file->trace, 0, 0, 0);
    assert_int_equal(path.visits.count, 1);
    assert_int_equal(access_address(path.visits.items[0].accesses, 3), 0x1018);
    warp_path_free(&path);
    trace_file_free(file);
}

static void every_version_and_form_reads_alike(void **state)
{
    (void)state;
    static const char *const FORMS[] = {
        SMALL,
        HEADER("4", "1", "32") "-enable lineinfo = 1\n" WARP(
            "3") "11 0000 ffffffff 1 R2 MOV 0 0\n"
                 "12 0010 ffffffff 1 R4 LDG.E.64 1 R2 8 1 0x1000 8\n13 0020 ffffffff 0 EXIT 0 0\n" END,
        HEADER("5", "1", "32") "#BEGIN_TB\nthread block = 0,0,0\ncluster id = 0,0,0\ncluster rank = 0\nwarp "
                               "= 0\ninsts = 3\n"
                               "0000 ffffffff 1 R2 MOV 0 0 5\n0010 ffffffff 1 R4 LDG.E.64 1 R2 8 1 0x1000 8 "
                               "0\n0020 ffffffff 0 EXIT 0 0 0\n" END,
        HEADER("6", "1", "32") WARP("3") "0000 ffffffff 1 R2 MOV 0 0 5 0 Val 1 0x5\n"
                                         "0010 ffffffff 1 R4 LDG.E.64 1 R2 8 1 0x1000 8 0 0 NoVal\n0020 "
                                         "ffffffff 0 EXIT 0 0 0 0 NoVal\n" END,
        HEADER(
            "3", "1",
            "32") "#traces format\n0 0 0 0 0000 ffffffff 1 R2 MOV 0 0\n"
                  "0 0 0 0 0010 ffffffff 1 R4 LDG.E.64 1 R2 8 1 0x1000 8\n0 0 0 0 0020 ffffffff 0 EXIT 0 0",
        HEADER("5", "1", "32") "0 0 0 0 0 0 0 0 0 0 0 0000 ffffffff 1 R2 MOV 0 0 0\n"
                               "0 0 0 0 0 0 0 0 0 0 0 0010 ffffffff 1 R4 LDG.E.64 1 R2 8 1 0x1000 8 0\n0 0 0 "
                               "0 0 0 0 0 0 0 0 0020 ffffffff 0 EXIT 0 0 0\n",
        "\xef\xbb\xbf" HEADER("3", "1",
                              "32") "#begin_tb\r\nTHREAD  BLOCK=0, 0, 0\r\nwarp\t=\t0\r\ninsts = 3\r\n"
                                    "  0000\tFFFFFFFF\t1\tr2\tmov\t0\t0\r\n0010 ffffffff 1 R4 ldg.e.64 1 R2 "
                                    "8 1 0X1000 8\r\n\r\n0020 ffffffff 0 EXIT 0 0\r\n",
    };
    for (size_t i = 0; i < COUNT_OF(FORMS); i++) {
        TraceFile *file = parse_trace(FORMS[i]);
        assert_int_equal(file->program.insts[1].line, i == 1 ? 12 : 0);
        assert_is_small(file);
    }
}

static Buffer compress(const char *text)
{
    size_t room = lzma_stream_buffer_bound(strlen(text));
    Buffer packed = {xcalloc(room, 1), 0, room};
    assert_int_equal(lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, NULL, (const uint8_t *)text, strlen(text),
                                             (uint8_t *)packed.data, &packed.size, room),
                     LZMA_OK);
    return packed;
}

static void assert_warned(const Diag *diag, const char *part)
{
    Buffer all = {0};
    for (size_t i = 0; i < diag->warnings.count; i++) buffer_printf(&all, "%s\n", diag->warnings.items[i]);
    assert_contains(buffer_text(&all), part);
    buffer_free(&all);
}

static void compressed_and_wide_text_are_read(void **state)
{
    (void)state;
    Diag diag = {0};
    Buffer packed = compress(SMALL), wide = {0};
    assert_is_small(trace_parse(packed.data, packed.size, "k.xz", NULL, &diag));
    assert_int_equal(diag.warnings.count, 1);
    assert_warned(&diag, "lower bound");
    assert_is_small(trace_parse(packed.data, packed.size - 16, "k.xz", NULL, &diag));
    assert_warned(&diag, "cut short");
    packed.data[packed.size - 16] ^= 1;
    assert_fails_with(trace_parse(packed.data, packed.size, "k.xz", NULL, &diag), &diag, "damaged");

    buffer_puts(&wide, "\xff\xfe");
    for (const char *at = SMALL; *at; at++) buffer_add(&wide, (char[]){*at, 0}, 2);
    assert_is_small(trace_parse(wide.data, wide.size, "k", NULL, &diag));
    assert_is_small(trace_parse(wide.data + 2, wide.size - 2, "k", NULL, &diag));
    for (char *at = wide.data; (at = memchr(at, '\n', wide.data + wide.size - at));) *at = '\r';
    for (unsigned i = 0; i < 40000; i++) buffer_add(&wide, "\0", 2); /* more than is read at once */
    assert_is_small(trace_parse(wide.data, wide.size, "k", NULL, &diag));

    static const char BINARY[] = HEADER("6", "1", "32") "\0\x10\0\0\0\x28\xb5";
    assert_fails_with(trace_parse(BINARY, sizeof BINARY, "k", NULL, &diag), &diag, "traceDsm");
    buffer_free(&packed);
    buffer_free(&wide);
}

static void addresses_are_decoded_into_their_spaces(void **state)
{
    (void)state;
    TraceFile *file =
        parse_trace(HEADER("3", "1", "32") WARP("7") "0000 00000015 1 R0 LDG.E 1 R2 4 0 0x100 0x900 0x104\n"
                                                     "0010 000000f0 1 R0 LDS 1 R2 4 1 0x7f0001000040 -4\n"
                                                     "0020 00000103 1 R0 LD.E 1 R2 4 2 0x7f0001000010 8 -20\n"
                                                     "0030 ffffffff 0 STL.64 2 R1 R4 8 1 0xfffc78 0\n"
                                                     "0040 ffffffff 1 R0 LDL 1 R1 4 1 0xfffc60 0\n"
                                                     "0050 ffffffff 0 LDGSTS.E.128 2 R3 R4 16 1 0x8000 16\n"
                                                     "0060 ffffffff 0 EXIT 0 0\n" END);
    WarpPath path = read_warp_path(&file->trace, 0, 0, 0);
    const Access *access = path.visits.items[0].accesses;
    assert_true(access[0].mask == 0x15 && access_address(&access[0], 2) == 0x900 &&
                access_address(&access[0], 4) == 0x104);
    assert_true(access[1].space == SPACE_SHARED && access_address(&access[1], 5) == 0x3c);
    assert_true(access[2].space == SPACE_SHARED && access_address(&access[2], 8) == 4);
    assert_true(access[3].space == SPACE_LOCAL && access[3].base == 0x18 && access[4].base == 0);
    assert_int_equal(file->program.resources.stack_bytes, 0x20);
    assert_true(access[5].space == SPACE_SHARED && access[6].space == SPACE_GLOBAL &&
                access[6].base == 0x8000);
    warp_path_free(&path);
    trace_file_free(file);
}

static void operands_are_restored(void **state)
{
    (void)state;
    TraceFile *file =
        parse_trace(HEADER("5", "1", "32") WARP("9") "0000 ffffffff 0 ISETP.GE.AND 2 R0 R255 0 0\n"
                                                     "0010 0000000f 1 R3 FADD 2 R3 R0 0 0\n"
                                                     "0020 ffffffff 1 R4 IMAD.WIDE 2 R0 R6 0 0\n"
                                                     "0030 ffffffff 1 R8 IMAD.WIDE 2 R0 R4 0 0\n"
                                                     "0040 ffffffff 0 SHFL.BFLY 2 R7 R3 0 0\n"
                                                     "0050 ffffffff 0 ATOMG.E.ADD 3 R2 R8 R7 4 1 0x40 0 0\n"
                                                     "0060 ffffffff 1 R18 DFMA 3 R4 R8 R10 0 0\n"
                                                     "0070 00000000 0 BAR.SYNC 0 0 0\n"
                                                     "0080 ffffffff 0 EXIT 0 0 0\n" END);
    const char *expected[] = {"ISETP.GE.AND P0, R0, RZ",   "@P0 FADD R3, R3, R0", "IMAD.WIDE R4, R0, R6",
                              "IMAD.WIDE R8, R0, 0x0, R4", "SHFL.BFLY R7, R3",    "ATOMG.E.ADD R2, [R8], R7",
                              "DFMA R18, R4, R8, R10",     "@P0 BAR.SYNC 0x0"};
    for (unsigned i = 0; i < COUNT_OF(expected); i++) assert_inst_text(&file->program, i, expected[i]);
    const Inst *insts = file->program.insts;
    assert_true(insts[2].operands[2].width == 1 && insts[3].operands[3].width == 2 &&
                insts[5].operands[1].width == 2);
    assert_true(insts[4].dst_count == 1 && insts[5].dst_count == 1);
    assert_int_equal(file->program.resources.registers, 20);
    WarpPath path = read_warp_path(&file->trace, 0, 0, 0);
    assert_true(path.visits.items[0].last_skipped);
    warp_path_free(&path);
    trace_file_free(file);
}

/* Two trips of a loop around an if and else, on both of which the warp diverges. */
static void the_graph_follows_lanes_through_divergence(void **state)
{
    (void)state;
#define TRIP(again)                                                                                          \
    "0010 ffffffff 1 R0 IADD3 1 R0 0\n0020 0000ffff 0 BRA 0 0\n0030 ffff0000 1 R1 FMUL 1 R1 0\n"             \
    "0040 ffff0000 0 BRA 0 0\n0060 ffff0000 0 BSYNC 0 0\n0050 0000ffff 1 R1 FADD 1 R1 0\n"                   \
    "0060 0000ffff 0 BSYNC 0 0\n0070 " again " 0 BRA 0 0\n"
    TraceFile *file = parse_trace(HEADER("3", "1", "32") WARP("18") "0000 ffffffff 1 R0 MOV 0 0\n" TRIP(
        "ffffffff") TRIP("00000000") "0080 ffffffff 0 EXIT 0 0\n" END);
    Buffer graph = {0};
    for (uint32_t i = 0; i < file->program.block_count; i++) {
        const BasicBlock *block = &file->program.blocks[i];
        buffer_printf(&graph, "%x@%u>", file->program.insts[block->first].pc, block->loop_depth);
        for (uint32_t k = 0; k < block->successor_count; k++)
            buffer_printf(&graph, "%u", block->successors[k]);
        buffer_puts(&graph, " ");
    }
    assert_string_equal(graph.data, "0@0>1 10@1>23 30@1>4 50@1>4 60@1>5 70@1>16 80@0> ");
    assert_true(streamed_insts(&file->trace, 0, 0) == 18);
    buffer_free(&graph);
    trace_file_free(file);
}

static void a_trace_that_is_cut_anywhere_runs_or_is_refused(void **state)
{
    (void)state;
    size_t first_whole_line = strstr(SMALL, "0010 f") - SMALL, last = strstr(SMALL, "EXIT 0 0") - SMALL;
    for (size_t size = 1; size < last; size++) {
        Diag diag = {0};
        TraceFile *file = trace_parse(SMALL, size, "k", NULL, &diag);
        assert_true(file || (size < first_whole_line && diag.message));
        if (file) {
            assert_warned(&diag, "cut short");
            assert_in_range(streamed_insts(&file->trace, 0, 0), 1, 2);
        }
        trace_file_free(file);
        diag_free(&diag);
    }
}

static void a_large_trace_keeps_runs_of_blocks(void **state)
{
    (void)state;
    Buffer text = {0};
    buffer_puts(&text, HEADER("3", "256", "32"));
    for (unsigned line = 0; line < 2; line++)
        for (unsigned block = 0; block < 256; block++)
            buffer_printf(&text,
                          line ? "%u 0 0 0 0010 ffffffff 0 EXIT 0 0\n"
                               : "%u 0 0 0 0000 ffffffff 1 R0 LDG.E 1 R2 4 1 0x%x00 4\n",
                          block, block);
    Diag diag = {0};
    TraceFile *file =
        trace_parse(text.data, text.size, "k", &(TraceOptions){.memory_budget = 24 << 10}, &diag);
    assert_ok(file, &diag);
    assert_warned(&diag, "regsim uses 64 of its 256 blocks");
    const uint64_t asked[] = {3, 70, 100, 101}, answered[] = {3, 70, 68, 69};
    for (size_t i = 0; i < COUNT_OF(asked); i++) {
        WarpPath path = read_warp_path(&file->trace, asked[i], 0, 0);
        assert_int_equal(path.visits.items[0].accesses[0].base, answered[i] << 8);
        warp_path_free(&path);
    }
    assert_fails_with(trace_parse(text.data, text.size, "k", &(TraceOptions){.memory_budget = 1000}, &diag),
                      &diag, "trace a shorter run");
    trace_file_free(file);
    buffer_free(&text);
}

/* Each of these keeps its mask and its steps for a few trips, as the reader counts on lines that repeat. */
typedef struct {
    uint32_t mask;
    unsigned mode;
    int64_t steps[WARP_SIZE];
} Habit;

static void change_habit(Habit *habit, uint64_t *seed)
{
    static const uint32_t MASKS[] = {ALL_LANES, ALL_LANES, ALL_LANES, 0xff00, 0x80000401, 0x10, 0};
    habit->mask = MASKS[random_next(seed) % COUNT_OF(MASKS)];
    habit->mode = random_next(seed) % 3;
    unsigned shift = 8 + random_next(seed) % 56;
    bool is_strided = habit->mode == 1 || random_next(seed) % 4 == 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        habit->steps[lane] = is_strided && lane ? habit->steps[0] : (int64_t)random_next(seed) >> shift;
}

static void write_addresses(Buffer *text, const Habit *habit, uint64_t address, uint64_t lanes[WARP_SIZE])
{
    buffer_printf(text, " 4 %u 0x%" PRIx64, habit->mode, address);
    if (habit->mode == 1) buffer_printf(text, " %" PRId64, habit->steps[0]);
    lanes[__builtin_ctz(habit->mask)] = address;
    for (uint32_t rest = habit->mask; rest &= rest - 1;) {
        int64_t step = habit->steps[__builtin_ctz(rest)];
        lanes[__builtin_ctz(rest)] = address += (uint64_t)step;
        if (habit->mode == 0) buffer_printf(text, " 0x%" PRIx64, address);
        if (habit->mode == 2) buffer_printf(text, " %" PRId64, step);
    }
}

static void random_loops_are_played_as_written(void **state)
{
    (void)state;
    enum { TRIPS = 300, LINES = 8, GLOBAL_LINE = 3, SHARED_LINE = 6, WINDOW = 1 << 24 };
    static uint64_t lanes[TRIPS][LINES][WARP_SIZE];
    static uint32_t masks[TRIPS][LINES];
    for (uint64_t first_seed = 0; first_seed < 10; first_seed++) {
        uint64_t seed = first_seed;
        Habit habits[LINES];
        Buffer text = {0};
        buffer_printf(&text, HEADER("3", "1", "32") WARP("%d"), TRIPS * (LINES + 1) + 1);
        for (unsigned trip = 0; trip < TRIPS; trip++) {
            for (unsigned line = 0; line < LINES; line++) {
                Habit *habit = &habits[line];
                if (!trip || random_next(&seed) % 5 == 0) change_habit(habit, &seed);
                const char *op = line == GLOBAL_LINE ? "LDG.E" : line == SHARED_LINE ? "LDS" : "FADD";
                masks[trip][line] = habit->mask;
                buffer_printf(&text, "%04x %08x 1 R0 %s 1 R2", 16 * line, habit->mask, op);
                if (*op == 'L' && habit->mask)
                    write_addresses(&text, habit, random_next(&seed) >> 16, lanes[trip][line]);
                buffer_puts(&text, random_next(&seed) % 2 ? " 0\n" : " 0 \n");
            }
            buffer_printf(&text, "0080 %08x 0 BRA 0 0\n", trip + 1 < TRIPS ? ALL_LANES : 0);
        }
        buffer_puts(&text, "0090 ffffffff 0 EXIT 0 0\n" END);
        TraceFile *file = parse_trace(text.data);
        WarpPath path = read_warp_path(&file->trace, 0, 0, 0);
        assert_int_equal(path.visits.count, TRIPS + 1);
        assert_true(counted_insts(&file->trace, 0) == TRIPS * (LINES + 1) + 1);
        for (unsigned i = 0; i < 2 * TRIPS; i++) {
            unsigned trip = i / 2, line = i % 2 ? SHARED_LINE : GLOBAL_LINE;
            const Access *access = &path.visits.items[trip].accesses[i % 2];
            assert_int_equal(access->mask, masks[trip][line]);
            for (unsigned lane = 0; lane < WARP_SIZE; lane++)
                if (access->mask >> lane & 1)
                    assert_int_equal(access_address(access, lane),
                                     i % 2 ? lanes[trip][line][lane] % WINDOW : lanes[trip][line][lane]);
        }
        warp_path_free(&path);
        trace_file_free(file);
        buffer_free(&text);
    }
}

static void a_list_leads_to_its_kernels(void **state)
{
    (void)state;
    Diag diag = {0};
    Buffer packed = compress(SMALL);
    const char *list =
        scratch_file("kernelslist.g", "MemcpyHtoD,0x00007f00,64\r\nkernel-7.traceg \r\nkernel-8.traceg\r\n");
    assert_int_equal(trace_recognise(file_text(list), strlen(file_text(list))), TRACE_FORMAT_ACCELSIM_LIST);
    assert_fails_with(trace_read(list, NULL, &diag), &diag, "none of the 2 kernel traces");
    assert_ok(file_write(scratch_path("kernel-7.traceg.xz"), packed.data, packed.size, &diag), &diag);
    assert_is_small(trace_read(list, NULL, &diag));
    assert_warned(&diag, "holds only 1");

    scratch_file("kernel-8.traceg",
                 "-kernel name = other\n-kernel id = 8\n-grid dim = (1,1,1)\n-block dim = (1,1,1)\n"
                 "-accelsim tracer version = 3\n");
    assert_fails_with(trace_read(list, NULL, &diag), &diag, "--kernel ID:\n     7  _Z4demoPf\n     8  other");
    assert_fails_with(trace_read(list, &(TraceOptions){.kernel = "absent"}, &diag), &diag,
                      "no kernel 'absent'");
    assert_is_small(trace_read(list, &(TraceOptions){.kernel = "demo"}, &diag));
    assert_is_small(trace_read(list, &(TraceOptions){.kernel = "7"}, &diag));
    diag_free(&diag);
    buffer_free(&packed);
}

static void faults_are_placed(void **state)
{
    (void)state;
#define ONE_LINE HEADER("3", "1", "32") WARP("2")
    static const char *const CASES[][2] = {
        {HEADER("1.2", "1", "32"), "test.trace:10:28: regsim reads the traces of tracer versions 3 to 6"},
        {HEADER("3", "0", "32"), "with X from 1"},
        {HEADER("3", "1", "32") "-nregs = 3\n", "'nregs' is given twice"},
        {"-kernel name = k\n", "no '-grid dim =' line"},
        {HEADER("3", "1", "32"), "has no instructions"},
        {HEADER("3", "1", "32") "0 0 0 1 0000 ffffffff 0 EXIT 0 0\n", "a warp's number may be 0 at most"},
        {ONE_LINE "0000 ffffffff 1 X1 MOV 0 0\n", "test.trace:20:17: expected a register"},
        {ONE_LINE "0000 ffffffff 1 R256 MOV 0 0\n", "255 at most"},
        {ONE_LINE "0000 00000007 1 R1 LDG 1 R2 4 2 0x10 4\n", "a step for each active lane"},
        {ONE_LINE "0000 ffffffff 0 NOP 0 0\n0000 ffffffff 0 EXIT 0 0\n", "this PC was '0 NOP 0' before"},
        {ONE_LINE "0000 ffffffff 0 NOP 0 0\n0000 ffffffff 0 NOP 0 0\n0000 ffffffff 0 NOP 0 0\n",
         "more instructions than"},
#define TWO_LINES "0000 ffffffff 0 NOP 0 0\n0010 ffffffff 0 NOP 0 0\n"
        {HEADER("3", "1", "32") WARP("5") TWO_LINES TWO_LINES TWO_LINES,
         "test.trace:25:1: this warp has more instructions than"},
        {ONE_LINE "0000 ffffffff 0 NOP 0 0\nwarp = 0\n", "given twice"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) assert_trace_refused(CASES[i][0], CASES[i][1]);
}

static void the_format_line_says_that_barriers_are_named(void **state)
{
    (void)state;
    TraceFile *file =
        parse_trace(HEADER("5", "1", "32") "#traces format = PC ... immediate1 immediate2\n" WARP(
            "4") "0000 ffffffff 1 UR255 UMOV 0 0 0 0\n0000 ffffffff 0 REPLAY_START 0 0 0 0\n"
                 "0010 ffffffff 0 BAR.SYNC 0 0 2 32\n0020 ffffffff 0 EXIT 0 0 0 0\n" END);
    assert_inst_text(&file->program, 1, "BAR.SYNC 0x2, 0x20");
    assert_true(file->trace.paths->counts_whole && counted_insts(&file->trace, 0) == 3);
    trace_file_free(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_version_and_form_reads_alike),
        cmocka_unit_test(compressed_and_wide_text_are_read),
        cmocka_unit_test(addresses_are_decoded_into_their_spaces),
        cmocka_unit_test(operands_are_restored),
        cmocka_unit_test(the_graph_follows_lanes_through_divergence),
        cmocka_unit_test(a_trace_that_is_cut_anywhere_runs_or_is_refused),
        cmocka_unit_test(a_large_trace_keeps_runs_of_blocks),
        cmocka_unit_test(random_loops_are_played_as_written),
        cmocka_unit_test(a_list_leads_to_its_kernels),
        cmocka_unit_test(the_format_line_says_that_barriers_are_named),
        cmocka_unit_test(faults_are_placed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
