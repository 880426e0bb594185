// The top of the page: the verdict, the variants to choose from, and the chosen one's figures.
import { byId, fill, html } from "./dom.js";
import { counted, countText, percentText, predictedText, timeText } from "./format.js";

/** @param {number[]} dimensions */
const dimensionsText = (dimensions) => dimensions.filter((size, i) => !i || size > 1).join("×");

/** @param {string | null} sentence */
const withMicro = (sentence) => (sentence ?? "").replaceAll(/(\d) us\b/g, "$1\u00a0µs");

/** @param {View} view */
function drawAssumptions(view) {
    const texts = new Set(view.variants.flatMap((variant) => variant.assumptions.map(({ text }) => text)));
    const items = [...texts].map((text) => html("li", {}, html("strong", {}, "Caution: "), `${text}.`));
    if (view.second_fill) items.push(html("li", {}, withMicro(view.second_fill)));
    fill(byId("assumptions"), items);
}

/** @param {View} view */
export function drawVerdict(view) {
    document.title = `${view.kernel} - regsim`;
    const launch = `grid ${dimensionsText(view.grid)}, block ${dimensionsText(view.block)}`;
    const gpu = `${view.gpu}${view.validated || view.is_toy ? "" : " (not validated)"}`;
    fill(byId("subject"), [
        html("code", {}, view.kernel),
        ` · ${launch} · ${gpu} · ${view.allocator} allocator`,
    ]);
    byId("verdict-text").textContent = withMicro(view.verdict);
    byId("why").textContent = withMicro(view.why);
    drawAssumptions(view);
    const ways = view.advice.map((way) =>
        html(
            "p",
            {},
            html("code", { class: "paste" }, way.paste),
            ` Paste this ${way.where}. `,
            withMicro(way.outcome),
        ),
    );
    fill(byId("advice"), ways);
}

/** @type {(view: View, chosen: Variant, choose: (variant: Variant) => void) => void} */
export function drawVariantButtons(view, chosen, choose) {
    const bar = byId("variants");
    const hadFocus = bar.contains(document.activeElement);
    const buttons = view.variants.map((variant) => {
        const attributes = { type: "button", "aria-pressed": variant === chosen, class: variant.status };
        const button = html("button", attributes, variant.name, variant.name === view.best && " ★");
        button.addEventListener("click", () => choose(variant));
        return button;
    });
    fill(bar, buttons);
    if (hadFocus) buttons[view.variants.indexOf(chosen)].focus();
}

/** @type {(id: string, name: string, value: string, remark: string) => HTMLElement} */
const fact = (id, name, value, remark) =>
    html(
        "div",
        {},
        html("dt", {}, name),
        html("dd", { id: `fact-${id}` }, value),
        html("dd", { class: "remark" }, remark),
    );

/** @param {Variant} variant */
function timeFacts(variant) {
    const band = `likely ${timeText(variant.time_low_us)} to ${timeText(variant.time_high_us)}`;
    const facts = [
        fact("time", "Predicted", predictedText(variant), variant.time_high_us > variant.time_us ? band : ""),
    ];
    if (variant.measured_us) {
        const error = variant.time_us / variant.measured_us - 1;
        const remark = `predicted ${percentText(Math.abs(error))} ${error < 0 ? "under" : "over"}`;
        facts.push(fact("measured", "Measured", timeText(variant.measured_us), remark));
    }
    return facts;
}

/** @param {Variant} variant */
function resourceFacts(variant) {
    const spills = variant.spill_store_bytes + variant.spill_load_bytes;
    const spillText = `spills ${countText(variant.spill_store_bytes)} B, refills ${countText(variant.spill_load_bytes)} B`;
    const warps = `${variant.warps_per_sm} of ${variant.sm.max_warps} warps; limit: ${variant.limiter}`;
    const registers = (variant.pool?.roles ?? [variant])
        .map(({ regs }) => regs)
        .sort((a, b) => a - b)
        .join(" / ");
    return [
        fact("regs", "Registers", registers, spills ? spillText : "no local spills"),
        fact("blocks", "On each SM", counted(variant.blocks_per_sm, "block"), warps),
    ];
}

/** @param {Variant} variant */
export function drawFacts(variant) {
    const timed = variant.status === "ok";
    const issuing = `${countText(variant.warp_insts)} warp instructions`;
    const notes = [
        variant.origin,
        variant.reason,
        variant.screened &&
            "screened: only the start of each block was timed, and --effort 1 times it in full",
        variant.same_as && `the same code as ${variant.same_as}`,
        ...variant.notes,
    ];
    fill(byId("facts"), [
        ...(timed ? timeFacts(variant) : [fact("time", "Predicted", variant.status.replace("-", " "), "")]),
        ...(variant.regs === undefined ? [] : resourceFacts(variant)),
        timed && fact("bottleneck", "Bottleneck", variant.bottleneck, issuing),
        ...notes
            .filter(Boolean)
            .map((note) => html("dd", { class: "remark wide" }, `${variant.name}: ${note}`)),
    ]);
}
