// Makes a lesson's steps work: a box for the prediction, commands that run, and an explanation that waits for them.
import { fill, html } from "../../sim/report/page/dom.js";
import { jobOf, setupsOf, wordsOf } from "./commands.js";
import { pinOf } from "./compare.js";
import { exerciseForm } from "./exercises.js";
import { Runner } from "./runner.js";
import { filesWith, setNote, state, textOf, update } from "./state.js";
import { button, textField } from "./widgets.js";

const SIMULATING = ["run", "sweep", "diff"];
const OUTPUT_MARGIN = 24;

/** Every command of a lesson stops the one before. */
export const lessonRunner = new Runner();
/** @type {Pin | null} */
let lessonsPin = null;

/**
 * Whether the lab can run it. It has no shell, and only the files that are bundled or that a command has written.
 * @param {string[]} words
 */
function isRunnable([program, command, ...rest]) {
    if (program !== "regsim" || rest.some((word) => ["|", "&&", "-o", "--html"].includes(word))) return false;
    if (!SIMULATING.includes(command)) return command === "occupancy" || command === "gpus";
    const inputs = setupsOf([command, ...rest]).map(({ file }) => file);
    return inputs.every((file) => file.endsWith(".trace") && textOf(file) !== undefined);
}

/**
 * A diff's first input is the pinned result, until the next command.
 * @param {string[]} words
 */
function showPictures(words) {
    const [first, second] = setupsOf(words);
    const usersPin = state.pin === lessonsPin ? null : state.pin;
    lessonsPin = second ? pinOf(first, first.variant) : null;
    update({
        ...(second ?? first),
        pin: lessonsPin ?? usersPin,
        tab: words[0] === "sweep" ? "time" : "timeline",
    });
}

/**
 * The lines that the lesson quotes stand out, and are scrolled to.
 * @type {(output: HTMLElement, text: string, excerpt: string) => void}
 */
function showOutput(output, text, excerpt) {
    const quoted = excerpt.split("\n").filter((line) => line.trim());
    const lines = text.trimEnd().split("\n");
    fill(
        output,
        lines.flatMap((line) => [quoted.includes(line) ? html("mark", {}, line) : line, "\n"]),
    ).hidden = false;
    output.scrollTop = (output.querySelector("mark")?.offsetTop ?? 0) - OUTPUT_MARGIN;
    output.scrollIntoView({ block: "nearest" });
}

/**
 * A line breaks between words only, and not after a flag's dashes.
 * @param {string} line
 */
const unbrokenWords = (line) => line.split(" ").flatMap((word) => [html("span", {}, word), " "]);

/** @type {(line: string, excerpt: string, onRun: () => void) => HTMLElement} */
function commandBox(line, excerpt, onRun) {
    const [, ...all] = wordsOf(line);
    const [words, target] = all.at(-2) === ">" ? [all.slice(0, -2), all.at(-1)] : [all];
    const output = html("pre", { class: "output", tabindex: 0, hidden: "", "aria-live": "polite" });
    const start = button("Run", run, { class: "primary" });
    const box = html(
        "div",
        { class: "command" },
        html("div", { class: "row" }, html("code", {}, ...unbrokenWords(line)), start),
        output,
    );

    async function run() {
        if (box.dataset.status === "running") return lessonRunner.stop();
        [box.dataset.status, start.textContent] = ["running", "Stop"];
        const job = jobOf(words, state.files);
        const outcome = await lessonRunner.run(job);
        if (!box.isConnected) return;
        const edited = Object.keys(job.files).filter((path) => Object.hasOwn(state.files, path));
        const remark = edited.length ? `With your version of ${edited.join(" and ")}:\n` : "";
        const printed = target && outcome?.status === 0 ? `Wrote ${target}.` : outcome?.output;
        showOutput(output, outcome ? remark + outcome.errors + printed : "Stopped.", excerpt);
        [box.dataset.status, start.textContent] = [outcome?.status === 0 ? "done" : "failed", "Run again"];
        if (outcome?.status !== 0) return;
        if (target) update({ files: filesWith(target, outcome.output) });
        if (SIMULATING.includes(words[0])) showPictures(words);
        onRun();
    }
    return box;
}

/** @type {(block: Element, onRun: () => void) => HTMLElement[]} */
const commandsOf = (block, onRun) =>
    (block.textContent ?? "").split(/^(?=\$ )/m).map((part) => {
        const line = part.match(/^\$ ((?:\\\n|.)*)/)?.[1] ?? "";
        const words = wordsOf(line);
        if (words[1] === "exercises" && textOf(words[2]) !== undefined) return exerciseForm(words[2]);
        if (isRunnable(words)) return commandBox(line, part, onRun);
        const remark = html(
            "p",
            { class: "remark" },
            "This needs the regsim command, so it does not run here.",
        );
        return html("div", { class: "elsewhere" }, html("pre", { tabindex: 0 }, part.trimEnd()), remark);
    });

/** @type {(element: Element, word: string) => boolean} */
const startsWith = (element, word) => element.textContent?.trimStart().startsWith(word) ?? false;

/** @type {(elements: Element[], key: string) => void} */
function makeStep(elements, key) {
    const from = elements.findIndex((element) => element.matches("p") && startsWith(element, "Explain."));
    const explanation = html("details", { class: "explanation" }, html("summary", {}, "Explanation"));
    if (from >= 0) {
        elements[from].before(explanation);
        elements[from].querySelector("strong")?.remove();
        explanation.append(...elements.slice(from));
        explanation.toggleAttribute("open", Object.hasOwn(state.notes, `${key}.run`));
    }
    for (const [index, quote] of elements.filter((element) => element.matches("blockquote")).entries()) {
        if (!startsWith(quote, "Predict.")) continue;
        const note = `${key}.guess${index}`;
        const attributes = { rows: 2, placeholder: "Your prediction", "aria-label": "Your prediction" };
        quote.append(
            textField("textarea", attributes, state.notes[note] ?? "", (text) => setNote(note, text)),
        );
    }
    const reveal = () => {
        explanation.setAttribute("open", "");
        if (from >= 0) setNote(`${key}.run`, "yes");
    };
    for (const block of elements.filter((element) => element.querySelector(":scope > code.language-console")))
        block.replaceWith(...commandsOf(block, reveal));
}

/**
 * A step runs from one `##` heading to the next.
 * @type {(article: HTMLElement, page: string) => void}
 */
export function makeSteps(article, page) {
    /** @type {Element[][]} */
    const steps = [[]];
    for (const element of article.children) {
        if (element.matches("h2")) steps.push([]);
        steps[steps.length - 1].push(element);
    }
    for (const [index, elements] of steps.entries()) makeStep(elements, `${page}#${index}`);
}
