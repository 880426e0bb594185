// Command lines: the one that a setup stands for, and the setup that one stands for.
import { assets } from "./assets.js";
import { BLANK_SETUP, textOf } from "./state.js";

/**
 * As a shell splits them, for quotes and continued lines.
 * @param {string} line
 */
export const wordsOf = (line) =>
    (line.replaceAll(/\\(\s|$)/g, " ").match(/(?:'[^']*'|"[^"]*"|\S)+/g) ?? []).map((word) =>
        word.replaceAll(/'([^']*)'|"([^"]*)"/g, "$1$2"),
    );

/** @param {string[]} words */
export const lineOf = (words) =>
    words
        .map((word) => (/^[\w+,./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`))
        .join(" ");

/** @type {(words: string[], own: Files, wanted?: string[]) => Job} */
export function jobOf(words, own, wanted = []) {
    // A link could otherwise plant a file where the command's results are looked for.
    const inFolder = Object.keys({ ...assets.files, ...own }).filter(
        (path) => !/^\/|(^|\/)\.\.\//.test(path),
    );
    const named = inFolder.filter((path) =>
        words.some((word) => word.split(/[=,]/).includes(path) || word.replace(/^\.\//, "") === path),
    );
    return { words, files: Object.fromEntries(named.map((path) => [path, textOf(path, own) ?? ""])), wanted };
}

/**
 * The user's flags come last, so that a half-typed one does not swallow another.
 * @type {(setup: Setup, choice: string[]) => string[]}
 */
export const inputWords = ({ file, gpu, set, flags }, choice) => [
    file.startsWith("-") ? `./${file}` : file,
    ...["--gpu", gpu],
    ...set.flatMap((assignment) => ["--set", assignment]),
    ...choice,
    ...wordsOf(flags),
];

/** @param {Setup} setup */
export function sweepWords(setup) {
    const items = setup.caps.replaceAll(/\s*(\.\.|[:=/+-])\s*/g, "$1").match(/[^\s,;]+/g) ?? [];
    const choice = items.some((item) => /^[a-z]/i.test(item))
        ? ["--variants", items.map((item) => item.replace(/^\d+$/, "cap=$&")).join(",")]
        : ["--caps", items.join(",")];
    return ["sweep", ...inputWords(setup, items.length ? choice : [])];
}

/**
 * A setup for each input of a run, sweep or diff, which the command has accepted.
 * @type {(words: string[]) => Setup[]}
 */
export function setupsOf(words) {
    /** @type {Setup} */
    const setup = { ...BLANK_SETUP, set: [] };
    const [inputs, flags] = /** @type {string[][]} */ ([[], []]);
    for (let i = 1; i < words.length; i++) {
        const word = words[i];
        if (word === "--gpu") setup.gpu = words[++i];
        else if (word === "--set") setup.set.push(words[++i]);
        else if (word === "--caps" || word === "--variants") setup.caps = words[++i];
        else if (word === "--variant") setup.variant = words[++i];
        else if (word === "--cycles" || word === "--html") i++;
        else if (word === "--exact" || word === "--no-cache") flags.push(word);
        else if (["--timeline", "--dump-passes", "--json", "--csv"].includes(word)) continue;
        else if (word.startsWith("-")) flags.push(word, words[++i]);
        else inputs.push(word);
    }
    if (words[0] !== "sweep") {
        setup.variant ||= "default";
        setup.caps = setup.variant.match(/^cap=(\d+)$/)?.[1] ?? setup.variant;
    }
    return inputs.map((file) => ({ ...setup, file, flags: lineOf(flags) }));
}
