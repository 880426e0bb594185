// Warps against cycles, coloured by what each was doing, with a cursor to step.
import {
    bottomAxis,
    chartWidth,
    clamp,
    drawChart,
    label,
    linearScale,
    linearTicks,
    pointerIn,
} from "./chart.js";
import { rect, stateLegendItem } from "./chart.js";
import { byId, fill, inputById, showAll, svg } from "./dom.js";
import { fullText, percentText } from "./format.js";
import { drawSchedulers, ISSUE_LETTER, letterAt, warpName } from "./schedulers.js";

const FEWEST_SHOWN_CYCLES = 10;
const USUAL_SHOWN_CYCLES = 100;
const SMALLEST_LETTER = 10;
const SCHEDULER_GAP = 12;

/** @typedef {{top: number, warps: WarpHistory[]}} SlotRow */

/**
 * A row for each place on the SM, which later warps take over, grouped by scheduler.
 * @type {(timeline: Timeline) => {rows: SlotRow[], height: number}}
 */
function layOutSlots(timeline) {
    /** @type {Map<number, WarpHistory[]>} */
    const slots = new Map();
    for (const warp of [...timeline.warps].sort((a, b) => a.scheduler - b.scheduler || a.slot - b.slot))
        slots.set(warp.slot, [...(slots.get(warp.slot) ?? []), warp]);
    const height = clamp(Math.floor(520 / slots.size), 12, 32);
    const rows = [...slots.values()].map((warps, row) => ({
        warps,
        top: 26 + row * height + warps[0].scheduler * SCHEDULER_GAP,
    }));
    return { rows, height };
}

/**
 * Each run of one state within the cycles from `from` up to `until`.
 * @param {WarpHistory} warp
 * @param {number} from
 * @param {number} until
 */
function* runsOf(warp, from, until) {
    const start = Math.max(from, warp.first_cycle);
    const letters = warp.states.slice(start - warp.first_cycle, Math.max(until - warp.first_cycle, 0));
    for (const run of letters.matchAll(/#|(.)\1*/g))
        yield { letter: run[0][0], first: start + (run.index ?? 0), count: run[0].length };
}

/**
 * Where the `span` cycles with the most issues start.
 * @type {(timeline: Timeline, span: number) => number}
 */
function busiestStart(timeline, span) {
    const issues = new Array(timeline.cycle_count).fill(0);
    for (const warp of timeline.warps)
        for (const [i, letter] of [...warp.states].entries())
            if (letter === ISSUE_LETTER) issues[warp.first_cycle - timeline.first_cycle + i]++;
    let [gain, bestGain, best] = [0, 0, 0];
    for (let start = 1; start + span <= issues.length; start++) {
        gain += issues[start + span - 1] - issues[start - 1];
        if (gain > bestGain) [bestGain, best] = [gain, start];
    }
    return timeline.first_cycle + best;
}

export class TimelineView {
    /** @type {Timeline | null} */
    #timeline = null;
    /** @type {WarpState[]} */
    #states = [];
    /** The first cycle on screen, how many there are, and the chosen one. */
    #from = 0;
    #span = USUAL_SHOWN_CYCLES;
    #cursor = 0;
    #holder = byId("timeline-chart");

    constructor() {
        byId("back").addEventListener("click", () => this.step(-1));
        byId("forward").addEventListener("click", () => this.step(1));
        byId("zoom-in").addEventListener("click", () => this.zoom(0.5));
        byId("zoom-out").addEventListener("click", () => this.zoom(2));
        byId("cycle").addEventListener("input", () => this.goTo(inputById("cycle").valueAsNumber));
        this.#holder.addEventListener("click", (event) => {
            const { left, right } = this.#sides();
            this.goTo(
                Math.floor(
                    linearScale(
                        left,
                        right,
                        this.#from,
                        this.#from + this.#span,
                    )(pointerIn(this.#holder, event).x),
                ),
            );
        });
    }

    /** @type {(variant: Variant, timeline: Timeline | undefined, states: WarpState[]) => void} */
    show(variant, timeline, states) {
        this.#states = states;
        this.#timeline = timeline?.warps.length ? timeline : null;
        showAll(".needs-timeline", Boolean(this.#timeline));
        byId("timeline-note").textContent = timelineNote(variant, timeline);
        if (!timeline || !this.#timeline) return;
        this.#span =
            timeline.cycle_count < 2 * USUAL_SHOWN_CYCLES ? timeline.cycle_count : USUAL_SHOWN_CYCLES;
        this.#from = timeline.first_cycle ? busiestStart(timeline, this.#span) : 0;
        Object.assign(inputById("cycle"), {
            min: timeline.first_cycle,
            max: timeline.first_cycle + timeline.cycle_count - 1,
        });
        const seen = this.#states.filter((state) =>
            timeline.warps.some((warp) => warp.states.includes(state.letter)),
        );
        fill(byId("timeline-legend"), seen.map(stateLegendItem));
        this.goTo(this.#from);
    }

    /** @param {number} cycles */
    step(cycles) {
        this.goTo(this.#cursor + cycles);
    }

    /**
     * The cursor keeps its place on the screen.
     * @param {number} factor
     */
    zoom(factor) {
        if (!this.#timeline) return;
        const span = Math.min(
            Math.max(Math.round(this.#span * factor), FEWEST_SHOWN_CYCLES),
            this.#timeline.cycle_count,
        );
        this.#from = this.#cursor - Math.floor(((this.#cursor - this.#from) * span) / this.#span);
        this.#span = span;
        this.goTo(this.#cursor);
    }

    /** @param {number} cycle */
    goTo(cycle) {
        if (!this.#timeline) return;
        const first = this.#timeline.first_cycle;
        const end = first + this.#timeline.cycle_count;
        this.#cursor = clamp(cycle, first, end - 1);
        this.#from = clamp(
            clamp(this.#from, this.#cursor + 1 - this.#span, this.#cursor),
            first,
            end - this.#span,
        );
        inputById("cycle").valueAsNumber = this.#cursor;
        this.draw();
    }

    draw() {
        const timeline = this.#timeline;
        if (!timeline) return;
        const { rows, height } = layOutSlots(timeline);
        const box = { ...this.#sides(), top: rows[0].top, bottom: rows[rows.length - 1].top + height + 3 };
        const x = linearScale(this.#from, this.#from + this.#span, box.left, box.right);
        const middle = (/** @type {number} */ cycle) => x(cycle + 0.5);
        const names = rows.map(({ warps, top }) => {
            const resident = warps.find((warp) => letterAt(warp, this.#cursor));
            const style = `${height < 16 ? "small " : ""}end ${resident && letterAt(resident, this.#cursor) === ISSUE_LETTER ? "callout" : "tick"}`;
            return label(box.left - 8, top + height / 2, resident ? warpName(resident) : "–", style);
        });
        const transform = `translate(10 ${(box.top + box.bottom) / 2}) rotate(-90)`;
        drawChart(this.#holder, box.bottom + 52, "What each warp does in each cycle", [
            ...this.#cells(rows, height, x),
            ...names,
            svg(
                "text",
                { transform, class: "axis-title middle" },
                rows.length > 6 ? "block and warp" : "warp",
            ),
            bottomAxis(box, middle, linearTicks(this.#from, this.#from + this.#span - 1, 12), "cycle"),
            rect(x(this.#cursor), box.top - 4, x(1) - x(0), box.bottom - box.top + 4, "cursor"),
            label(middle(this.#cursor), 10, fullText(this.#cursor), "callout middle"),
        ]);
        drawSchedulers(timeline, this.#states, this.#cursor);
    }

    #sides() {
        return { left: 112, right: chartWidth(this.#holder) - 28 };
    }

    /**
     * One path for each state keeps a wide view quick to draw.
     * @type {(rows: SlotRow[], height: number, x: Scale) => Content[]}
     */
    #cells(rows, height, x) {
        const cycleWidth = x(1) - x(0);
        const seam = cycleWidth > 5 ? 1 : 0;
        const groups = new Map(
            this.#states.map((state) => [
                state.letter,
                { state, path: "", letters: /** @type {SVGElement[]} */ ([]) },
            ]),
        );
        for (const { warps, top } of rows)
            for (const { letter, first, count } of warps.flatMap((warp) => [
                ...runsOf(warp, this.#from, this.#from + this.#span),
            ])) {
                const group = groups.get(letter);
                if (!group) continue;
                const width = count * cycleWidth - seam;
                group.path += `M${x(first)} ${top}h${width}v${height - 1}h${-width}Z`;
                if (width >= SMALLEST_LETTER && height > 14)
                    group.letters.push(label(x(first) + width / 2, top + height / 2, letter, "small middle"));
            }
        return [...groups.values()].map(({ state, path, letters }) =>
            fill(svg("g", { class: `cells state-${state.key}` }), [svg("path", { d: path }), ...letters]),
        );
    }
}

/** @type {(variant: Variant, timeline: Timeline | undefined) => string} */
function timelineNote(variant, timeline) {
    if (variant.status === "skipped") return "This variant was skipped; --effort 1 times it.";
    if (variant.status !== "ok") return "This variant does not run.";
    if (!timeline) return "This page has no timeline for this variant; regsim run --html shows it.";
    if (!timeline.warps.length)
        return "No warp is on the SM in those cycles; choose earlier ones with --cycles.";
    const issues = timeline.warps.reduce((sum, warp) => sum + warp.choices.length, 0);
    const last = timeline.first_cycle + timeline.cycle_count - 1;
    return (
        `Cycles ${fullText(timeline.first_cycle)} to ${fullText(last)} of one SM, in which ` +
        `${percentText(issues / timeline.cycle_count / variant.sm.schedulers)} of the issue slots are used.`
    );
}
