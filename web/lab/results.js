// The pane of results: sweeps the state whenever it changes, and shows the report's pictures.
import { byId, fill, html, inputById } from "../../sim/report/page/dom.js";
import { Report } from "../../sim/report/page/report.js";
import { drawComparison } from "./compare.js";
import { showCap } from "./controls.js";
import { markProblems } from "./editor.js";
import { Runner } from "./runner.js";
import { onUpdate, state, update, watch } from "./state.js";
import { sweepOf } from "./sweep.js";
import { startTabs } from "./tabs.js";

/** How long typing must pause before a sweep starts. */
const TYPING_MS = 150;
/** @type {(keyof State)[]} */
const DECIDING_FIELDS = ["file", "files", "gpu", "set", "caps", "flags", "variant", "view", "pin"];

const runner = new Runner();
const pinRunner = new Runner();
const report = new Report(onChoice);
/** @type {{view: View, variant: Variant} | null} */
let pinned = null;
/** Counts the sweeps that were asked for, so that only the last is shown. */
let turn = 0;
let timer = 0;
let isChoosing = false;
/** @type {() => void} */
let onSettled = () => {};

/** @type {(view: View, variant: Variant, byUser: boolean) => void} */
function onChoice(view, variant, byUser) {
    byId("verdict-text").textContent = view.verdict; // the report would write µs for us
    if (byUser) {
        isChoosing = byId("results").dataset.status === "done";
        const index = Number(inputById("view").value);
        update({ variant: variant.name, view: index ? String(index) : "", cycle: "" }, "no-step");
        isChoosing = false;
    }
    showCap(variant);
    drawComparison(pinned?.variant, variant);
}

/** @type {(status: "running" | "done" | "failed" | "stopped", text: string) => void} */
function showStatus(status, text) {
    byId("results").dataset.status = status;
    byId("results").setAttribute("aria-busy", String(status === "running"));
    byId("status").textContent = text;
    byId("stop").textContent = status === "running" ? "Stop" : "Run";
    byId("pin").toggleAttribute("disabled", status !== "done");
    if (status !== "running") onSettled();
}

/** @param {string} errors */
function showFailure(errors) {
    const [message, ...excerpt] = errors
        .slice(Math.max(errors.search(/^regsim: /m), 0))
        .trimEnd()
        .split("\n");
    byId("verdict-text").textContent = message.replace(/^regsim: /, "");
    const lacksHeader = / is (empty$|not CUDA source)/.test(message);
    fill(byId("why"), [
        lacksHeader && "A trace starts with these lines:",
        lacksHeader && html("samp", {}, "regsim trace 2\ngrid 8\nblock 32"),
        excerpt.length > 0 && html("samp", {}, excerpt.join("\n")),
    ]);
    showStatus("failed", "No result");
}

/** @type {(sweep: Sweep, setup: Setup) => {view: View, variant: Variant} | null} */
function chosenOf({ data }, setup) {
    const view = data?.views[Number(setup.view)];
    const variant = view?.variants.find(({ name }) => name === setup.variant);
    return view && variant ? { view, variant } : null;
}

/** @param {View} view */
const speaksInCycles = (view) => view.variants.some((variant) => variant.in_cycles);

async function refresh() {
    if (!state.pin) pinRunner.stop();
    const [ownTurn, started, { pin }] = [turn, performance.now(), state];
    const pinnedSweep = pin && (await sweepOf(pinRunner, pin.setup, pin.files));
    if (ownTurn !== turn) return;
    const sweep = await sweepOf(runner, state, state.files);
    if (ownTurn !== turn || !sweep) return;
    markProblems(sweep.errors);
    byId("transcript").textContent = sweep.transcript;
    if (!sweep.data) return showFailure(sweep.errors);
    pinned = pinnedSweep && chosenOf(pinnedSweep, pin.setup);
    const isSameUnit = pinned && speaksInCycles(pinned.view) === sweep.data.views.some(speaksInCycles);
    report.backdrop = pinned && isSameUnit ? pinned.view : null;
    byId("results").classList.add("has-result");
    inputById("cap").disabled = sweep.data.views.length > 1; // a build cannot join every setting of a --vary
    report.show(sweep.data, Number(state.view), state.variant);
    if (/^\d+$/.test(state.cycle)) report.timeline.goTo(Number(state.cycle));
    showStatus("done", `${Math.round(performance.now() - started)} ms`);
}

/** @param {number} delay */
function sweepAfter(delay) {
    turn++;
    clearTimeout(timer);
    showStatus("running", "Running…");
    timer = setTimeout(refresh, delay);
}

export function stopSweep() {
    if (byId("results").dataset.status !== "running") return;
    turn++;
    clearTimeout(timer);
    runner.stop();
    pinRunner.stop();
    byId("verdict-text").textContent = "Stopped.";
    byId("why").textContent = "Change something, or press Run.";
    showStatus("stopped", "Stopped");
}

function noteCycle() {
    const cycle = inputById("cycle").value;
    if (cycle !== state.cycle) update({ cycle }, "no-step");
}

/** Ends once the first sweep has. */
export function startResults() {
    byId("stop").addEventListener("click", () =>
        byId("results").dataset.status === "running" ? stopSweep() : sweepAfter(0),
    );
    byId("pictures").addEventListener("keydown", (event) => {
        const isOnTabs = byId("tabs").contains(/** @type {Node} */ (event.target));
        if (event.key !== "t" && !(isOnTabs && event.key.startsWith("Arrow"))) report.handleKey(event);
        if (!isOnTabs && event.key.startsWith("Arrow")) noteCycle();
    });
    for (const type of ["click", "input"]) byId("timeline").addEventListener(type, noteCycle);
    startTabs();
    watch(["tab"], () => report.redraw());
    let width = 0;
    new ResizeObserver(([{ contentRect }]) => {
        if (contentRect.width !== width) requestAnimationFrame(() => report.redraw());
        width = contentRect.width;
    }).observe(byId("results"));
    onUpdate((before, occasion) => {
        if (!isChoosing && DECIDING_FIELDS.some((field) => before[field] !== state[field]))
            sweepAfter(occasion.startsWith("typing") ? TYPING_MS : 0);
    });
    sweepAfter(0);
    return new Promise((resolve) => {
        onSettled = () => resolve(null);
    });
}
