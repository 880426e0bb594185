// One cycle in words: whom each scheduler chose, and why its other warps waited.
import { stateChip } from "./chart.js";
import { byId, fill, html } from "./dom.js";
import { fullText } from "./format.js";

export const ISSUE_LETTER = "#";

/** @param {WarpHistory} warp */
export const warpName = (warp) => `b${warp.block} w${warp.warp}`;

/**
 * Undefined when the warp is not on the SM.
 * @type {(warp: WarpHistory, cycle: number) => string | undefined}
 */
export const letterAt = (warp, cycle) => warp.states[cycle - warp.first_cycle];

/** @type {(warp: WarpHistory, cycle: number) => number} */
const issuesBefore = (warp, cycle) =>
    warp.states.slice(0, cycle - warp.first_cycle).split(ISSUE_LETTER).length - 1;

/** @type {(timeline: Timeline, warp: WarpHistory, cycle: number) => string} */
const instTextAt = (timeline, warp, cycle) => timeline.inst_texts[warp.insts[issuesBefore(warp, cycle)]];

/** @type {(timeline: Timeline, warps: WarpHistory[], cycle: number) => HTMLElement} */
function choiceOf(timeline, warps, cycle) {
    const chosen = warps.find((warp) => letterAt(warp, cycle) === ISSUE_LETTER);
    if (!chosen)
        return html(
            "p",
            { class: "choice" },
            html("strong", {}, "Nothing issues"),
            warps.length ? ": no warp is ready." : ": it has no warps.",
        );
    const why = timeline.choice_texts[chosen.choices[issuesBefore(chosen, cycle)]];
    const inst = html("code", {}, instTextAt(timeline, chosen, cycle));
    return html(
        "p",
        { class: "choice" },
        html("strong", {}, `${warpName(chosen)} issues`),
        ` (${why}) `,
        inst,
    );
}

/** @type {(timeline: Timeline, states: WarpState[], cycle: number) => void} */
export function drawSchedulers(timeline, states, cycle) {
    const numbers = [...new Set(timeline.warps.map((warp) => warp.scheduler))].sort((a, b) => a - b);
    const cards = numbers.map((scheduler) => {
        const warps = timeline.warps.filter((warp) => warp.scheduler === scheduler && letterAt(warp, cycle));
        const waits = states.map((state) => {
            const waiting = warps.filter((warp) => letterAt(warp, cycle) === state.letter);
            if (state.letter === ISSUE_LETTER || !waiting.length) return null;
            const names = waiting.map((warp) =>
                html(
                    "span",
                    { class: "warp-name", title: `next: ${instTextAt(timeline, warp, cycle)}` },
                    warpName(warp),
                ),
            );
            return html("li", {}, stateChip(state), html("span", {}, `${state.meaning}: `, ...names));
        });
        return html(
            "article",
            {},
            html("h3", {}, `Scheduler ${scheduler}, cycle ${fullText(cycle)}`),
            choiceOf(timeline, warps, cycle),
            html("ul", {}, ...waits),
        );
    });
    fill(byId("schedulers"), cards);
}
