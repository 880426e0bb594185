/* The real tools on real inputs. */
#include <elf.h>
#include <string.h>
#include <sys/resource.h>

#include "base/file.h"
#include "isa/print.h"
#include "support/test.h"
#include "toolchain/module.h"
#include "toolchain/tool.h"

#define DATA "tests/toolchain/data/"

static Diag diag;
static Arena arena;
static Toolkit toolkit;

/* What the test in progress holds. */
static bool from_memory;
static Module *module;
static Build build;
static Program program;

static int release(void **state)
{
    (void)state;
    program_free(&program);
    build_free(&build);
    module_close(module);
    module = NULL;
    diag_free(&diag);
    return 0;
}

static Module *identify_and_open(InputFile input, const ModuleOptions *options)
{
    InputKind kind;
    return input_identify(&input, &kind, &diag) ? module_open(&input, kind, options, &diag) : NULL;
}

static bool try_open(const char *path, unsigned arch, const char *flag)
{
    release(NULL);
    ModuleOptions options = {
        .arch = arch, .nvcc_flags = &flag, .nvcc_flag_count = flag != NULL, .cache = toolkit.cache};
    if (!from_memory) return (module = identify_and_open((InputFile){.name = path}, &options));
    Buffer bytes = {0};
    assert_ok(file_read(path, 1 << 24, &bytes, &diag), &diag);
    char *absent = xformat("%s.absent", path);
    module = identify_and_open((InputFile){absent, bytes.data, bytes.size}, &options);
    buffer_free(&bytes);
    free(absent);
    return module;
}

static void open_input(const char *path)
{
    assert_ok(try_open(path, 90, NULL), &diag);
}

static Variant variant_named(const char *name)
{
    Variant variant;
    assert_ok(variant_parse(name, &variant, &diag), &diag);
    return variant;
}

static void make(const char *kernel_name, const char *variant)
{
    const Kernel *kernel = module_choose_kernel(module, kernel_name, &diag);
    build_free(&build);
    assert_ok(kernel && module_build(module, kernel, variant_named(variant), 120, &build, &diag), &diag);
}

static void read_program(void)
{
    program_free(&program);
    assert_ok(module_program(module, &build, &program, &diag), &diag);
}

/* With control fields, roles and source lines. */
static const char *program_text(void)
{
    Buffer text = {0};
    for (const Inst *inst = program.insts; inst < program.insts + program.inst_count; inst++) {
        inst_print(inst, &(InstStyle){.control = true}, &text);
        buffer_printf(&text, " role %u line %u\n", inst->role, inst->line);
    }
    const char *copy = arena_strdup(&arena, buffer_text(&text));
    buffer_free(&text);
    return copy;
}

static const char *saved(const char *name, const Buffer *bytes)
{
    assert_ok(file_write(scratch_path(name), bytes->data, bytes->size, &diag), &diag);
    return scratch_path(name);
}

/* Gives a file with what the tool printed. */
static const char *run(Tool tool, const char *const *arguments)
{
    ProcessResult result;
    assert_ok(tool_run(&toolkit, tool, arguments, scratch_path("."), false, &result, &diag), &diag);
    if (result.status) fail_msg("%s", result.err.data);
    const char *path = saved("printed", &result.out);
    process_result_free(&result);
    return path;
}

static const Variable *variable_named(const char *name)
{
    for (uint32_t i = 0; i < program.variable_count; i++)
        if (strcmp(program.variables[i].name, name) == 0) return &program.variables[i];
    fail_msg("no variable %s", name);
    abort();
}

static void assert_is_dispatch(void)
{
    assert_int_equal(program.resources.shared_bytes, 256);
    assert_int_equal(program.resources.barriers, 1);
    assert_int_equal(program.parameter_count, 3);
    assert_memory_equal(&program.parameters[2], (&(Parameter){0x220, 4}), sizeof(Parameter));
    assert_memory_equal(variable_named("weights")->initial, ((const float[]){1, 2, 3, 4}), 16);
    assert_int_equal(variable_named("counter")->initial[0], 7);
    unsigned pointers = 0, callees = 0;
    for (uint32_t i = 0; i < program.relocation_count; i++)
        pointers += program.relocations[i].variable && strcmp(program.relocations[i].symbol, "counter") == 0;
    assert_int_equal(pointers, 1);
    for (const Inst *inst = program.insts; inst < program.insts + program.inst_count; inst++) {
        for (unsigned i = 0; inst_is_call(inst) && i < inst->operand_count; i++)
            callees += inst->operands[i].name != NULL;
        if (inst->op == OP_BRX) assert_true(inst->operand_count > 3);
    }
    assert_int_equal(callees, 2);
}

static void reads_all_that_a_cubin_describes(void **state)
{
    (void)state;
    open_input(DATA "features.cu");
    make("dispatch", "default");
    read_program();
    assert_is_dispatch();
    assert_string_equal(build.kernel->parameters[1].type, "i32");
    assert_string_equal(program.files[program.insts[0].file], DATA "features.cu");

    open_input(run(TOOL_NVDISASM, (const char *[]){"-hex", saved("dispatch.cubin", &build.cubin), NULL}));
    make(NULL, "default");
    read_program();
    assert_is_dispatch();
}

/* nvdisasm checks our own reading of the line table, and ptxas our count of the spills. */
static void a_build_its_cubin_and_its_listing_agree(void **state)
{
    (void)state;
    open_input(DATA "features.cu");
    make("churn", "cap=32");
    read_program();
    Resources resources = build.resources;
    const char *text = program_text(), *cubin = saved("churn.cubin", &build.cubin);
    assert_int_equal(resources.registers, 32);
    assert_true(resources.spill_store_bytes > 0);
    assert_contains(build.notes.items[0],
                    "__maxnreg__(32) in place of the kernel's own __launch_bounds__(128, 2)");
    assert_contains(text, "role 1");
    assert_contains(text, "line 5\n");

    const char *inputs[] = {cubin, run(TOOL_NVDISASM, (const char *[]){"-hex", "-gi", cubin, NULL})};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        open_input(inputs[i]);
        make(NULL, "default");
        read_program();
        assert_memory_equal(&build.resources, &resources, sizeof resources);
        assert_string_equal(program_text(), text);
    }
}

static void builds_disassembled_together_keep_their_own_addresses(void **state)
{
    (void)state;
    open_input(DATA "features.cu");
    Build builds[2];
    const char *names[] = {"blocks=12", "blocks=12+smem"};
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        make("churn", names[i]);
        builds[i] = build;
        build = (Build){0};
    }
    assert_ok(builds_disassemble((ModuleBuild[]){{module, &builds[0]}, {module, &builds[1]}}, 2, 1, &diag),
              &diag);
    assert_true(builds[1].resources.spill_store_bytes < builds[0].resources.spill_store_bytes);
    assert_int_equal(builds[1].resources.shared_bytes % (128 * 4), 0); /* whole warps, not 120 threads */
    build_free(&builds[0]);
    build = builds[1];
    read_program();
    unsigned blocks_in_loop = 0;
    for (uint32_t i = 0; i < program.block_count; i++) blocks_in_loop += program.blocks[i].loop_depth;
    assert_int_equal(blocks_in_loop, 1);
    assert_contains(program_text(), "STS");
}

static void rebuilds_advice_as_pasted(void **state)
{
    (void)state;
    open_input(DATA "features.cu");
    make("churn", "blocks=12+smem");
    Advice advice;
    assert_ok(advice_make(module, build.kernel, variant_named("blocks=12+smem"), 120, ADVICE_IN_SOURCE,
                          &advice, &diag),
              &diag);
    assert_string_equal(advice.text, "__launch_bounds__(128, 12)");
    assert_true(digest_equal(advice.build.code, build.code));
    advice_free(&advice);
    assert_ok(advice_make(module, build.kernel, variant_named("cap=32"), 120, ADVICE_AS_FLAG, &advice, &diag),
              &diag);
    assert_null(advice.text); /* its bounds would override the flag */
}

static void pastes_advice_into_a_header(void **state)
{
    (void)state;
    scratch_file("fill.cuh", "#pragma once\ntemplate <class T> __global__ void fill(T *x) { *x = 1; }");
    open_input(scratch_file("main.cu", "#include \"fill.cuh\"\nvoid go(int *x) { fill<<<1, 1>>>(x); }"));
    Advice advice;
    assert_ok(advice_make(module, module_choose_kernel(module, NULL, &diag), variant_named("cap=32"), 120,
                          ADVICE_IN_SOURCE, &advice, &diag),
              &diag);
    assert_null(advice.build.refusal);
    assert_true(advice.build.cubin.size > 0);
    advice_free(&advice);
}

static void passes_flags_on_and_says_which_cap_applies(void **state)
{
    (void)state;
    assert_ok(try_open(DATA "features.cu", 80, "-Xptxas=-maxrregcount=32"), &diag);
    make("churn", "default");
    assert_true(build.resources.registers > 32);
    assert_contains(build.notes.items[0], "overrides your -maxrregcount=32");
    make("dispatch", "cap=8");
    assert_contains(build.notes.items[0], "lower bound of 24");
    assert_ok(try_open(DATA "features.cu", 90, "-DVALUES=3"), &diag);
    make("churn<3>", "default");
}

static long child_page_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return usage.ru_minflt;
}

static void compiles_again_only_when_a_header_changes(void **state)
{
    (void)state;
    scratch_folder("caf\xc3\xa9 $HOME, `x`");
    const char *header = "caf\xc3\xa9 $HOME, `x`/my size.h";
    const char *source =
        scratch_file("caf\xc3\xa9 $HOME, `x`/-k.txt",
                     "\xef\xbb\xbf#include \"my size.h\"\r\n__global__ void k(float *x) {\r\n"
                     "__shared__ float s[SIZE]; s[threadIdx.x] = *x; __syncthreads(); *x = s[1]; }");
    for (unsigned size = 16; size <= 32; size *= 2) {
        scratch_file(header, arena_format(&arena, "#define SIZE %u\n", size));
        open_input(source);
        make(NULL, "default");
        assert_int_equal(build.resources.shared_bytes, 4 * size);
    }
    long before = child_page_faults();
    open_input(source);
    make(NULL, "default");
    assert_int_equal(child_page_faults(), before);

    scratch_file(header, "#define SIZE oops\n");
    assert_fails_with(try_open(source, 90, NULL), &diag,
                      "/-k.txt(3): error: identifier \"oops\" is undefined");
}

static void builds_ptx_from_other_compilers(void **state)
{
    (void)state;
    open_input(DATA "triton.ptx");
    make(NULL, "cap=24");
    assert_null(build.refusal);
    make(NULL, "blocks=4+smem");
    assert_non_null(build.refusal); /* it has dynamic shared memory */

    open_input(DATA "clang.ptx");
    make(NULL, "default");
    read_program();
    assert_contains(diag.warnings.items[0], "report_bounds_error");
    assert_contains(program_text(), "`(report_bounds_error)");
    assert_null(strstr(program_text(), "tile"));
    assert_int_equal(program.resources.shared_bytes, 512);

    open_input(scratch_file(
        "future.ptx", ".version 99.0\n.target sm_90\n.address_size 64\n.entry k() .maxntid 128 .maxnreg 40 "
                      "{ setmaxnreg.dec.sync.aligned.u32 24; }"));
    make(NULL, "default");
    assert_contains(diag.warnings.items[0], "newer PTX than this ptxas knows");
    read_program();
    assert_contains(program_text(), "USETMAXREG");
    assert_ok(program_check_modelled(&program, &diag), &diag);
}

static void finds_kernels_in_an_object(void **state)
{
    (void)state;
    const char *object = scratch_path("features.o"), *source = DATA "features.cu";
    run(TOOL_NVCC, (const char *[]){"-gencode=arch=compute_90,code=sm_90", "-rdc=true", "-c", source, "-o",
                                    object, NULL});
    open_input(object);
    assert_false(module_can_vary(module));
    make("dispatch", "default");
    read_program();
    assert_is_dispatch();

    build.cubin.size /= 2;
    assert_fails_with(try_open(saved("half.cubin", &build.cubin), 90, NULL), &diag, "damaged or incomplete");
    assert_fails_with(try_open("/bin/sh", 90, NULL), &diag, "holds no CUDA kernels");
}

static void every_kind_of_input_can_come_from_memory(void **state)
{
    from_memory = true;
    a_build_its_cubin_and_its_listing_agree(state);
    builds_ptx_from_other_compilers(state);
    open_input(scratch_path("features.o"));
    make("dispatch", "default");
    read_program();
    assert_is_dispatch();
    from_memory = false;
}

/* The architecture is one byte of the header, and the resources do not depend on it. */
static void states_the_resources_of_any_architecture(void **state)
{
    (void)state;
    enum { ARCH_BYTE = offsetof(Elf64_Ehdr, e_flags) + 1 };
    const char *cubin = scratch_path("new.cubin");
    const char *ptx =
        scratch_file("k.ptx", ".version 8.0\n.target sm_90\n.address_size 64\n"
                              ".entry k() { .shared .b32 s[12]; st.volatile.shared.b32 [s], 1; }");
    run(TOOL_PTXAS, (const char *[]){"-arch=sm_120", "-o", cubin, ptx, NULL});
    Buffer bytes = {0};
    assert_ok(file_read(cubin, 1 << 24, &bytes, &diag), &diag);
    for (unsigned arch = 120; arch <= 140; arch += 20) {
        bytes.data[ARCH_BYTE] = (char)arch;
        open_input(saved("relabelled.cubin", &bytes));
        Resources resources;
        assert_ok(module_resources(module, &resources, &diag), &diag);
        assert_int_equal(module_choose_kernel(module, NULL, &diag)->arch, arch);
        assert_int_equal(resources.shared_bytes, 48);
    }
    bytes.data[ARCH_BYTE] = 61;
    open_input(saved("old.cubin", &bytes));
    make(NULL, "default");
    assert_fails_with(module_program(module, &build, &program, &diag), &diag, "machine code for sm_61");
    buffer_free(&bytes);
}

int main(void)
{
    for (Tool tool = TOOL_NVCC; tool <= TOOL_CUOBJDUMP; tool++) {
        char *path = tool_find(&toolkit, tool, &diag);
        if (!path) return TEST_SKIPPED;
        free(path);
    }
    toolkit.cache = cache_open(scratch_path("cache"), 1 << 28);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_all_that_a_cubin_describes),
        cmocka_unit_test(a_build_its_cubin_and_its_listing_agree),
        cmocka_unit_test(builds_disassembled_together_keep_their_own_addresses),
        cmocka_unit_test(rebuilds_advice_as_pasted),
        cmocka_unit_test(pastes_advice_into_a_header),
        cmocka_unit_test(passes_flags_on_and_says_which_cap_applies),
        cmocka_unit_test(compiles_again_only_when_a_header_changes),
        cmocka_unit_test(builds_ptx_from_other_compilers),
        cmocka_unit_test(finds_kernels_in_an_object),
        cmocka_unit_test(every_kind_of_input_can_come_from_memory),
        cmocka_unit_test(states_the_resources_of_any_architecture),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
