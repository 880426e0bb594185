"""The solutions of answers.md, by lesson and id. They use no simulator."""

from math import ceil, gcd

# Patterns in the trace, each followed by what replaces it.
CHANGES = {
    (1, "reorder"): (r"(for .*\n)(.*LDG.*\n)", r"\1\2}\n\1"),
    (3, "no-spill"): (
        r"LDG x\[0\.\.(\d+)\].*\n.*",
        r"for i in 0..\1 { LDG x, data[4*(id + i*threads)] via at; FADD sum, sum, x }",
    ),
    (6, "keep"): (r"(repeat.*\n)(.*for .*\n)(.*LDS.*\n)", r"\2\3}\n\1\2"),
    (7, "reload"): (r"if pass == 0 { (.*) }", r"\1"),
    (9, "coalesce"): (r"item = .*", "item = id + i*threads*blocks"),
    (9, "swizzle"): (r"shared\[4\*\(32\*(\w+) \+ \w+", r"shared[4*(32*\1 + (row ^ lane)"),
    (10, "sort"): ("item = id", "item = 128*block + 4*lane + warp"),
    (10, "tail"): ("job = block", "job = 31 - block"),
    (11, "split"): (
        "warps 0..3 {",
        r"\g<0> USETMAXREG.DEALLOC.CTAPOOL 24",
        "else {",
        r"\g<0> USETMAXREG.TRY_ALLOC.CTAPOOL UP0, 72",
    ),
}

# A pattern that finds the numbers in the question and its trace, and the answer from them.
NUMBERS = {
    (1, "one-load"): (r"takes (\d+).* 0\.\.(\d+)", lambda latency, last: (last + 1) * (latency + 1) + 5),
    (1, "all-loads"): (r"latency=(\d+).* 0\.\.(\d+)", lambda latency, last: latency + 4 * (last + 1) + 2),
    (2, "alone"): (
        r"latency=(\d+).* 1\.\.(\d+) { IADD3 a\[0\.\.3\], a\[0\.\.3\], 1",
        lambda latency, rounds: 4 * rounds + 18 + latency - 1,
    ),
    (2, "idle"): (r"takes (\d+)", lambda latency: latency - 4),
    (3, "live"): (r"input v\[0\.\.(\d+)", lambda last: last + 1),
    (3, "textbook"): (
        r"of (\d+) threads fit at (\d+)",
        lambda threads, regs: min(2048 // threads, 65536 // (threads * regs)),
    ),
    (4, "h100"): (r"fit at (\d+)", lambda regs: 65536 // (128 * 8 * ceil(regs / 8))),
    (5, "extra"): (r"repeat (\d+)", lambda trips: 24 * (trips + 1)),
    (6, "slots"): (r"repeat (\d+).* 0\.\.(\d+)", lambda trips, last: 8 * (trips * (2 * (last + 1) + 3) + 6)),
    (7, "stores"): (r"i in 0\.\.(\d+)", lambda last: last + 1 - 10),
    (7, "warps"): (r"takes (\d+)", lambda latency: 3 * latency / 4),
    (8, "latency"): (r"takes (\d+).*takes (\d+)", lambda short, long: (long - short) / 200),
    (9, "passes"): (r"shared\[4\*(\d+)", lambda stride: gcd(stride, 32)),
    (10, "issued"): (r"1\.\.(\d+).*1\.\.(\d+)", lambda rare, usual: rare + usual + 3 + 3),
    (11, "launch"): (r"of (\d+) threads", lambda threads: 65536 // threads // 8 * 8),
}
