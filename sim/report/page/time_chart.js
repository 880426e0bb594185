// Time against register cap, over the occupancy staircase.
import {
    bottomAxis,
    chartWidth,
    drawChart,
    label,
    leftAxis,
    legendItem,
    line,
    linearScale,
} from "./chart.js";
import { linearTicks, logScale, logTicks, marker } from "./chart.js";
import { byId, fill, inputById, svg } from "./dom.js";
import { predictedText } from "./format.js";

const TIME_CHART_HEIGHT = 470;
/** A wider ratio of times than this gets a logarithmic axis. */
const WIDEST_LINEAR_RATIO = 4;
/** "Only the fastest" keeps the builds within this ratio of the best. */
const NEAR_RATIO = 1.6;

/** @typedef {{x: Scale, y: Scale, box: import("./chart.js").Box}} Panel */

/** @param {Variant} variant */
const isDefault = (variant) => variant.name.endsWith("default");

/** @param {Variant} variant */
const isSplit = (variant) => variant.name.includes("split=");

/** @param {Variant} variant */
const shapeOf = (variant) =>
    variant.name.endsWith("+smem") ? "diamond" : /blocks=/.test(variant.name) ? "square" : "circle";

/** @type {(variants: Variant[], box: import("./chart.js").Box) => {y: Scale, axis: SVGElement}} */
function timeAxis(variants, box) {
    const times = variants.flatMap((v) => [v.time_low_us, v.time_high_us, v.measured_us ?? v.time_us]);
    const [least, most] = [Math.min(...times), Math.max(...times)];
    const inCycles = variants.every((variant) => variant.in_cycles);
    const title = inCycles ? "time, cycles" : "time, µs";
    if (most > WIDEST_LINEAR_RATIO * least && least > 0) {
        const [low, high] = [least / 1.6, most * 1.3];
        const y = logScale(low, high, box.bottom, box.top);
        return { y, axis: leftAxis(box, y, logTicks(low, high), `${title} (log scale)`) };
    }
    const y = linearScale(0, most * 1.15, box.bottom, box.top);
    return { y, axis: leftAxis(box, y, linearTicks(0, most * 1.15, 6, inCycles ? 1 : 0.001), title) };
}

/**
 * The line and its band join the plain caps or the splits; the other kinds of build are only points.
 * @type {(variants: Variant[], panel: Panel) => SVGElement[]}
 */
function curveOf(variants, { x, y }) {
    const kind = variants.some(isSplit) ? /^split=/ : /^cap=\d+$/;
    const caps = variants.filter((variant) => kind.test(variant.name)).sort((a, b) => a.cap - b.cap);
    const through = (/** @type {"time_us" | "time_low_us" | "time_high_us"} */ field) =>
        caps.map((variant) => `${x(variant.cap)},${y(variant[field])}`);
    const band = [...through("time_low_us"), ...through("time_high_us").reverse()];
    return [
        svg("polygon", { points: band.join(" "), class: "band" }),
        svg("polyline", { points: through("time_us").join(" "), class: "curve" }),
    ];
}

/** @type {(variant: Variant, panel: Panel, choose: (variant: Variant) => void) => SVGElement} */
function pointOf(variant, { x, y }, choose) {
    const across = x(variant.cap);
    const point = svg(
        "g",
        { class: "point" },
        svg("title", {}, `${variant.name}: ${predictedText(variant)}`),
        line(across, y(variant.time_low_us), across, y(variant.time_high_us), "whisker"),
        marker(
            shapeOf(variant),
            across,
            y(variant.time_us),
            5.5,
            isDefault(variant) ? "hollow" : "predicted",
        ),
        variant.measured_us ? marker("cross", across, y(variant.measured_us), 5.5, "measured") : null,
    );
    point.addEventListener("click", () => choose(variant));
    return point;
}

/** @type {(variant: Variant, panel: Panel, above: boolean) => SVGElement} */
function calloutOf(variant, { x, y, box }, above) {
    const share = (x(variant.cap) - box.left) / (box.right - box.left);
    const anchor = share < 0.15 ? "" : share > 0.85 ? "end" : "middle";
    const height = above ? y(variant.time_high_us) - 20 : y(variant.time_low_us) + 22;
    return label(x(variant.cap), height, `${variant.name}: ${predictedText(variant)}`, `callout ${anchor}`);
}

/** @type {(view: View, low: number, high: number, panel: Panel) => SVGElement} */
function staircaseOf(view, low, high, { x, y, box }) {
    const split = view.variants.find((variant) => isSplit(variant) && variant.status === "ok");
    let path = `M${box.left} ${box.bottom}`;
    for (let registers = low; registers <= high; registers++) {
        // A split moves registers inside a block, so the SM keeps its warps.
        const warps = split?.warps_per_sm ?? view.staircase[Math.min(registers, view.staircase.length) - 1];
        path += `V${y(warps)}H${Math.min(x(registers + 0.5), box.right)}`;
    }
    return svg("path", { d: `${path}V${box.bottom}`, class: "staircase" });
}

/**
 * The counts at which a step ends, then the caps, as far as their labels fit.
 * @type {(view: View, low: number, high: number, x: Scale) => number[]}
 */
function capTicks(view, low, high, x) {
    const stepEnds = view.staircase.flatMap((warps, i) => (warps === view.staircase[i + 1] ? [] : [i + 1]));
    /** @type {number[]} */
    const ticks = [];
    for (const tick of [...stepEnds, ...view.variants.map((variant) => variant.cap)])
        if (tick >= low && tick <= high && ticks.every((other) => Math.abs(x(tick) - x(other)) > 30))
            ticks.push(tick);
    return ticks;
}

/**
 * A build stands on the staircase at the registers that it uses, which can be fewer than its cap.
 * @type {(variant: Variant, stairs: Panel) => SVGElement[]}
 */
const footingOf = (variant, { x, y }) => [
    line(x(variant.regs), y(variant.warps_per_sm), x(variant.cap), y(variant.warps_per_sm), "guide"),
    marker("circle", x(variant.regs), y(variant.warps_per_sm), 5, "chosen-mark"),
];

/** @type {(variants: Variant[], panel: Panel) => SVGElement} */
const backdropOf = (variants, panel) =>
    svg(
        "g",
        { class: "backdrop" },
        ...curveOf(variants, panel),
        ...variants.map(({ cap, time_us }) => marker("up", panel.x(cap), panel.y(time_us), 4.5, "pinned")),
    );

/** @type {(variants: Variant[], hasBackdrop: boolean) => void} */
function drawTimeLegend(variants, hasBackdrop) {
    const any = (/** @type {RegExp} */ pattern) => variants.some((variant) => pattern.test(variant.name));
    fill(byId("time-legend"), [
        any(/default/) && legendItem("circle", "hollow", "default"),
        any(/cap=\d+$/) && legendItem("circle", "predicted", "cap"),
        any(/split=/) && legendItem("circle", "predicted", "split"),
        any(/blocks=\d+$/) && legendItem("square", "predicted", "launch bounds"),
        any(/\+smem/) && legendItem("diamond", "predicted", "spills to shared"),
        variants.some((variant) => variant.time_high_us > variant.time_us) &&
            legendItem("square", "band", "likely range"),
        variants.some((variant) => variant.measured_us) && legendItem("cross", "measured", "measured"),
        hasBackdrop && legendItem("up", "pinned", "pinned"),
    ]);
}

/** @type {(view: View, chosen: Variant, choose: (variant: Variant) => void, backdrop: View | null) => void} */
export function drawTimeChart(view, chosen, choose, backdrop) {
    const holder = byId("time-chart");
    const timed = view.variants.filter((variant) => variant.status === "ok");
    const limit = inputById("near").checked
        ? NEAR_RATIO * Math.min(...timed.map((variant) => variant.time_us))
        : Infinity;
    const variants = timed.filter((variant) => variant.time_us <= limit || variant === chosen);
    const behind = (backdrop?.variants ?? []).filter(
        (variant) =>
            variant.status === "ok" && variant.time_us <= limit && variant.in_cycles === chosen.in_cycles,
    );
    const drawn = [...variants, ...behind];
    drawTimeLegend(variants, behind.length > 0);
    if (!variants.length) {
        fill(holder, ["No build has a time."]);
        return;
    }
    const sides = { left: 76, right: chartWidth(holder) - 14 };
    const [upper, lower] = [
        { ...sides, top: 16, bottom: 300 },
        { ...sides, top: 322, bottom: TIME_CHART_HEIGHT - 50 },
    ];
    const low = Math.max(Math.floor(Math.min(...drawn.map((variant) => variant.regs)) * 0.88), 1);
    const high = Math.ceil(Math.max(...drawn.map((variant) => variant.cap)) * 1.12);
    const x = logScale(low, high, sides.left, sides.right);
    const { y, axis } = timeAxis(drawn, upper);
    const times = { x, y, box: upper };
    const mostWarps = Math.max(
        view.staircase[low - 1] ?? 0,
        ...variants.map((variant) => variant.warps_per_sm),
    );
    const stairs = { x, y: linearScale(0, mostWarps, lower.bottom, lower.top), box: lower };
    const across = variants.some(isSplit) ? "registers of a consumer" : "register cap";
    const defaultLast = [...variants].sort((a, b) => Number(isDefault(a)) - Number(isDefault(b)));
    const compared = variants.find((variant) => variant !== chosen && /default|^A: /.test(variant.name));

    drawChart(holder, TIME_CHART_HEIGHT, "Predicted time and resident warps against the register cap", [
        axis,
        leftAxis(lower, stairs.y, [0, Math.round(mostWarps / 2), mostWarps], "warps per SM"),
        staircaseOf(view, low, high, stairs),
        bottomAxis(lower, x, capTicks(view, low, high, x), `${across} (log scale)`),
        behind.length > 0 && backdropOf(behind, times),
        ...curveOf(variants, times),
        ...(variants.includes(chosen)
            ? [line(x(chosen.cap), upper.top, x(chosen.cap), lower.bottom, "guide")]
            : []),
        ...defaultLast.map((variant) => pointOf(variant, times, choose)),
        compared ? calloutOf(compared, times, true) : null,
        ...(variants.includes(chosen)
            ? [
                  marker("circle", x(chosen.cap), y(chosen.time_us), 11, "ring"),
                  calloutOf(chosen, times, false),
                  ...footingOf(chosen, stairs),
              ]
            : []),
    ]);
}
