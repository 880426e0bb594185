// A state as the fields of a link, and back. A link comes from anyone, so its types are checked.
import { LESSON_INDEX, openingOf } from "./lessons.js";
import { pack, unpack } from "./packing.js";
import { BLANK_SETUP, BLANK_STATE } from "./state.js";

/** Browsers refuse or cut addresses of a megabyte or two. */
export const LONGEST_LINK = 500_000;
const MOST_LINK_BYTES = 32 << 20;
const LINK_VERSION = 1;
const PLAIN_FIELDS = /** @type {const} */ ([
    "page",
    "file",
    "gpu",
    "caps",
    "flags",
    "variant",
    "view",
    "cycle",
    "tab",
    "theme",
    "student",
]);

/** @type {Partial<State>} */
const WELCOME = { file: "workloads/lessons/one_short.trace", gpu: "toy", page: LESSON_INDEX };

/** @type {(state: State) => string} */
const jsonOf = ({ files, pin, notes }) => JSON.stringify({ version: LINK_VERSION, files, pin, notes });

/** @type {(state: State) => number} */
const bytesOf = (state) => new TextEncoder().encode(jsonOf(state)).length;

/** @type {(state: State) => Promise<string>} */
async function packTexts(state) {
    const { files, pin, notes } = state;
    const isEmpty = !pin && !Object.keys(files).length && !Object.keys(notes).length;
    return isEmpty ? "" : pack(jsonOf(state));
}

/**
 * The fragment, the state's texts in full, and what the fragment had to leave out of them, largest first.
 * @type {(state: State) => Promise<{fragment: string, texts: string, leftOut: string[]}>}
 */
export async function linkOf(state) {
    const texts = await packTexts(state);
    const parts = [
        ...Object.entries(state.files).map(([path, text]) => ({ path, size: text.length })),
        { path: null, size: JSON.stringify(state.pin).length },
    ].sort((a, b) => b.size - a.size);
    const leftOut = [];
    let [rest, carried] = [state, texts];
    for (const { path } of parts) {
        if (carried.length <= LONGEST_LINK && bytesOf(rest) <= MOST_LINK_BYTES) break;
        leftOut.push(path ?? "the pinned result");
        const files = Object.fromEntries(Object.entries(rest.files).filter(([name]) => name !== path));
        rest = { ...rest, files, pin: path === null ? null : rest.pin };
        carried = await packTexts(rest);
    }
    const fields = new URLSearchParams();
    for (const field of PLAIN_FIELDS)
        if (state[field] !== BLANK_STATE[field]) fields.set(field, state[field]);
    for (const assignment of state.set) fields.append("set", assignment);
    if (carried) fields.set("texts", carried);
    return { fragment: String(fields).replaceAll(/%2[CF]/g, decodeURIComponent), texts, leftOut };
}

/** @type {(value: unknown) => Files} */
const onlyTexts = (value) =>
    Object.fromEntries(Object.entries(value ?? {}).filter(([, text]) => typeof text === "string"));

/** @type {(pin: Pin | null) => Pin | null} */
function checkedPin(pin) {
    if (!pin) return null;
    const set = Object.values(onlyTexts(pin.setup.set));
    return { setup: { ...BLANK_SETUP, ...onlyTexts(pin.setup), set }, files: onlyTexts(pin.files) };
}

/** @type {(texts: string, mostBytes: number) => Promise<{found: Partial<State>, problem: string}>} */
async function readTexts(texts, mostBytes) {
    try {
        const { version, files, pin, notes } = JSON.parse(await (await unpack(texts, mostBytes)).text());
        if (version > LINK_VERSION)
            return { found: {}, problem: "This link is from a newer version of the lab." };
        return {
            found: { files: onlyTexts(files), pin: checkedPin(pin), notes: onlyTexts(notes) },
            problem: "",
        };
    } catch (error) {
        const problem =
            error instanceof RangeError
                ? `This link holds more than ${mostBytes >> 20} MiB of files, the most that the lab opens.`
                : "The files and answers in this link cannot be read. It was probably cut short on its way.";
        return { found: {}, problem };
    }
}

/**
 * The query and the fragment take the same fields. `texts`, if given, replaces theirs.
 * @type {(address: URL, texts?: string) => Promise<{state: State, problem: string}>}
 */
export async function stateOf(address, texts) {
    const fields = new URLSearchParams(`${address.hash.slice(1)}&${address.search.slice(1)}`);
    const packed = texts ?? fields.get("texts");
    const mostBytes = texts === undefined ? MOST_LINK_BYTES : Infinity;
    const { found, problem } = packed ? await readTexts(packed, mostBytes) : { found: {}, problem: "" };
    const trace = fields.get("trace");
    const hasFile = trace !== null || fields.has("file");
    const opening = { ...WELCOME, ...openingOf(fields.get("page") ?? "") };
    const state = { ...BLANK_STATE, ...(hasFile ? {} : opening), ...found, set: fields.getAll("set") };
    for (const field of PLAIN_FIELDS) state[field] = fields.get(field) ?? state[field];
    state.gpu = state.gpu.replace(/^\w+$/, (name) => name.toLowerCase()) || BLANK_STATE.gpu;
    state.file ||= "kernel.trace";
    if (trace !== null) state.files = { ...state.files, [state.file]: trace };
    return { state, problem };
}
