// The instructions beside their source lines, and beside them the life of each value.
import { chartWidth, clamp, drawChart, label, line, marker, pointerIn, rect } from "./chart.js";
import { byId, showAll, svg } from "./dom.js";
import { counted, shortened } from "./format.js";
import { drawPressure, instAtPointer, ROLES } from "./pressure.js";

const LINE_HEIGHT = 22;
const LISTING_HEADER = 48;
const MOST_LINES = 26;
const CHARACTER_WIDTH = 8.45;
const NARROWEST_WITH_SOURCE = 700;
const LINE_NUMBERS_WIDTH = 104;
const MOST_PLACES = 4;
const HOMES = ["registers", "local memory", "shared memory"];

/** @typedef {{x: (range: LiveRange) => number, widths: [register: number, slot: number], titles: Content[]}} Lanes */

export class ListingView {
    /** @type {Variant | null} */
    #variant = null;
    /** @type {Listing | null} */
    #listing = null;
    /** The first instruction on screen, and the chosen one. */
    #top = 0;
    #cursor = 0;
    #scroller = byId("listing");
    #holder = byId("listing-view");

    constructor() {
        this.#scroller.addEventListener("scroll", () => {
            this.#top = (this.#listing?.first ?? 0) + Math.round(this.#scroller.scrollTop / LINE_HEIGHT);
            this.draw();
        });
        this.#holder.addEventListener("click", (event) => {
            const row = Math.floor((pointerIn(this.#holder, event).y - LISTING_HEADER) / LINE_HEIGHT);
            if (row >= 0) this.goTo(this.#top + row);
        });
        this.#scroller.addEventListener("keydown", (event) => {
            /** @type {Record<string, number>} */
            const moves = {
                ArrowUp: -1,
                ArrowDown: 1,
                PageUp: -MOST_LINES,
                PageDown: MOST_LINES,
                Home: -Infinity,
                End: Infinity,
            };
            if (!(event.key in moves)) return;
            event.preventDefault();
            this.goTo(this.#cursor + moves[event.key]);
        });
        byId("pressure-chart").addEventListener("click", (event) => {
            if (this.#listing) this.goTo(instAtPointer(this.#listing, event));
        });
        byId("to-peak").addEventListener("click", () => this.goToPeak());
        byId("to-spill").addEventListener("click", () => this.goToNextSpill());
    }

    /** @type {(variant: Variant, listing: Listing | undefined) => void} */
    show(variant, listing) {
        this.#variant = variant;
        this.#listing = listing ?? null;
        showAll(".needs-listing", Boolean(listing));
        if (!listing) {
            byId("pressure-note").textContent =
                variant.regs === undefined
                    ? "This variant was not built."
                    : "This page has no code for this variant; regsim run --html shows it.";
            return;
        }
        this.#scroller.style.height = `${LISTING_HEADER + this.#lineCount(listing) * LINE_HEIGHT}px`;
        byId("listing-extent").style.height = `${LISTING_HEADER + listing.insts.length * LINE_HEIGHT}px`;
        byId("to-spill").toggleAttribute("disabled", !listing.events.length);
        const refill = listing.events.find(([, , role]) => ROLES[role]?.name === "refill");
        this.#top = listing.first;
        this.goTo(refill ? refill[1] : listing.peak_inst);
    }

    goToPeak() {
        if (this.#listing) this.goTo(this.#listing.peak_inst);
    }

    goToNextSpill() {
        const events = this.#listing?.events ?? [];
        const next = events.find(([, inst]) => inst > this.#cursor) ?? events[0];
        if (next) this.goTo(next[1]);
    }

    /** @param {number} inst */
    goTo(inst) {
        const listing = this.#listing;
        if (!listing) return;
        const [end, lines] = [listing.first + listing.insts.length, this.#lineCount(listing)];
        this.#cursor = clamp(inst, listing.first, end - 1);
        if (this.#cursor < this.#top || this.#cursor >= this.#top + lines)
            this.#top = clamp(this.#cursor - Math.floor(lines / 2), listing.first, end - lines);
        this.#scroller.scrollTop = (this.#top - listing.first) * LINE_HEIGHT;
        this.draw();
    }

    draw() {
        const [variant, listing] = [this.#variant, this.#listing];
        if (!variant || !listing) return;
        const width = chartWidth(this.#holder);
        const end = Math.min(this.#top + this.#lineCount(listing), listing.first + listing.insts.length);
        const index = width < NARROWEST_WITH_SOURCE ? LINE_NUMBERS_WIDTH : 0.31 * width;
        const columns = { source: 8, index, text: index + 12, live: 0.64 * width };
        const lanes = lanesOf(variant, listing, columns.live + 20, width - 12);
        const values = valuesAt(listing, this.#cursor);
        const rows = Array.from({ length: end - this.#top }, (_, row) =>
            this.#row(listing, this.#top + row, columns, width),
        );
        drawChart(
            this.#holder,
            LISTING_HEADER + (end - this.#top) * LINE_HEIGHT,
            "Instructions and live ranges",
            [
                label(columns.source, 36, "source", "axis-title"),
                label(columns.text, 36, "instruction", "axis-title"),
                label(columns.live, 36, "live", "axis-title end"),
                ...lanes.titles,
                line(0, LISTING_HEADER - 1, width, LISTING_HEADER - 1, "axis"),
                ...rows.flat(),
                ...this.#ranges(listing, lanes, end, values),
            ],
        );
        byId("listing-note").textContent = describeInst(listing, this.#cursor, values);
        drawPressure(variant, listing, [this.#top, end]);
    }

    /** @param {Listing} listing */
    #lineCount(listing) {
        return Math.min(listing.insts.length, MOST_LINES);
    }

    /** @param {number} inst */
    #middleOf(inst) {
        return LISTING_HEADER + (inst - this.#top + 0.5) * LINE_HEIGHT;
    }

    /** @type {(listing: Listing, inst: number, columns: Record<string, number>, width: number) => Content[]} */
    #row(listing, inst, columns, width) {
        const [text, live, role, source] = listing.insts[inst - listing.first];
        const y = this.#middleOf(inst);
        const roleName = ROLES[role]?.name ?? "";
        const startsLine =
            source >= 0 && (inst === this.#top || listing.insts[inst - listing.first - 1][3] !== source);
        const quoted = startsLine
            ? `${String(listing.lines[source][1]).padStart(3)} ${listing.lines[source][2]}`
            : "";
        const room = (columns.live - columns.text - 40) / CHARACTER_WIDTH - roleName.length;
        return [
            roleName && rect(0, y - LINE_HEIGHT / 2, width, LINE_HEIGHT, `tint ${roleName}`),
            inst === this.#cursor && rect(1, y - LINE_HEIGHT / 2, width - 2, LINE_HEIGHT, "viewport"),
            label(
                columns.source,
                y,
                shortened(quoted, Math.floor((columns.index - 56) / CHARACTER_WIDTH)),
                "code source",
            ),
            label(columns.index, y, String(inst), "code tick end"),
            label(columns.text, y, shortened(text, Math.floor(room)), "code inst"),
            label(columns.live - 36, y, roleName, "role end"),
            label(columns.live, y, String(live), "code end"),
        ];
    }

    /** @type {(listing: Listing, lanes: Lanes, end: number, values: number[]) => Content[]} */
    #ranges(listing, lanes, end, values) {
        const visible = listing.ranges.filter(([, first, last]) => last >= this.#top && first < end);
        const bars = visible.map((range) => {
            const [value, first, last, , home] = range;
            const top = first < this.#top ? LISTING_HEADER : this.#middleOf(first) + 1;
            const bottom = last >= end ? this.#middleOf(end - 0.5) : this.#middleOf(last) - 1;
            const chosen = values.includes(value);
            const thickness = clamp(lanes.widths[home ? 1 : 0] * 0.6, 0.8, 10);
            const breadth = chosen ? Math.max(thickness, 4) : thickness;
            const style = `range ${home ? "in-memory" : "in-register"}${chosen ? " followed" : ""}`;
            const tip = `${valueName(listing, value)} in ${placeName(range)}`;
            return rect(lanes.x(range) - breadth / 2, top, breadth, Math.max(bottom - top, 3), style, tip);
        });
        const events = listing.events
            .filter(([, inst]) => inst >= this.#top && inst < end)
            .map(([value, inst, role]) => {
                const touched = visible.filter(
                    ([owner, first, last]) => owner === value && first <= inst && inst <= last,
                );
                const [xs, y, kind] = [touched.map(lanes.x), this.#middleOf(inst), ROLES[role]];
                if (!xs.length || !kind) return null;
                const [left, right] = [Math.min(...xs), Math.max(...xs)];
                const arrival = kind.name === "spill" ? right : left;
                return svg(
                    "g",
                    {},
                    line(left, y, right, y, `transfer ${kind.name}`),
                    marker(kind.shape, arrival, y, 5, kind.name),
                );
            });
        return [...bars, ...events];
    }
}

/** @type {(listing: Listing, value: number) => string} */
const valueName = (listing, value) => listing.names[value] ?? `value ${value}`;

/** @param {LiveRange} range */
const placeName = ([, , , location, home]) => (home ? `${HOMES[home]} at byte ${location}` : `R${location}`);

/**
 * A lane for each register, and to their right one for each spill slot.
 * @type {(variant: Variant, listing: Listing, left: number, right: number) => Lanes}
 */
function lanesOf(variant, listing, left, right) {
    const slotKey = (/** @type {LiveRange} */ [, , , location, home]) => home * 2 ** 32 + location;
    const spilled = listing.ranges.filter((range) => range[4]);
    const slots = new Map([...new Set(spilled.map(slotKey))].sort((a, b) => a - b).map((key, i) => [key, i]));
    const registers = Math.max((variant.pool ? variant.cap : variant.regs) - variant.sm.reserved, 1);
    const share = slots.size ? clamp(registers / (registers + slots.size), 0.5, 0.72) : 1;
    const border = left + share * (right - left);
    const width = Math.min((border - left) / registers, 28);
    const slotWidth = Math.min((right - border - 16) / slots.size, 28);
    const stride = 2 ** Math.max(Math.ceil(Math.log2(21 / width)) + (registers > 100 ? 1 : 0), 0);
    const titles = [
        label(left, 12, "registers", "axis-title"),
        slots.size > 0 && label(border + 16, 12, "spill slots", "axis-title"),
    ];
    for (let register = 0; register < registers; register += stride)
        titles.push(label(left + (register + 0.5) * width, 36, String(register), "tick middle"));
    /** @param {LiveRange} range */
    const x = (range) =>
        range[4]
            ? border + 16 + ((slots.get(slotKey(range)) ?? 0) + 0.5) * slotWidth
            : left + (range[3] + 0.5) * width;
    return { x, widths: [width, slotWidth], titles };
}

/**
 * The values that an instruction moves, or else those that it makes.
 * @type {(listing: Listing, inst: number) => number[]}
 */
function valuesAt(listing, inst) {
    const moved = listing.events.filter((event) => event[1] === inst);
    const made = listing.definitions.filter((definition) => definition[1] === inst);
    return (moved.length ? moved : made).map(([value]) => value);
}

/** @type {(listing: Listing, inst: number, values: number[]) => string} */
function describeInst(listing, inst, values) {
    const [text, live, , source] = listing.insts[inst - listing.first];
    const place = source < 0 ? "" : ` (${listing.lines[source][0]}:${listing.lines[source][1]})`;
    const lives = values.slice(0, 2).map((value) => {
        const places = new Set(listing.ranges.filter((range) => range[0] === value).map(placeName));
        const events = ROLES.flatMap((kind, role) => {
            const count = listing.events.filter((event) => event[0] === value && event[2] === role).length;
            return kind && count ? [`; ${counted(count, kind.name)}`] : [];
        });
        return ` Highlighted: ${valueName(listing, value)}, held in ${[...places].slice(0, MOST_PLACES).join(", ")}${places.size > MOST_PLACES ? " and more" : ""}${events.join("")}.`;
    });
    return `Instruction ${inst}${place}: ${text}. ${live} live.${lives.join("")}`;
}
