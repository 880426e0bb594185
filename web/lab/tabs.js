// The tabs that choose among the report's pictures.
import { byId, fill } from "../../sim/report/page/dom.js";
import { COVERED } from "./lessons.js";
import { state, update, watch } from "./state.js";
import { button } from "./widgets.js";

const TABS = [
    { name: "time", label: "Time", parts: ["time", "cycles"] },
    { name: "timeline", label: "Timeline", parts: ["timeline"] },
    { name: "registers", label: "Registers", parts: ["registers", "pressure"] },
    { name: "code", label: "Code", parts: ["code"] },
    { name: "text", label: "Text", parts: ["transcript"] },
];

const shownIndex = () =>
    Math.max(
        TABS.findIndex(({ name }) => name === state.tab),
        0,
    );

export function startTabs() {
    const buttons = TABS.map(({ name, label }) =>
        button(label, () => update({ tab: name }, "no-step"), { role: "tab", id: `tab-${name}` }),
    );
    fill(byId("tabs"), buttons).addEventListener("keydown", (event) => {
        const step = { ArrowLeft: TABS.length - 1, ArrowRight: 1 }[event.key];
        if (!step) return;
        const next = buttons[(shownIndex() + step) % TABS.length];
        next.click();
        next.focus();
    });
    byId("uncover").addEventListener("click", () => {
        buttons[0].click();
        buttons[0].focus();
    });
    watch(["tab"], () => {
        byId("cover").hidden = state.tab !== COVERED;
        byId("pictures").hidden = state.tab === COVERED;
        for (const [index, { parts }] of TABS.entries()) {
            const isShown = index === shownIndex();
            buttons[index].setAttribute("aria-selected", String(isShown));
            buttons[index].tabIndex = isShown ? 0 : -1;
            for (const part of parts) byId(part).classList.toggle("left-out", !isShown);
        }
    });
}
