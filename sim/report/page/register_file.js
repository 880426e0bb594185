// The register file of one SM as a map: a row for each scheduler, a box for each warp.
import { bottomAxis, chartWidth, drawChart, label, legendItem, linearScale, rect } from "./chart.js";
import { byId, fill } from "./dom.js";
import { counted, countText, percentText } from "./format.js";

const WARP_SIZE = 32;
const BLOCK_COLOURS = 4;
const MAP_ROW_HEIGHT = 46;

/** @param {Variant} variant */
function registerSums(variant) {
    const held = variant.warps_per_sm * variant.occupancy.registers_per_warp;
    const used = variant.blocks_per_sm * variant.threads * variant.regs;
    return { used, rounding: held - used, free: variant.sm.registers - held };
}

/** @param {Variant} variant */
function registerWorking(variant) {
    const { registers_per_warp: perWarp, warps_per_block: warps } = variant.occupancy;
    const asked = variant.regs * WARP_SIZE;
    const rounding = perWarp > asked ? `, rounded up to ${countText(perWarp)}` : "";
    const resident = variant.resident_warps ?? variant.warps_per_sm;
    const smallGrid =
        resident < variant.warps_per_sm ? ` This grid brings it only ${counted(resident, "warp")}.` : "";
    return (
        `A warp takes ${variant.regs} × ${WARP_SIZE} = ${countText(asked)} registers${rounding}. ` +
        `A block of ${counted(warps, "warp")} takes ${countText(warps * perWarp)}, and the SM holds ` +
        `${counted(variant.blocks_per_sm, "block")} in its ${countText(variant.sm.registers)} (limit: ${variant.limiter}).${smallGrid}`
    );
}

/**
 * The warps of a scheduler lie side by side, each as wide as its role's registers.
 * @type {(variant: Variant, roles: WarpRole[], x: Scale) => Content[]}
 */
function roleBoxes(variant, roles, x) {
    const { schedulers } = variant.sm;
    const ends = Array(schedulers).fill(0);
    return Array.from({ length: variant.warps_per_sm }).flatMap((_, index) => {
        const warp = index % variant.occupancy.warps_per_block;
        const place = roles.findIndex((role) => role.warps.includes(warp));
        const { name, regs, used_regs: used } = roles[place];
        const left = x(ends[index % schedulers]);
        const [top, height] = [(index % schedulers) * MAP_ROW_HEIGHT + 2, MAP_ROW_HEIGHT - 8];
        const width = (/** @type {number} */ count) => x(count * WARP_SIZE) - x(0);
        const text = `warp ${warp}, ${name}: uses ${used} of ${regs}`;
        const filled = width(Math.min(used, regs));
        ends[index % schedulers] += regs * WARP_SIZE;
        return [
            rect(left, top, width(regs), height, "waste", "held, but not used"),
            rect(left, top, filled, height, `warp block-${place % BLOCK_COLOURS}`, text),
            rect(left, top, width(regs), height, "seam"),
            filled > 26 &&
                label(
                    left + filled / 2,
                    top + height / 2,
                    filled > 260 ? text : `w${warp}`,
                    "on-block middle",
                ),
        ];
    });
}

/** @param {WarpRole[]} roles */
const roleLegend = (roles) => [
    ...roles.map((role, place) =>
        legendItem(
            "square",
            `block-${place % BLOCK_COLOURS}`,
            `${role.name}: ${counted(role.warps.length, "warp")} of ${role.regs} registers`,
        ),
    ),
    legendItem("square", "waste", "held, but not used"),
    legendItem("square", "free", "free"),
];

/**
 * Warps are dealt to the schedulers in turn, as the engine deals them.
 * @type {(variant: Variant, index: number, x: Scale) => Content[]}
 */
function warpBox(variant, index, x) {
    const { registers_per_warp: perWarp, warps_per_block: warps } = variant.occupancy;
    const [block, warp] = [Math.floor(index / warps), index % warps];
    const first = Math.floor(index / variant.sm.schedulers) * perWarp;
    const top = (index % variant.sm.schedulers) * MAP_ROW_HEIGHT + 2;
    const height = MAP_ROW_HEIGHT - 8;
    const [left, used, whole] = [x(first), x(first + variant.regs * WARP_SIZE) - x(first), x(perWarp) - x(0)];
    const lanes = Math.min(variant.threads - warp * WARP_SIZE, WARP_SIZE);
    const tip = `block ${block}, warp ${warp}: registers ${countText(first)} to ${countText(first + perWarp - 1)}`;
    const name = used > 125 ? `block ${block}, warp ${warp}` : used > 52 ? `b${block} w${warp}` : `b${block}`;
    return [
        rect(left, top, whole, height, "waste", "lost to rounding"),
        rect(left, top, used, (height * lanes) / WARP_SIZE, `warp block-${block % BLOCK_COLOURS}`, tip),
        rect(left, top, whole, height, "seam"),
        used > 26 && label(left + used / 2, top + height / 2, name, "on-block middle"),
    ];
}

/** @param {Variant} variant */
export function drawRegisterFile(variant) {
    const holder = byId("registers-map");
    if (variant.regs === undefined) {
        byId("registers-note").textContent = "This variant was not built.";
        for (const part of [holder, byId("registers-legend")]) fill(part, []);
        return;
    }
    const { schedulers, registers } = variant.sm;
    const box = { left: 104, right: chartWidth(holder) - 28, top: 0, bottom: schedulers * MAP_ROW_HEIGHT };
    const each = registers / schedulers;
    const x = linearScale(0, each, box.left, box.right);
    const rows = Array.from({ length: schedulers }, (_, row) => [
        label(0, (row + 0.45) * MAP_ROW_HEIGHT, `scheduler ${row}`, "tick"),
        rect(box.left, row * MAP_ROW_HEIGHT + 2, box.right - box.left, MAP_ROW_HEIGHT - 8, "free"),
    ]);
    // Roles that outgrow the pool never get their registers, so the map shows the launch.
    const roles = variant.status === "cannot-launch" ? undefined : variant.pool?.roles;
    const warps = roles
        ? roleBoxes(variant, roles, x)
        : Array.from({ length: variant.warps_per_sm }, (_, index) => warpBox(variant, index, x)).flat();
    const ticks = Array.from({ length: 9 }, (_, i) => Math.round((i * each) / 8));
    drawChart(holder, box.bottom + 52, "Which warp holds which registers", [
        ...rows.flat(),
        ...warps,
        bottomAxis(box, x, ticks, "32-bit registers of a scheduler"),
    ]);

    if (roles) {
        byId("registers-note").textContent = variant.pool_text ?? "";
        fill(byId("registers-legend"), roleLegend(roles));
        return;
    }
    const sums = registerSums(variant);
    const amount = (/** @type {number} */ count) => `${countText(count)} (${percentText(count / registers)})`;
    byId("registers-note").textContent = registerWorking(variant);
    fill(byId("registers-legend"), [
        legendItem("square", "block-0", `in use, coloured by block: ${amount(sums.used)}`),
        legendItem("square", "waste", `lost to rounding: ${amount(sums.rounding)}`),
        legendItem("square", "free", `free: ${amount(sums.free)}`),
    ]);
}
