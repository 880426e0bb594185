// A set of exercises as a form. The command makes the questions for a student, and marks the answers.
import { fill, html } from "../../sim/report/page/dom.js";
import { isBundled } from "./assets.js";
import { jobOf, setupsOf } from "./commands.js";
import { FIRST_EXAMPLE, setupFor } from "./files.js";
import { Runner } from "./runner.js";
import { filesWith, onUpdate, setNote, state, textOf, update } from "./state.js";
import { button, download, textField } from "./widgets.js";

const SHEET = "answers.txt";
const NAMING_MS = 300;
const ANSWERS = "answers/";

const runner = new Runner();
/** Set by the form on show. */
let dropStaleMarks = () => {};
onUpdate(() => dropStaleMarks());

/** @type {(whole: State) => State} */
export function withoutAnswers(whole) {
    const files = Object.entries(whole.files).filter(([path]) => !path.startsWith(ANSWERS));
    return {
        ...whole,
        ...(whole.file.startsWith(ANSWERS) ? setupFor(FIRST_EXAMPLE) : {}),
        files: Object.fromEntries(files),
        pin: whole.pin?.setup.file.startsWith(ANSWERS) ? null : whole.pin,
        student: "",
        notes: {},
    };
}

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
 * Other numbers make other questions, which get places of their own.
 * @type {(worksheet: Worksheet, exercise: Exercise) => {note: string, file: string}}
 */
const placesOf = ({ set, questions }, { id }) => ({
    note: `${set}#${id}-${questions}`,
    file: `${ANSWERS}${set.replace(/^.*\/|\.exercises$/g, "")}/${id}-${questions}.trace`,
});

/** @type {(worksheet: Worksheet) => string} */
function sheetOf(worksheet) {
    const { seed, questions, exercises } = worksheet;
    const answers = exercises.map((exercise) => {
        const { note, file } = placesOf(worksheet, exercise);
        if (exercise.kind !== "trace") return `${exercise.id}: ${state.notes[note] ?? ""}\n`;
        return `${exercise.id}:\n${(textOf(file) ?? "").trimEnd()}\n`;
    });
    return `regsim answers 1\nseed: ${seed}\nquestions: ${questions}\n${answers.join("")}`;
}

/** @type {(worksheet: Worksheet, exercise: Exercise, afresh: boolean) => void} */
function openTrace(worksheet, exercise, afresh) {
    const { file } = placesOf(worksheet, exercise);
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

/** @type {(worksheet: Worksheet, exercise: Exercise) => HTMLElement} */
function questionOf(worksheet, exercise) {
    const { note } = placesOf(worksheet, exercise);
    const mark = html("p", { class: "mark", "aria-live": "polite" });
    const isTrace = exercise.kind === "trace";
    const answer = (/** @type {string} */ text) => setNote(note, text);
    const attributes = { placeholder: "Answer", "aria-label": `Answer to ${exercise.id}` };
    const work = isTrace
        ? [
              button("Edit your answer", () => openTrace(worksheet, exercise, false)),
              button("Start again", () => openTrace(worksheet, exercise, true)),
          ]
        : [
              textField("input", attributes, state.notes[note] ?? "", answer),
              !!exercise.trace &&
                  button("Run it", () => openTrace(worksheet, exercise, true), {
                      class: "reward",
                      hidden: "",
                  }),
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

/** @type {(worksheet: Worksheet) => HTMLElement[]} */
function questionsOf(worksheet) {
    const { set, exercises } = worksheet;
    const items = exercises.map((exercise) => questionOf(worksheet, exercise));
    const total = html("p", { class: "score", "aria-live": "polite" });
    const checking = button("Check answers", check, { class: "primary check" });
    let checked = "";
    dropStaleMarks = () => {
        if (!checked || checked === sheetOf(worksheet)) return;
        checked = total.textContent = "";
        for (const item of items) item.querySelector(".mark")?.replaceChildren();
    };

    async function check() {
        if (checking.textContent === "Stop") return runner.stop();
        [checking.textContent, total.textContent] = ["Stop", ""];
        checked = sheetOf(worksheet);
        const { json, problem } = await ask(["mark", set, SHEET], { ...state.files, [SHEET]: checked });
        checking.textContent = "Check answers";
        if (!checked) return;
        const marked = /** @type {Marking | undefined} */ (json);
        const sheet = marked?.sheets[0];
        total.textContent = problem || sheet?.problem || `${sheet?.score} of ${marked?.points} points`;
        for (const { id, verdict, comment } of sheet?.marks ?? []) {
            const item = items[exercises.findIndex((exercise) => exercise.id === id)];
            const mark = item?.querySelector(".mark");
            // Running the trace would give its number away.
            if (verdict === "right") item?.querySelector(".reward")?.removeAttribute("hidden");
            if (mark) fill(mark, [html("strong", { class: verdict }, verdict), comment && ` ${comment}`]);
        }
    }
    const save = () => download(`${worksheet.seed}.txt`, sheetOf(worksheet));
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
        fill(questions, worksheet ? questionsOf({ ...worksheet, set }) : [html("pre", {}, problem)]);
    }
    const name = textField("input", { class: "student" }, state.student, (student) => {
        update({ student }, "no-step");
        clearTimeout(timer);
        fill(questions, []);
        timer = setTimeout(draw, NAMING_MS);
    });
    const revert = () => {
        update({ files: filesWith(set, undefined) });
        changed.remove();
        draw();
    };
    const changed = html(
        "p",
        { class: "remark" },
        "These are not the lesson's own exercises. ",
        button("Revert", revert),
    );
    draw();
    return html(
        "div",
        { class: "exercises" },
        isBundled(set) && Object.hasOwn(state.files, set) && changed,
        html("label", { class: "row" }, "Your name or number", name),
        questions,
    );
}
