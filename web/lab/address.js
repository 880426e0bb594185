// Keeps the address and the browser's history in step with the state.
import { linkOf, stateOf } from "./link.js";
import { tell } from "./notice.js";
import { onUpdate, state, update } from "./state.js";

/** Browsers limit how often a page may change its address. */
const MS_BETWEEN_WRITES = 350;
const DRAFT = "regsim-draft";

/** @type {{state: State, isNewEntry: boolean}[]} */
let unwritten = [];
let writing = Promise.resolve();
let timer = 0;
let lastOccasion = "";
let hasChanged = false;
/** Marks the entries of the history that come from one link, and so share their answers. */
let visit = Math.random();

async function writeAll() {
    while (unwritten.length) {
        const entry = unwritten[0];
        const written = entry.state;
        const { fragment, texts, leftOut } = await linkOf(written);
        if (entry !== unwritten[0]) continue;
        const method = entry.isNewEntry ? "pushState" : "replaceState";
        // An entry of the history holds more than a link does.
        history[method]({ visit, texts }, "", `${location.pathname}#${fragment}`);
        entry.isNewEntry = false;
        if (entry.state === written) unwritten.shift();
        tell(
            "link",
            leftOut.length ? `Too large for a link, but kept in this tab: ${leftOut.join(", ")}.` : "",
        );
    }
    document.body.removeAttribute("data-unsaved");
}

function flush() {
    clearTimeout(timer);
    timer = 0;
    writing = writing.then(writeAll).catch((error) => tell("link", `The address is out of date: ${error}`));
    return writing;
}

/** @param {string} occasion */
function record(occasion) {
    const isNewEntry = occasion === "step" || (occasion !== "no-step" && occasion !== lastOccasion);
    if (occasion !== "no-step") lastOccasion = occasion;
    hasChanged = true;
    const last = unwritten.at(-1);
    if (last && !isNewEntry) last.state = state;
    else unwritten.push({ state, isNewEntry });
    document.body.setAttribute("data-unsaved", "");
    if (isNewEntry) flush();
    else timer ||= setTimeout(flush, MS_BETWEEN_WRITES);
}

async function follow() {
    unwritten = [];
    lastOccasion = "";
    hasChanged = false;
    const entry = history.state;
    const { state: found, problem } = await stateOf(new URL(location.href), entry?.texts);
    // Going back undoes a change to the kernel, but not an answer.
    const isSameVisit = entry?.visit === visit;
    const answers = isSameVisit ? { notes: state.notes, student: state.student } : {};
    visit = entry?.visit ?? Math.random();
    update({ ...found, ...answers }, "from-address");
    tell("damage", problem);
    document.body.removeAttribute("data-unsaved");
    if (!entry) history.replaceState({ visit }, "");
    else if (isSameVisit && !problem) record("no-step");
}

/** A reload loads the address as it was when the reload began, without what was typed just before. */
function keepDraft() {
    try {
        if (hasChanged) sessionStorage.setItem(DRAFT, JSON.stringify({ address: location.href, state }));
    } catch {
        // Large files do not fit, and come back from the history.
    }
}

function takeDraft() {
    try {
        const draft = JSON.parse(sessionStorage.getItem(DRAFT) ?? "null");
        sessionStorage.removeItem(DRAFT);
        const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (
            performance.getEntriesByType("navigation")
        );
        if (draft && (arrival.type === "reload" || draft.address === location.href))
            update(draft.state, "no-step");
    } catch {
        // A browser that blocks storage has kept no draft.
    }
}

export async function startAddress() {
    await follow();
    onUpdate((_, occasion) => occasion !== "from-address" && record(occasion));
    takeDraft();
    addEventListener("popstate", follow);
    addEventListener("pagehide", keepDraft);
}

/**
 * The link to a state, and what it leaves out.
 * @param {State} shared
 */
export async function linkTo(shared) {
    await flush();
    const { fragment, leftOut } = await linkOf(shared);
    return { link: new URL(`${location.pathname}#${fragment}`, location.href).href, leftOut };
}
