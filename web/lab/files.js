// Chooses the file in the editor, and takes files from the user and gives them back.
import { byId, fill, inputById } from "../../sim/report/page/dom.js";
import { baseName, bundledPaths, isBundled } from "./assets.js";
import { firstCapsOf, isForToy } from "./lessons.js";
import { tell } from "./notice.js";
import { BLANK_SETUP, filesWith, state, textOf, update, watch } from "./state.js";
import { download, optionGroup } from "./widgets.js";

const MOST_FILE_BYTES = 32 << 20;
export const FIRST_EXAMPLE = "workloads/lessons/first_steps.trace";

/**
 * The toy is too small for the bundled traces that are not for it.
 * @type {(file: string) => Setup}
 */
export function setupFor(file) {
    const gpu = isForToy(file) ? "toy" : state.gpu === "toy" && isBundled(file) ? BLANK_SETUP.gpu : state.gpu;
    return { ...BLANK_SETUP, file, gpu, caps: firstCapsOf(file), set: gpu === state.gpu ? state.set : [] };
}

/**
 * As the command reads text: UTF-8, or UTF-16 with or without a byte order mark. Null for anything else.
 * @param {Uint8Array} bytes
 */
function decode(bytes) {
    const [first, second] = bytes;
    const isLittle = (first === 0xff && second === 0xfe) || (first !== 0 && second === 0);
    const isBig = (first === 0xfe && second === 0xff) || (first === 0 && second !== 0);
    const text = new TextDecoder(isLittle ? "utf-16le" : isBig ? "utf-16be" : "utf-8").decode(bytes);
    const firstNul = text.indexOf("\0");
    if (firstNul < 0) return text;
    return /[^\0\s]/.test(text.slice(firstNul)) ? null : text.slice(0, firstNul);
}

/** @type {(name: string, text: string) => Partial<State>} */
function changesFor(name, text) {
    if (name.endsWith(".ini")) return { gpu: name, set: [], variant: "" };
    if (name.endsWith(".exercises")) return { page: name };
    if (name === state.file) return {}; // a newer version, or the file that a link left out
    // Real code seldom fits on the toy. Only an exported trace has a `code` block.
    const isTyped = /regsim\s+trace/i.test(text) && !/^\s*code\s*\{/im.test(text);
    const gpu = state.gpu === "toy" && !isTyped ? { gpu: BLANK_SETUP.gpu, set: [] } : {};
    return { ...setupFor(name), ...gpu };
}

/**
 * Gives the reason why the file was not opened, if any.
 * @param {File} file
 */
async function open(file) {
    if (file.size > MOST_FILE_BYTES)
        return `${file.name} is larger than ${MOST_FILE_BYTES >> 20} MiB, the most that the lab opens.`;
    const bytes = await file.arrayBuffer().catch(() => null);
    if (!bytes) return `${file.name} cannot be read. If it is a folder, drop a file from it.`;
    const text = decode(new Uint8Array(bytes));
    if (text === null)
        return `${file.name} is not UTF-8 or UTF-16 text. Unpack a compressed file, and give a cubin to nvdisasm first.`;
    update({ ...changesFor(file.name, text), files: filesWith(file.name, text) });
    return "";
}

/** @param {Iterable<File>} files */
async function openAll(files) {
    tell("files", "");
    const problems = [];
    for (const file of [...files]) problems.push(await open(file));
    tell("files", problems.filter(Boolean).join(" "));
}

function drawChoices() {
    const isOwn = (/** @type {string} */ path) => Object.hasOwn(state.files, path);
    const group = (/** @type {string} */ label, /** @type {string[]} */ paths) =>
        optionGroup(
            label,
            paths.map((path) => [path, baseName(path) + (isOwn(path) && isBundled(path) ? " (edited)" : "")]),
        );
    const own = Object.keys(state.files).filter((path) => !/\.(ini|exercises)$/.test(path));
    const unlisted = [...new Set([...own, state.file])].filter(
        (path) => !isBundled(path) || !path.endsWith(".trace"),
    );
    fill(byId("file"), [
        group("Your files", unlisted),
        group("From the lessons", bundledPaths(/^workloads\/lessons\/[^/]*\.trace$/)),
        group("Compiled kernels", bundledPaths(/^workloads\/lessons\/.*\/.*\.trace$/)),
        group("Examples", bundledPaths(/^workloads\/traces\/.*\.trace$/)),
    ]);
    inputById("file").value = state.file;
    byId("revert").textContent = isBundled(state.file) ? "Revert" : "Remove";
    byId("revert").toggleAttribute("disabled", !isOwn(state.file));
}

function acceptDrops() {
    const hasFiles = (/** @type {DragEvent} */ event) => event.dataTransfer?.types.includes("Files");
    addEventListener("dragover", (event) => {
        if (!hasFiles(event)) return;
        event.preventDefault();
        byId("drop-hint").hidden = false;
    });
    addEventListener("dragleave", (event) => {
        if (!event.relatedTarget) byId("drop-hint").hidden = true;
    });
    addEventListener("drop", (event) => {
        if (!hasFiles(event)) return;
        event.preventDefault();
        byId("drop-hint").hidden = true;
        openAll(event.dataTransfer?.files ?? []);
    });
}

export function startFiles() {
    watch(["file", "files"], drawChoices);
    byId("file").addEventListener("change", () => update(setupFor(inputById("file").value)));
    byId("open").addEventListener("click", () => byId("chooser").click());
    byId("chooser").addEventListener("change", async () => {
        await openAll(inputById("chooser").files ?? []);
        inputById("chooser").value = "";
    });
    byId("save").addEventListener("click", () => download(baseName(state.file), textOf(state.file) ?? ""));
    byId("revert").addEventListener("click", () =>
        update({
            ...(isBundled(state.file) ? {} : setupFor(FIRST_EXAMPLE)),
            files: filesWith(state.file, undefined),
        }),
    );
    acceptDrops();
}
