// Each variant's figures, with its warp cycles stacked by what they were spent on.
import { stateLegendItem, stateName } from "./chart.js";
import { byId, fill, html } from "./dom.js";
import { countText, percentText, predictedText, timeText } from "./format.js";

const LEAST_LETTERED_SHARE = 0.06;
const MOST_ROOMY_ROWS = 7;
const LEAST_LISTED_SHARE = 0.002;

/** @type {(variant: Variant, state: WarpState) => number} */
const shareOf = (variant, state) =>
    (state.key === "issued" ? variant.warp_insts : variant.stall_cycles[state.key]) /
    (variant.warp_cycles || 1);

/** @type {(variant: Variant, states: WarpState[]) => HTMLElement} */
function stackOf(variant, states) {
    const parts = states.map((state) => {
        const share = shareOf(variant, state);
        const title = `${stateName(state)}, ${percentText(share)}: ${state.meaning}`;
        const attributes = { class: `state-${state.key}`, style: `width: ${100 * share}%`, title };
        return share > 0 && html("span", attributes, share >= LEAST_LETTERED_SHARE && state.letter);
    });
    return html("div", { class: "stack" }, ...parts);
}

/** @type {(variant: Variant, states: WarpState[], withMeasured: boolean) => HTMLElement[]} */
function cellsOf(variant, states, withMeasured) {
    if (variant.status !== "ok")
        return [
            html(
                "td",
                { colspan: withMeasured ? 6 : 5, class: "refusal", title: variant.reason ?? "" },
                variant.status.replace("-", " "),
            ),
        ];
    const figures = [
        String(variant.regs),
        countText(variant.spill_store_bytes),
        String(variant.warps_per_sm),
        predictedText(variant),
    ];
    if (withMeasured) figures.push(variant.measured_us ? timeText(variant.measured_us) : "");
    return [
        ...figures.map((figure) => html("td", {}, figure)),
        html("td", { class: "stack-cell" }, stackOf(variant, states)),
    ];
}

/** @type {(view: View, chosen: Variant, states: WarpState[], choose: (variant: Variant) => void) => void} */
export function drawCyclesTable(view, chosen, states, choose) {
    const withMeasured = view.variants.some((variant) => variant.measured_us);
    const titles = [
        "variant",
        "regs",
        "spill B",
        "warps",
        ...(withMeasured ? ["predicted", "measured"] : ["time"]),
        "share of warp cycles",
    ];
    const rows = view.variants.map((variant) => {
        const name = html("th", { scope: "row" }, variant.name);
        const row = html(
            "tr",
            { "aria-selected": variant === chosen },
            name,
            ...cellsOf(variant, states, withMeasured),
        );
        row.addEventListener("click", () => choose(variant));
        return row;
    });
    const header = html("tr", {}, ...titles.map((title) => html("th", { scope: "col" }, title)));
    byId("cycles-table").classList.toggle("roomy", rows.length <= MOST_ROOMY_ROWS);
    fill(byId("cycles-table"), [html("thead", {}, header), html("tbody", {}, ...rows)]);
    const timed = view.variants.filter((variant) => variant.status === "ok");
    const seen = states.filter((state) =>
        timed.some((variant) => shareOf(variant, state) >= LEAST_LISTED_SHARE),
    );
    fill(byId("cycles-legend"), seen.map(stateLegendItem));
}
