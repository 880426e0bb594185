// Starts the lab's parts, and holds the keys that work everywhere.
import { byId, html } from "../../sim/report/page/dom.js";
import { startAddress } from "./address.js";
import { loadAssets } from "./assets.js";
import { startComparing } from "./compare.js";
import { startControls } from "./controls.js";
import { focusEditor, startEditor } from "./editor.js";
import { startFiles } from "./files.js";
import { tell } from "./notice.js";
import { startReader } from "./reader.js";
import { startResults, stopSweep } from "./results.js";
import { startSharing } from "./share.js";
import { startSplitter } from "./splitter.js";
import { state, update, watch } from "./state.js";
import { lessonRunner } from "./steps.js";

const LONGEST_LOADING_MS = 10_000;

/** @param {string} id */
const press = (id) => () => byId(id).click();

/**
 * With Alt and Shift, by the key's place.
 * @type {Record<string, () => void>}
 */
const KEYS = {
    KeyE: focusEditor,
    KeyC: () => byId("cap").focus(),
    KeyR: () => /** @type {HTMLElement} */ (byId("tabs").querySelector("[aria-selected=true]")).focus(),
    KeyL: press("lessons"),
    KeyP: press("pin"),
    KeyS: press("share"),
    KeyO: press("open"),
};

/** @param {KeyboardEvent} event */
function handleKey(event) {
    if (event.key === "Escape" && !document.querySelector("dialog[open]")) {
        stopSweep();
        lessonRunner.stop();
    }
    if (!event.altKey || !event.shiftKey || event.ctrlKey || !Object.hasOwn(KEYS, event.code)) return;
    event.preventDefault();
    KEYS[event.code]();
}

function startTheme() {
    watch(["theme"], () => {
        document.documentElement.dataset.theme = state.theme;
    });
    byId("theme").addEventListener("click", () => {
        const isDark = state.theme
            ? state.theme === "dark"
            : matchMedia("(prefers-color-scheme: dark)").matches;
        update({ theme: isDark ? "light" : "dark" }, "no-step");
    });
}

async function start() {
    await loadAssets();
    await startAddress();
    startTheme();
    startEditor();
    startFiles();
    startReader();
    startComparing();
    startSharing();
    startSplitter();
    addEventListener("keydown", handleKey);
    await Promise.all([startControls(), startResults()]);
}

/**
 * A frame that is still being written holds back the page's load event. Whatever prints or photographs a link
 * waits for that event, and so finds the sweep done.
 * @param {Promise<unknown>} work
 */
function keepLoadingUntil(work) {
    const frame = /** @type {HTMLIFrameElement} */ (
        document.body.appendChild(html("iframe", { hidden: "" }))
    );
    frame.contentDocument?.open();
    const finish = () => {
        frame.contentDocument?.close();
        frame.remove();
    };
    setTimeout(finish, LONGEST_LOADING_MS);
    work.finally(finish);
}

keepLoadingUntil(
    start().catch((error) =>
        tell("start", `The lab could not start (${error}). It needs a browser from 2024 or later.`),
    ),
);
