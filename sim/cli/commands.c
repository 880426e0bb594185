/* The commands, as the help, the man page and the completion describe them. */
#include "cli/command.h"

#define MEASURING_FLAGS (TAKES(FROM) | TAKES(SAVE) | TAKES(MEASURE_ONLY))

static const Command SWEEP = {
    .id = COMMAND_SWEEP,
    .name = "sweep",
    .operands = "INPUT...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .summary = "compare the variants of a kernel and recommend one",
    .options = SWEEP_FLAGS | TAKES(JSON) | TAKES(CSV) | TAKES(HTML),
    .examples = "regsim sweep workloads/half_mma.cu --html report.html\n"
                "regsim sweep run1\n"
                "regsim sweep app.cu --kernel 'gemm<64>' --caps 64..128:16\n"
                "regsim sweep k.ptx --grid 512 --block 128 --arg i32:65536 --arg buf:f32:65536\n"
                "regsim sweep small.ptx large.ptx --variants default\n"
                "regsim sweep app.cu --vary block=128,256 --gpu h100,a100 --csv",
};

static const Command RUN = {
    .id = COMMAND_RUN,
    .name = "run",
    .operands = "INPUT",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "explain one variant in depth",
    .options = RUN_FLAGS | TAKES(JSON) | TAKES(CSV) | TAKES(HTML),
    .examples = "regsim run workloads/half_mma.cu --variant cap=96\n"
                "regsim run app.cu --variant blocks=4+smem --json\n"
                "regsim run workloads/lessons/first_steps.trace --gpu toy --timeline\n"
                "regsim run kernel.trace --variant cap=32 --dump-passes",
};

static const Command TRACE = {
    .id = COMMAND_TRACE,
    .name = "trace",
    .operands = "INPUT",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "write a kernel's trace as text, which needs no CUDA to simulate",
    .options = TRACE_FLAGS | TAKES(OUTPUT),
    .examples = "regsim trace workloads/fir_filter.cu -o fir.trace\n"
                "regsim trace app.cu --variant cap=64 -o capped.trace",
};

static const Command DIFF = {
    .id = COMMAND_DIFF,
    .name = "diff",
    .operands = "A [B]",
    .least_operands = 1,
    .most_operands = 2,
    .summary = "set two sources, builds or toolkits side by side",
    .options = DIFF_FLAGS | TAKES(JSON) | TAKES(HTML),
    .examples = "regsim diff old.cu new.cu --fail-if-slower 5\n"
                "regsim diff app.cu --variant default --variant cap=64\n"
                "regsim diff app.cu --toolkit /opt/cuda-12.4 --toolkit /opt/cuda-13.0",
};

static const Command RECORD = {
    .id = COMMAND_RECORD,
    .name = "record",
    .operands = "-o DIR [SOURCE...] -- [PROGRAM] [ARG...]",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .summary = "run a whole program and keep its launches, for sweep",
    .options = MODEL_FLAGS | NVCC_FLAGS | TAKES(OUTPUT) | TAKES(KERNEL) | TAKES(KEEP) | TAKES(MAX_SIZE) |
               TAKES(ON_GPU) | TAKES(BUDGET) | TAKES(JOBS),
    .examples = "regsim record -o run1 -- ./app input.dat\n"
                "regsim record -o run1 main.cu solver.cu -I include -- input.dat\n"
                "regsim record -o run1 --on-gpu -- python train.py\n"
                "regsim record -o run1 --kernel gemm --budget 600 -- ./train",
};

static const Command KERNELS = {
    .id = COMMAND_KERNELS,
    .name = "kernels",
    .operands = "INPUT",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "list the kernels of a file, with their registers, spills and parameters",
    .options = KERNELS_FLAGS | TAKES(JSON),
    .examples = "regsim kernels app.cu -I include -D TILE=8\n"
                "regsim kernels libsolver.so --kernel stencil",
};

static const Command AUDIT = {
    .id = COMMAND_AUDIT,
    .name = "audit",
    .operands = "INPUT...",
    .most_operands = SIZE_MAX,
    .summary = "rank all the kernels of a build by what is worth a look, with no launch",
    .options = AUDIT_FLAGS | TAKES(SAVE) | TAKES(JSON) | TAKES(CSV) | TAKES(SARIF),
    .examples = "regsim audit build/libsolver.so --arch all\n"
                "regsim audit ~/.triton/cache --csv\n"
                "regsim audit build/compile_commands.json --save kernels.json\n"
                "regsim audit build/compile_commands.json --baseline kernels.json --sarif",
};

static const Command OCCUPANCY = {
    .id = COMMAND_OCCUPANCY,
    .name = "occupancy",
    .operands = "--regs N --block N",
    .summary = "work out how many blocks fit on an SM",
    .options = OCCUPANCY_FLAGS | TAKES(JSON),
    .examples = "regsim occupancy --regs 92 --block 224\n"
                "regsim occupancy --regs 40 --block 256 --smem 49152 --gpu a100\n"
                "regsim occupancy --regs 34 --block 256 --set registers.granule=1",
};

static const Command GPUS = {
    .id = COMMAND_GPUS,
    .name = "gpus",
    .operands = "[NAME|FILE]",
    .most_operands = 1,
    .summary = "list the GPU models, or print one as a model file",
    .options = TAKES(SET) | TAKES(JSON),
    .examples = "regsim gpus\n"
                "regsim gpus h100 --set chip.sms=114 > pcie.ini",
};

static const Command CALIBRATE = {
    .id = COMMAND_CALIBRATE,
    .name = "calibrate",
    .operands = "-o FILE",
    .summary = "measure a GPU and write its model",
    .options = MODEL_FLAGS | MEASURING_FLAGS | TAKES(TOOLKIT) | TAKES(OUTPUT) | TAKES(JSON) | TAKES(JOBS),
    .examples = "regsim calibrate -o mygpu.ini\n"
                "regsim calibrate --save mygpu.json --measure-only\n"
                "regsim calibrate --from mygpu.json -o mygpu.ini",
};

static const Command VALIDATE = {
    .id = COMMAND_VALIDATE,
    .name = "validate",
    .operands = "INPUT...",
    .most_operands = SIZE_MAX,
    .summary = "set predictions beside measurements on a GPU",
    .options = INPUT_FLAGS | EFFORT_FLAGS | VARIANT_FLAGS | MEASURING_FLAGS | TAKES(AGAINST) |
               TAKES(OUTPUTS) | TAKES(MAX_ERROR) | TAKES(JSON) | TAKES(HTML),
    .examples = "regsim validate kernel.cu --gpu mygpu.ini --save times.json\n"
                "regsim validate --from times.json --max-error 10\n"
                "regsim validate stencil.trace --against stencil.cu\n"
                "regsim validate kernel.cu --outputs",
};

static const Command EXERCISES = {
    .id = COMMAND_EXERCISES,
    .name = "exercises",
    .operands = "SET --seed TEXT",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "write an answer sheet, with a student's own numbers",
    .options = TAKES(SEED) | TAKES(OUTPUT) | TAKES(JSON),
    .examples = "regsim exercises workloads/lessons/2-schedulers.exercises --seed ada\n"
                "regsim exercises week3.exercises --seed s1234567 -o s1234567.txt",
};

static const Command MARK = {
    .id = COMMAND_MARK,
    .name = "mark",
    .operands = "SET ANSWERS...",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .summary = "check an answer sheet, or mark a folder of them",
    .options = TAKES(OUTPUT) | TAKES(JSON) | TAKES(CSV),
    .examples = "regsim mark week3.exercises s1234567.txt\n"
                "regsim mark week3.exercises handed-in/ -o marks.csv",
};

const Command *const COMMANDS[] = {&SWEEP,     &RUN,  &TRACE,     &DIFF,     &RECORD,    &KERNELS, &AUDIT,
                                   &OCCUPANCY, &GPUS, &CALIBRATE, &VALIDATE, &EXERCISES, &MARK,    NULL};
