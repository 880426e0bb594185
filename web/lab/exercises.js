// A set of exercises as a form. The command makes the questions for a student, and marks the answers.
import { fill, html } from "../../sim/report/page/dom.js";
import { baseName } from "./assets.js";
import { jobOf, setupsOf } from "./commands.js";
import { Runner } from "./runner.js";
import { filesWith, setNote, state, textOf, update } from "./state.js";
import { button, download, textField } from "./widgets.js";

const SHEET = "answers.txt";
const NAMING_MS = 300;

const runner = new Runner();

/**
 * The command's JSON, or why there is none.
 * @type {(words: string[], files: Files) => Promise<{json?: unknown, problem: string}>}
 */
async function ask(words, files) {
    const outcome = await runner.run(jobOf([...words, "--json"], files));
    if (outcome?.output.startsWith("{")) return { json: JSON.parse(outcome.output), problem: "" };
    return { problem: outcome?.errors.replace(/^regsim: /m, "") ?? "Stopped." };
}

/**
 * Where a student's work on an exercise is kept: its trace is one of their files, which the editor changes.
 * @type {(set: string, exercise: Exercise) => {note: string, file: string}}
 */
const placesOf = (set, { id }) => ({
    note: `${set}#${id}`,
    file: `${baseName(set).replace(/\.exercises$/, "")}-${id}.trace`,
});

/** @type {(set: string, worksheet: Worksheet) => string} */
function sheetOf(set, { seed, questions, exercises }) {
    const answers = exercises.map((exercise) => {
        const { note, file } = placesOf(set, exercise);
        if (exercise.kind !== "trace") return `${exercise.id}: ${state.notes[note] ?? ""}\n`;
        return `${exercise.id}:\n${(textOf(file) ?? "").trimEnd()}\n`;
    });
    return `regsim answers 1\nseed: ${seed}\nquestions: ${questions}\n${answers.join("")}`;
}

/** @type {(set: string, exercise: Exercise, afresh: boolean) => void} */
function openTrace(set, exercise, afresh) {
    const { file } = placesOf(set, exercise);
    const flags = exercise.options.flatMap(({ name, value }) => [
        `--${name}`,
        ...(value === null ? [] : [value]),
    ]);
    const text = (afresh ? undefined : textOf(file)) ?? exercise.trace ?? "";
    update({
        ...setupsOf(["run", file, ...flags])[0],
        files: filesWith(file, text),
        pin: null,
        tab: "timeline",
    });
}

/** @type {(set: string, exercise: Exercise) => HTMLElement} */
function questionOf(set, exercise) {
    const { note } = placesOf(set, exercise);
    const mark = html("p", { class: "mark", "aria-live": "polite" });
    const isTrace = exercise.kind === "trace";
    const answer = (/** @type {string} */ text) => {
        fill(mark, []);
        setNote(note, text);
    };
    const attributes = { placeholder: "Answer", "aria-label": `Answer to ${exercise.id}` };
    const work = isTrace
        ? [
              button("Edit your answer", () => openTrace(set, exercise, false)),
              button("Start again", () => openTrace(set, exercise, true)),
          ]
        : [
              textField("input", attributes, state.notes[note] ?? "", answer),
              !!exercise.trace && button("Run it", () => openTrace(set, exercise, true)),
          ];
    return html(
        "li",
        { "data-exercise": exercise.id },
        html("p", {}, exercise.question),
        !isTrace && !!exercise.trace && html("pre", { tabindex: 0 }, exercise.trace.trimEnd()),
        html("div", { class: "row" }, ...work),
        mark,
    );
}

/** @type {(set: string, worksheet: Worksheet) => HTMLElement[]} */
function questionsOf(set, worksheet) {
    const { exercises } = worksheet;
    const items = exercises.map((exercise) => questionOf(set, exercise));
    const total = html("p", { class: "score", "aria-live": "polite" });
    const checking = button("Check answers", check, { class: "primary check" });

    async function check() {
        if (checking.textContent === "Stop") return runner.stop();
        [checking.textContent, total.textContent] = ["Stop", ""];
        const { json, problem } = await ask(["mark", set, SHEET], {
            ...state.files,
            [SHEET]: sheetOf(set, worksheet),
        });
        checking.textContent = "Check answers";
        const marked = /** @type {Marking | undefined} */ (json);
        const sheet = marked?.sheets[0];
        total.textContent = problem || sheet?.problem || `${sheet?.score} of ${marked?.points} points`;
        for (const { id, verdict, comment } of sheet?.marks ?? []) {
            const mark = items[exercises.findIndex((exercise) => exercise.id === id)]?.querySelector(".mark");
            if (mark) fill(mark, [html("strong", { class: verdict }, verdict), comment && ` ${comment}`]);
        }
    }
    const save = () => download(`${worksheet.seed}.txt`, sheetOf(set, worksheet));
    const buttons = [checking, button("Save to hand in", save, { class: "hand-in" })];
    return [html("ol", {}, ...items), html("div", { class: "row" }, ...buttons), total];
}

/** @param {string} set */
export function exerciseForm(set) {
    const questions = html("div", {});
    let timer = 0;

    async function draw() {
        const seed = state.student.trim();
        if (!seed)
            return fill(questions, [html("p", { class: "remark" }, "Your name decides your numbers.")]);
        const { json, problem } = await ask(["exercises", set, `--seed=${seed}`], state.files);
        if (seed !== state.student.trim()) return;
        const worksheet = /** @type {Worksheet | undefined} */ (json);
        fill(questions, worksheet ? questionsOf(set, worksheet) : [html("pre", {}, problem)]);
    }
    const name = textField("input", { class: "student" }, state.student, (student) => {
        update({ student }, "no-step");
        clearTimeout(timer);
        fill(questions, []);
        timer = setTimeout(draw, NAMING_MS);
    });
    draw();
    return html(
        "div",
        { class: "exercises" },
        html("label", { class: "row" }, "Your name or number", name),
        questions,
    );
}
