// Predicted against measured time, for every build of every kernel that has both.
import {
    bottomAxis,
    chartWidth,
    drawChart,
    leftAxis,
    legendItem,
    line,
    logScale,
    logTicks,
    marker,
} from "./chart.js";
import { byId, fill, svg } from "./dom.js";
import { timeText } from "./format.js";

const ACCURACY_HEIGHT = 470;

/** @type {(views: View[], shown: View, chosen: Variant, show: (index: number, name: string) => void) => void} */
export function drawAccuracy(views, shown, chosen, show) {
    const builds = views.flatMap((view, index) =>
        view.variants.flatMap((variant) =>
            variant.measured_us ? [{ view, index, variant, measured: variant.measured_us }] : [],
        ),
    );
    byId("accuracy").hidden = !builds.length;
    if (!builds.length) return;
    const holder = byId("accuracy-chart");
    const box = { left: 76, right: chartWidth(holder) - 24, top: 16, bottom: ACCURACY_HEIGHT - 50 };
    const times = builds.flatMap(({ variant, measured }) => [measured, variant.time_us]);
    const [low, high] = [Math.min(...times) / 1.6, Math.max(...times) * 1.6];
    const [x, y] = [logScale(low, high, box.left, box.right), logScale(low, high, box.bottom, box.top)];
    builds.sort((a, b) => Number(a.view === shown) - Number(b.view === shown));
    const points = builds.map(({ view, index, variant, measured }) => {
        const tip = `${view.label}, ${variant.name}: predicted ${timeText(variant.time_us)}, measured ${timeText(measured)}`;
        const point = svg(
            "g",
            { class: "point" },
            svg("title", {}, tip),
            marker(
                "circle",
                x(measured),
                y(variant.time_us),
                view === shown ? 6 : 4,
                view === shown ? "predicted" : "other",
            ),
            variant === chosen && marker("circle", x(measured), y(variant.time_us), 11, "ring"),
        );
        point.addEventListener("click", () => show(index, variant.name));
        return point;
    });
    drawChart(holder, ACCURACY_HEIGHT, "Predicted against measured time", [
        leftAxis(box, y, logTicks(low, high), "predicted, µs (log scale)"),
        bottomAxis(box, x, logTicks(low, high), "measured, µs (log scale)"),
        line(box.left, box.bottom, box.right, box.top, "guide"),
        ...points,
    ]);
    fill(byId("accuracy-legend"), [
        legendItem("circle", "predicted", shown.label),
        views.length > 1 && legendItem("circle", "other", "other kernels"),
        legendItem("dash", "guide", "exactly right"),
    ]);
}
