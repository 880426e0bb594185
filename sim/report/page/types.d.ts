// The data that ../page.c writes. A View and a Variant are the JSON of `regsim sweep` with a few more fields.

interface PageData {
    summary: string | null;
    warnings: string[];
    states: WarpState[];
    views: View[];
    overview: Overview | null;
}

/** The kernels of a whole program. */
interface Overview {
    columns: { title: string; is_number: boolean }[];
    rows: OverviewRow[];
}

interface OverviewRow {
    cells: string[];
    /** An index into the views, or null with the reason why it has no time. */
    view: number | null;
    reason: string | null;
    stands_out: boolean;
}

/** What a warp can be doing in a cycle: issuing, or stalled for one reason. */
interface WarpState {
    key: string;
    letter: string;
    meaning: string;
}

interface View {
    label: string;
    kernel: string;
    gpu: string;
    validated: boolean;
    is_toy: boolean;
    allocator: string;
    grid: number[];
    block: number[];
    best: string | null;
    worth_changing: boolean;
    verdict: string;
    why: string | null;
    second_fill: string | null;
    advice: { paste: string; where: string; outcome: string | null }[];
    /** Warps on an SM for each register count from 1. */
    staircase: number[];
    variants: Variant[];
}

/** Unless `status` is "ok" it has no times, and if it was not built no resources either. */
interface Variant {
    name: string;
    status: string;
    reason?: string;
    same_as?: string;
    screened?: boolean;
    /** In a diff: the kernel, its file and its GPU. */
    origin?: string;
    notes: string[];
    assumptions: { kind: string; text: string }[];
    cap: number;
    threads: number;
    sm: { schedulers: number; max_warps: number; registers: number; reserved: number };
    regs: number;
    spill_store_bytes: number;
    spill_load_bytes: number;
    blocks_per_sm: number;
    warps_per_sm: number;
    /** Fewer than warps_per_sm when the grid is small. */
    resident_warps?: number;
    limiter: string;
    occupancy: { warps_per_block: number; registers_per_warp: number };
    /** Only for code with setmaxnreg. */
    pool?: { registers: number; asked: number; launch_regs: number; roles: WarpRole[] };
    pool_text?: string;
    time_us: number;
    time_low_us: number;
    time_high_us: number;
    /** The three times above count cycles. */
    in_cycles?: boolean;
    measured_us?: number;
    bottleneck: string;
    warp_insts: number;
    warp_cycles: number;
    stall_cycles: Record<string, number>;
    listing?: Listing;
    timeline?: Timeline;
}

/** Warps of a block that have the same registers after their setmaxnregs. */
interface WarpRole {
    name: string;
    warps: number[];
    regs: number;
    used_regs: number;
}

/** A role is 0 for the program's own instruction, then 1 to 4 for a spill, refill, recomputation and move. */
interface Listing {
    inst_count: number;
    value_count: number;
    peak: number;
    peak_inst: number;
    bin_size: number;
    bins: [live: number, roleBits: number, loopDepth: number][];
    /** The rest covers the instructions from this one on. */
    first: number;
    insts: [text: string, live: number, role: number, indexInLines: number][];
    lines: [file: string, line: number, text: string][];
    ranges: LiveRange[];
    definitions: [value: number, inst: number][];
    events: [value: number, inst: number, role: number][];
    names: Record<number, string>;
}

/** The home is 0 for a register, 1 for local memory and 2 for shared memory. */
type LiveRange = [value: number, first: number, last: number, location: number, home: number];

interface Timeline {
    first_cycle: number;
    cycle_count: number;
    warps: WarpHistory[];
    inst_texts: Record<number, string>;
    choice_texts: string[];
}

interface WarpHistory {
    block: number;
    warp: number;
    slot: number;
    scheduler: number;
    first_cycle: number;
    /** A WarpState's letter for each cycle. */
    states: string;
    /** Each instruction that it issues, then the one that it is left waiting for, if any. */
    insts: number[];
    /** For each issue, an index into choice_texts. */
    choices: number[];
}

type Attributes = Record<string, string | number | boolean>;
type Content = Node | string | null | false;
type Scale = (value: number) => number;
