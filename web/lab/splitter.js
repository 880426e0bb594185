// The bar between the editor and the results, which the pointer or the arrow keys move.
import { clamp } from "../../sim/report/page/chart.js";
import { byId } from "../../sim/report/page/dom.js";

const KEY_STEP = 4;

/** @param {number} percent */
function giveResults(percent) {
    const share = Math.round(clamp(percent, 30, 80));
    byId("panes").style.setProperty("--results", `${share}%`);
    byId("splitter").setAttribute("aria-valuenow", String(share));
}

export function startSplitter() {
    const bar = byId("splitter");
    bar.addEventListener("pointerdown", (event) => {
        event.preventDefault();
        bar.setPointerCapture(event.pointerId);
    });
    bar.addEventListener("pointermove", (event) => {
        if (bar.hasPointerCapture(event.pointerId)) giveResults(100 - (100 * event.clientX) / innerWidth);
    });
    bar.addEventListener("keydown", (event) => {
        const step = { ArrowLeft: KEY_STEP, ArrowRight: -KEY_STEP }[event.key];
        if (step) giveResults((100 * byId("results").offsetWidth) / innerWidth + step);
    });
}
