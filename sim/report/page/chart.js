// What the charts share: scales, axes, marks and legends.
import { fill, html, svg } from "./dom.js";

const NARROWEST_CHART = 480;
/** From here on a tick's digits would reach the axis's title, so it reads 20K or 1.5M. */
const LEAST_COMPACT_TICK = 10000;

/** @typedef {{left: number, right: number, top: number, bottom: number}} Box */

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

/** @type {(low: number, high: number, from: number, to: number) => Scale} */
export const linearScale = (low, high, from, to) => (value) =>
    from + ((value - low) / (high - low || 1)) * (to - from);

/** @type {(low: number, high: number, from: number, to: number) => Scale} */
export function logScale(low, high, from, to) {
    const scale = linearScale(Math.log(low), Math.log(high), from, to);
    return (value) => scale(Math.log(value));
}

/**
 * About `count` round values from `low` to `high`, at least `finest` apart.
 * @type {(low: number, high: number, count: number, finest?: number) => number[]}
 */
export function linearTicks(low, high, count, finest = 1) {
    const rough = Math.max((high - low) / count, finest);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
    const ticks = [];
    for (let i = Math.ceil(low / step); i * step <= high; i++) ticks.push(Number((i * step).toPrecision(12)));
    return ticks;
}

/** @type {(low: number, high: number) => number[]} */
export function logTicks(low, high) {
    const ticks = [];
    for (let power = 10 ** Math.floor(Math.log10(low)); power <= high; power *= 10)
        ticks.push(...[1, 2, 5].map((factor) => Number((factor * power).toPrecision(12))));
    return ticks.filter((tick) => tick >= low && tick <= high);
}

/** @param {HTMLElement} holder */
export const chartWidth = (holder) => Math.max(holder.clientWidth, NARROWEST_CHART);

/** @type {(holder: HTMLElement, height: number, description: string, marks: Content[]) => void} */
export function drawChart(holder, height, description, marks) {
    const viewBox = `0 0 ${chartWidth(holder)} ${height}`;
    fill(holder, [fill(svg("svg", { viewBox, role: "img", "aria-label": description }), marks)]);
}

/**
 * Where the pointer is, in the chart's own units.
 * @type {(holder: HTMLElement, event: MouseEvent) => {x: number, y: number}}
 */
export function pointerIn(holder, event) {
    const box = holder.getBoundingClientRect();
    const ratio = chartWidth(holder) / box.width;
    return { x: (event.clientX - box.left) * ratio, y: (event.clientY - box.top) * ratio };
}

/** @type {(x: number, y: number, text: string, style?: string) => SVGElement} */
export const label = (x, y, text, style = "") => svg("text", { x, y, class: style }, text);

/** @type {(x1: number, y1: number, x2: number, y2: number, style: string) => SVGElement} */
export const line = (x1, y1, x2, y2, style) => svg("line", { x1, y1, x2, y2, class: style });

/** @type {(x: number, y: number, width: number, height: number, style: string, tip?: string) => SVGElement} */
export const rect = (x, y, width, height, style, tip = "") =>
    svg("rect", { x, y, width: Math.max(width, 0), height, class: style }, tip && svg("title", {}, tip));

/** @type {(box: Box, scale: Scale, ticks: number[], title: string) => SVGElement} */
export function leftAxis(box, scale, ticks, title) {
    const notation = ticks.some((tick) => tick >= LEAST_COMPACT_TICK) ? "compact" : "standard";
    const format = new Intl.NumberFormat("en-US", { notation, maximumSignificantDigits: 4 });
    const transform = `translate(12 ${(box.top + box.bottom) / 2}) rotate(-90)`;
    const marks = ticks.flatMap((tick) => [
        line(box.left, scale(tick), box.right, scale(tick), "grid"),
        label(box.left - 8, scale(tick), format.format(tick), "tick end"),
    ]);
    return svg("g", {}, ...marks, svg("text", { transform, class: "axis-title middle" }, title));
}

/** @type {(box: Box, scale: Scale, ticks: number[], title: string) => SVGElement} */
export function bottomAxis(box, scale, ticks, title) {
    const marks = ticks.flatMap((tick) => [
        line(scale(tick), box.bottom, scale(tick), box.bottom + 5, "axis"),
        label(scale(tick), box.bottom + 17, tick.toLocaleString("en-US"), "tick middle"),
    ]);
    const titleMark = label((box.left + box.right) / 2, box.bottom + 39, title, "axis-title middle");
    return svg("g", {}, line(box.left, box.bottom, box.right, box.bottom, "axis"), ...marks, titleMark);
}

/** Outlines within a circle of radius 1. */
const SHAPES = {
    circle: "M-1 0A1 1 0 0 0 1 0A1 1 0 0 0-1 0Z",
    square: "M-.9-.9H.9V.9H-.9Z",
    diamond: "M0-1.3L1.3 0L0 1.3L-1.3 0Z",
    up: "M0-1.2L1.2 .9H-1.2Z",
    down: "M0 1.2L1.2-.9H-1.2Z",
    cross: "M-1-1L1 1M-1 1L1-1",
    dash: "M-1.6 0H1.6",
};

/** @typedef {keyof typeof SHAPES} Shape */

/** @type {(shape: Shape, x: number, y: number, radius: number, style: string) => SVGElement} */
export const marker = (shape, x, y, radius, style) =>
    svg("path", {
        d: SHAPES[shape],
        transform: `translate(${x} ${y}) scale(${radius})`,
        class: `marker ${style}`,
    });

/** @type {(shape: Shape, style: string, text: string) => HTMLElement} */
export const legendItem = (shape, style, text) =>
    html(
        "li",
        {},
        svg("svg", { viewBox: "-10 -10 20 20" }, marker(shape, 0, 0, shape === "square" ? 8 : 6, style)),
        text,
    );

/** @param {WarpState} state */
export const stateName = (state) => state.key.replaceAll("_", " ");

/** @param {WarpState} state */
export const stateChip = (state) => html("span", { class: `chip state-${state.key}` }, state.letter);

/** @param {WarpState} state */
export const stateLegendItem = (state) =>
    html("li", { title: state.meaning }, stateChip(state), stateName(state));
