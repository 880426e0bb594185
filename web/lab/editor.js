// The editor, with the command's errors and warnings at their lines.
import CodeMirror from "codemirror";
import "codemirror-files/addon/comment/comment.js";
import "codemirror-files/addon/edit/matchbrackets.js";
import "codemirror-files/addon/mode/simple.js";
import "codemirror-files/addon/selection/active-line.js";
import { byId, html } from "../../sim/report/page/dom.js";
import { filesWith, state, textOf, update, watch } from "./state.js";

const MOST_MARKED_PROBLEMS = 20;
const MOST_HANGING_INDENT = 16;
const KEYWORDS =
    "regsim trace kernel grid block cluster shared dynamic_shared stack buffer object assume input value let for in " +
    "repeat as whole if else warps blocks mask via box wait arrive expect deliver arrivals";

// Colours only: the command is the one parser.
CodeMirror.defineSimpleMode("trace", {
    start: [
        { regex: /(#|\/\/).*|\/\*.*?\*\//, token: "comment" },
        { regex: /"[^"]*"?/, token: "string" },
        { regex: new RegExp(`(?:${KEYWORDS.replaceAll(" ", "|")})\\b`), token: "keyword" },
        { regex: /@!?\w+|U?[RP](\d+|Z|T)\b/, token: "atom" },
        { regex: /[A-Z][A-Z0-9_]+(\.\w+)*\b/, token: "builtin" },
        { regex: /0x[\da-f]+|\d+(\.\d+)?[KMG]?/i, token: "number" },
        { regex: /\w+/, token: "variable" },
        { regex: /\{/, indent: true },
        { regex: /\}/, dedent: true },
    ],
    meta: { lineComment: "#", electricInput: /^\s*\}$/ },
});

/** @type {CodeMirror.Editor} */
let editor;
let shownFile = "";
/** @type {{clear: () => void}[]} */
let marks = [];

/**
 * Marks each message of the form `regsim: FILE:LINE[:COLUMN]: TEXT` that is about the file on show.
 * @param {string} errors
 */
export function markProblems(errors) {
    for (const mark of marks) mark.clear();
    marks = [];
    const messages = [...errors.matchAll(/^(regsim|warning): (?:\.\/)?(.+?):(\d+)(?::(\d+))?: (.*)/gm)];
    for (const [, lead, file, number, column, text] of messages.slice(-MOST_MARKED_PROBLEMS)) {
        if (file !== state.file) continue;
        const kind = lead === "warning" ? "warning" : "error";
        const line = Math.min(Number(number), editor.lineCount()) - 1;
        const start = column ? Number(column) - 1 : 0;
        const length =
            editor
                .getLine(line)
                .slice(start)
                .match(column ? /^\w+|./ : /.*/)?.[0].length ?? 0;
        const widget = html("div", { class: `problem ${kind}`, "data-line": line + 1 }, text);
        marks.push(
            editor.addLineWidget(line, widget),
            editor.markText({ line, ch: start }, { line, ch: start + length }, { className: `at-${kind}` }),
        );
        if (kind === "error" && !editor.hasFocus()) editor.scrollIntoView({ line, ch: 0 }, 80);
    }
}

function showFile() {
    const text = textOf(state.file) ?? "";
    if (state.file !== shownFile) editor.swapDoc(CodeMirror.Doc(text, "trace"));
    else if (text.replaceAll(/\r\n?/g, "\n") !== editor.getValue()) editor.setValue(text);
    shownFile = state.file;
}

export const focusEditor = () => editor.focus();

export function startEditor() {
    editor = CodeMirror(byId("editor"), {
        mode: "trace",
        theme: "lab",
        lineNumbers: true,
        lineWrapping: true,
        indentUnit: 4,
        matchBrackets: true,
        styleActiveLine: true,
        dragDrop: false,
        screenReaderLabel: "Kernel",
        // Tab moves on, as everywhere on the page.
        extraKeys: { Tab: false, "Shift-Tab": false, "Ctrl-/": "toggleComment", "Cmd-/": "toggleComment" },
    });
    editor.on("renderLine", (_, line, element) => {
        const hanging = Math.min(line.text.search(/\S|$/), MOST_HANGING_INDENT) + 2;
        Object.assign(element.style, {
            textIndent: `-${hanging}ch`,
            paddingLeft: `calc(${hanging}ch + 4px)`,
        });
    });
    editor.on("changes", (_, changes) => {
        if (changes.some(({ origin }) => origin !== "setValue"))
            update({ files: filesWith(state.file, editor.getValue()) }, "typing-code");
    });
    watch(["file", "files"], (occasion) => occasion !== "typing-code" && showFile());
    new ResizeObserver(() => editor.refresh()).observe(byId("editor"));
}
