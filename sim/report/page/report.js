// Joins the parts of a report to its data and to the keyboard. The page and the browser lab each make one.
/// <reference path="types.d.ts" />
import { drawAccuracy } from "./accuracy.js";
import { clamp } from "./chart.js";
import { drawCyclesTable } from "./cycles_table.js";
import { byId, fill, html, inputById } from "./dom.js";
import { ListingView } from "./listing.js";
import { drawOverview } from "./overview.js";
import { drawRegisterFile } from "./register_file.js";
import { drawTimeChart } from "./time_chart.js";
import { TimelineView } from "./timeline.js";
import { drawFacts, drawVariantButtons, drawVerdict } from "./verdict.js";

export function toggleTheme() {
    const root = document.documentElement;
    const dark = root.dataset.theme
        ? root.dataset.theme === "dark"
        : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = dark ? "light" : "dark";
}

/** @param {PageData} data */
function drawWarnings(data) {
    // Assumptions stand beside the verdict instead.
    const assumptions = data.views.flatMap((view) => view.variants).flatMap((variant) => variant.assumptions);
    const others = data.warnings.filter((warning) => !assumptions.some(({ text }) => text === warning));
    fill(
        byId("warnings"),
        others.map((warning) => html("li", {}, `Warning: ${warning}`)),
    );
}

export class Report {
    /** @type {{data: PageData, view: View, variant: Variant} | null} */
    #shown = null;
    #listing = new ListingView();
    timeline = new TimelineView();
    /**
     * Another sweep, whose times are drawn behind those that are shown.
     * @type {View | null}
     */
    backdrop = null;
    #onChoice;

    /** @param {(view: View, variant: Variant, byUser: boolean) => void} [onChoice] */
    constructor(onChoice) {
        this.#onChoice = onChoice;
        byId("view").addEventListener("change", () => this.#showView(Number(inputById("view").value)));
        byId("near").addEventListener("change", () => this.#drawCharts());
    }

    /**
     * Starts on the variant that is named, else on the one to build.
     * @type {(data: PageData, index: number, name?: string, byUser?: boolean) => void}
     */
    show(data, index, name, byUser = false) {
        const view = data.views[index] ?? data.views[0];
        if (data !== this.#shown?.data) {
            byId("summary").textContent = data.summary;
            drawWarnings(data);
            fill(
                byId("view"),
                data.views.map(({ label }, value) => html("option", { value }, label)),
            );
            byId("view-picker").hidden = data.views.length < 2;
        }
        inputById("view").value = String(data.views.indexOf(view));
        drawOverview(data.overview, data.views.indexOf(view), this.#showView);
        drawVerdict(view);
        const named = (/** @type {unknown} */ wanted) =>
            view.variants.find((variant) => variant.name === wanted);
        const advised = named(view.worth_changing ? view.best : "default") ?? named(view.best);
        const variant = named(name) ?? advised ?? view.variants[view.variants.length - 1];
        this.#shown = { data, view, variant };
        this.#choose(variant, byUser);
    }

    /** For when the room has changed. */
    redraw() {
        this.#drawCharts();
        this.#listing.draw();
        this.timeline.draw();
    }

    /** @param {KeyboardEvent} event */
    handleKey(event) {
        /** @type {Record<string, () => void>} */
        const keys = {
            "[": () => this.#moveVariant(-1),
            "]": () => this.#moveVariant(1),
            ArrowLeft: () => this.timeline.step(event.shiftKey ? -10 : -1),
            ArrowRight: () => this.timeline.step(event.shiftKey ? 10 : 1),
            "+": () => this.timeline.zoom(0.5),
            "=": () => this.timeline.zoom(0.5),
            "-": () => this.timeline.zoom(2),
            p: () => this.#listing.goToPeak(),
            n: () => this.#listing.goToNextSpill(),
            t: toggleTheme,
        };
        const isShortcut =
            event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"));
        if (isShortcut || event.target === byId("view") || !Object.hasOwn(keys, event.key)) return;
        event.preventDefault();
        keys[event.key]();
    }

    /** @type {(index: number, name?: string) => void} */
    #showView = (index, name) => {
        if (this.#shown) this.show(this.#shown.data, index, name, true);
    };

    /** @type {(variant: Variant, byUser?: boolean) => void} */
    #choose = (variant, byUser = true) => {
        if (!this.#shown) return;
        const { data, view } = this.#shown;
        this.#shown.variant = variant;
        const holder = variant.listing
            ? variant
            : view.variants.find((twin) => twin.name === variant.same_as);
        for (const name of document.querySelectorAll(".chosen")) name.textContent = variant.name;
        drawVariantButtons(view, variant, this.#choose);
        drawFacts(variant);
        drawCyclesTable(view, variant, data.states, this.#choose);
        this.#drawCharts();
        this.#listing.show(variant, holder?.listing);
        this.timeline.show(variant, holder?.timeline, data.states);
        this.#onChoice?.(view, variant, byUser);
    };

    /** @param {number} places */
    #moveVariant(places) {
        if (!this.#shown) return;
        const { variants } = this.#shown.view;
        this.#choose(variants[clamp(variants.indexOf(this.#shown.variant) + places, 0, variants.length - 1)]);
    }

    #drawCharts() {
        if (!this.#shown) return;
        const { data, view, variant } = this.#shown;
        drawAccuracy(data.views, view, variant, this.#showView);
        drawTimeChart(view, variant, this.#choose, this.backdrop);
        drawRegisterFile(variant);
    }
}
