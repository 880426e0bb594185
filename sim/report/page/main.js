// The page of `--html`: a report of the data that it holds, steered by the address's fragment.
import { byId } from "./dom.js";
import { Report, toggleTheme } from "./report.js";

/** @type {PageData} */
const pageData = JSON.parse(byId("data").textContent ?? "");
const report = new Report();

/** A fragment such as #variant=cap=32&only=timeline&cycle=40 makes a slide of the page. */
function followFragment() {
    const wanted = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
    const only = wanted.get("only")?.split(",");
    for (const part of document.querySelectorAll(".part"))
        part.classList.toggle("left-out", only !== undefined && !only.includes(part.id));
    if (wanted.has("theme")) document.documentElement.dataset.theme = wanted.get("theme") ?? "";
    report.show(pageData, Number(wanted.get("view")), wanted.get("variant") ?? undefined);
    const cycle = Number.parseInt(wanted.get("cycle") ?? "", 10);
    if (!Number.isNaN(cycle)) report.timeline.goTo(cycle);
}

byId("theme").addEventListener("click", toggleTheme);
addEventListener("keydown", (event) => report.handleKey(event));
addEventListener("hashchange", followFragment);
addEventListener("resize", () => report.redraw());
followFragment();
