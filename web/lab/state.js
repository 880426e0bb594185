// The lab's state. Everything on the page is drawn from it, and changes it through `update`.
import { assets, isBundled } from "./assets.js";

/** @type {Setup} */
export const BLANK_SETUP = {
    file: "",
    gpu: "h100",
    set: [],
    caps: "",
    flags: "",
    variant: "",
    view: "",
    cycle: "",
};

/** @type {State} */
export const BLANK_STATE = {
    ...BLANK_SETUP,
    files: {},
    pin: null,
    tab: "time",
    theme: "",
    page: "",
    student: "",
    notes: {},
};

export let state = BLANK_STATE;

/**
 * How the back button sees a change: as a step of its own, as no step, or, for any other word, as one step with the
 * changes of that name next to it. A change that comes from the address is not written to it.
 * @typedef {"step" | "no-step" | "from-address" | string} Occasion
 */

/** @type {((before: State, occasion: Occasion) => void)[]} */
const listeners = [];

/** @type {(changes: Partial<State>, occasion?: Occasion) => void} */
export function update(changes, occasion = "step") {
    const before = state;
    state = { ...state, ...changes };
    for (const listener of listeners) listener(before, occasion);
}

/** @type {(listener: (before: State, occasion: Occasion) => void) => void} */
export function onUpdate(listener) {
    listeners.push(listener);
}

/**
 * Calls `draw` now, and after each change to one of these fields.
 * @type {(fields: (keyof State)[], draw: (occasion: Occasion) => void) => void}
 */
export function watch(fields, draw) {
    onUpdate((before, occasion) => {
        if (fields.some((field) => before[field] !== state[field])) draw(occasion);
    });
    draw("from-address");
}

/** @type {(from: Setup) => Setup} */
export const setupOf = ({ file, gpu, set, caps, flags, variant, view, cycle }) => ({
    file,
    gpu,
    set,
    caps,
    flags,
    variant,
    view,
    cycle,
});

/** @type {(path: string, own?: Files) => string | undefined} */
export const textOf = (path, own = state.files) =>
    Object.hasOwn(own, path) ? own[path] : isBundled(path) ? assets.files[path] : undefined;

/**
 * The user's files with one of them changed. A bundled file that is as it came is not the user's.
 * @type {(path: string, text: string | undefined) => Files}
 */
export function filesWith(path, text) {
    const others = Object.entries(state.files).filter(([name]) => name !== path);
    const isOwn = text !== undefined && text !== textOf(path, {});
    return Object.fromEntries(isOwn ? [...others, [path, text]] : others);
}

/**
 * `k.trace`, or if that is taken `k-2.trace`, and so on.
 * @param {string} path
 */
export function unusedName(path) {
    let name = path;
    for (let n = 2; textOf(name) !== undefined; n++) name = path.replace(/(\.\w+)?$/, `-${n}$1`);
    return name;
}

/** @type {(key: string, text: string) => void} */
export function setNote(key, text) {
    const others = Object.entries(state.notes).filter(([name]) => name !== key);
    update({ notes: Object.fromEntries(text ? [...others, [key, text]] : others) }, "no-step");
}
