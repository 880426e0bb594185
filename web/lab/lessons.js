// Which lessons there are, and how each starts.
import { assets, bundledPaths, isBundled } from "./assets.js";
import { BLANK_SETUP } from "./state.js";

export const LESSON_INDEX = "workloads/lessons/README.md";
/** In place of a tab: the results are covered, so that they do not give a prediction away. */
export const COVERED = "covered";

export const lessonPaths = () => bundledPaths(/^workloads\/lessons\/\d[^/]*\.md$/);

/**
 * The lessons' typed traces are for the toy.
 * @param {string} file
 */
export const isForToy = (file) => /^workloads\/lessons\/[^/]*$/.test(file);

/**
 * The long kernels start with the builds that their lesson is about, since a whole sweep of one takes seconds.
 * @param {string} file
 */
export function firstCapsOf(file) {
    if (file.startsWith("workloads/lessons/compiled/")) return "default";
    return file === "workloads/lessons/generated.trace" ? "cap=16,cap=64" : "";
}

/**
 * A lesson starts with its first trace in the editor. Any other page changes nothing.
 * @type {(page: string) => Partial<State>}
 */
export function openingOf(page) {
    const text = lessonPaths().includes(page) ? assets.files[page] : "";
    const file = text.match(/workloads\/lessons\/\S+\.trace/g)?.find(isBundled);
    if (!file) return {};
    const gpu = isForToy(file) ? "toy" : BLANK_SETUP.gpu;
    return {
        ...BLANK_SETUP,
        file,
        gpu,
        caps: firstCapsOf(file),
        pin: null,
        tab: text.includes("**Predict.**") ? COVERED : "time",
    };
}
