// Pins a result, and sets it beside the current one.
import { byId, fill, html } from "../../sim/report/page/dom.js";
import { countText, predictedText } from "../../sim/report/page/format.js";
import { baseName } from "./assets.js";
import { jobOf, sweepWords } from "./commands.js";
import { setupOf, state, textOf, unusedName, update } from "./state.js";

/** @type {Variant | null} */
let shown = null;

/** @type {(setup: Setup, variant: string) => Pin} */
export function pinOf(setup, variant) {
    const read = Object.keys(jobOf(sweepWords(setup), state.files).files);
    const files = Object.fromEntries(Object.entries(state.files).filter(([path]) => read.includes(path)));
    return { setup: { ...setupOf(setup), variant }, files };
}

/**
 * The words that tell one side from the other.
 * @type {(own: Setup, other: Setup) => string[]}
 */
const differences = (own, other) =>
    [
        own.file !== other.file && baseName(own.file),
        own.gpu !== other.gpu && own.gpu,
        ...own.set.filter((assignment) => !other.set.includes(assignment)),
        own.flags !== other.flags && own.flags,
    ].flatMap((word) => word || []);

/** @type {(title: string, words: string[], variant: Variant) => HTMLElement} */
function rowOf(title, words, variant) {
    const figures =
        variant.status === "ok"
            ? [
                  predictedText(variant),
                  variant.regs,
                  countText(variant.spill_store_bytes),
                  variant.warps_per_sm,
              ]
            : [variant.status.replace("-", " "), "", "", ""];
    return html(
        "tr",
        {},
        html("th", { scope: "row" }, html("strong", {}, title), ` ${[variant.name, ...words].join(", ")}`),
        ...figures.map((figure) => html("td", {}, String(figure))),
        html("td", {}, variant.bottleneck ?? ""),
    );
}

/** @type {(pinned: Variant, current: Variant) => string} */
function changeText(pinned, current) {
    if (pinned.status !== "ok" || current.status !== "ok") return "One of the two has no time";
    if (pinned.in_cycles !== current.in_cycles)
        return "Cycles of an invented GPU do not compare with a real time";
    const ratio = pinned.time_us / current.time_us;
    if (Math.abs(ratio - 1) < 0.005) return "As fast as the pinned result";
    return `${Math.max(ratio, 1 / ratio).toFixed(2)}× ${ratio > 1 ? "faster" : "slower"} than the pinned result`;
}

/** @type {(pinned: Variant | undefined, current: Variant) => void} */
export function drawComparison(pinned, current) {
    const { pin } = state;
    shown = current;
    byId("comparison").hidden = !pin;
    byId("change").textContent = "The pinned kernel gives no result. Swap to see why";
    fill(byId("comparison-table"), []);
    if (!pinned || !pin) return;
    const isEdited = pin.setup.file === state.file && textOf(state.file) !== textOf(state.file, pin.files);
    const titles = ["", "time", "regs", "spill B", "warps", "bottleneck"];
    byId("change").textContent = changeText(pinned, current);
    fill(byId("comparison-table"), [
        html("thead", {}, html("tr", {}, ...titles.map((title) => html("th", { scope: "col" }, title)))),
        rowOf("Pinned", differences(pin.setup, state), pinned),
        rowOf("Now", [...differences(state, pin.setup), ...(isEdited ? ["edited"] : [])], current),
    ]);
}

function swapWithPin() {
    const { pin } = state;
    if (!pin || !shown) return;
    const next = pinOf(state, shown.name);
    const files = { ...state.files };
    for (const path of new Set([pin.setup.file, ...Object.keys(pin.files)])) {
        if (textOf(path) === textOf(path, pin.files)) continue;
        // Later work on a pinned file is kept under another name, unless the new pin holds it.
        if (Object.hasOwn(files, path) && !Object.hasOwn(next.files, path))
            files[unusedName(path)] = files[path];
        delete files[path];
    }
    update({ ...pin.setup, files: { ...files, ...pin.files }, pin: next });
}

export function startComparing() {
    byId("pin").addEventListener("click", () => shown && update({ pin: pinOf(state, shown.name) }));
    byId("unpin").addEventListener("click", () => update({ pin: null }));
    byId("swap").addEventListener("click", swapWithPin);
}
