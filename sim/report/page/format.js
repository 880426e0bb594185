// Numbers as the terminal shows them.

/** @type {(value: number, unit: string) => string} */
const threeDigits = (value, unit) => `${value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0)} ${unit}`;

/** @param {number} microseconds */
export function timeText(microseconds) {
    if (microseconds < 999.5) return threeDigits(microseconds, "µs");
    return microseconds < 999.5e3
        ? threeDigits(microseconds / 1e3, "ms")
        : threeDigits(microseconds / 1e6, "s");
}

/** @param {number} count */
export const fullText = (count) => Math.round(count).toLocaleString("en-US");

/** @param {number} count */
export function countText(count) {
    if (count >= 999.5e6) return threeDigits(count / 1e9, "G");
    return count >= 1e6 ? threeDigits(count / 1e6, "M") : fullText(count);
}

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {Variant} variant */
export const predictedText = (variant) =>
    variant.in_cycles
        ? counted(variant.time_us, "cycle")
        : `${variant.screened ? "~" : ""}${timeText(variant.time_us)}`;

/** @param {number} share */
export const percentText = (share) => `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;

/** @type {(text: string, length: number) => string} */
export const shortened = (text, length) =>
    text.length > length ? `${text.slice(0, Math.max(length - 1, 0))}…` : text;
