// Has the command sweep a setup, and reads the data of its page.
import { inputWords, jobOf, lineOf, sweepWords } from "./commands.js";
import { textOf } from "./state.js";

const PAGE = "/tmp/page.html";
const DATA = /<script id="data" type="application\/json">([^<]+)</;

/** @typedef {import("./runner.js").Runner} Runner */

/** @type {(runner: Runner, words: string[], files: Files) => Promise<Sweep | null>} */
async function runForPage(runner, words, files) {
    const [command, ...rest] = words;
    const outcome = await runner.run(jobOf([command, "--html", PAGE, ...rest], files, [PAGE]));
    if (!outcome) return null;
    const data = JSON.parse(outcome.written[PAGE]?.match(DATA)?.[1] ?? "null");
    // Those of core/host.c reach standard error only.
    const warnings = [...outcome.errors.matchAll(/^warning: (.*)/gm)].map(([, text]) => text);
    if (data) data.warnings = [...new Set([...data.warnings, ...warnings])];
    const transcript = `$ regsim ${lineOf(words)}\n${outcome.errors}${outcome.output}`;
    return { data, transcript, errors: outcome.errors || "regsim: these flags give no charts" };
}

/**
 * A chosen build that the sweep lacks is run alone, and joins its variants. Gives null when stopped.
 * @type {(runner: Runner, setup: Setup, files: Files) => Promise<Sweep | null>}
 */
export async function sweepOf(runner, setup, files) {
    if (textOf(setup.file, files) === undefined)
        return {
            data: null,
            transcript: "",
            errors: `This link does not hold ${setup.file}. Drop that file here.`,
        };
    const sweep = await runForPage(runner, sweepWords(setup), files);
    if (sweep?.data?.views.length !== 1 || !setup.variant) return sweep;
    const { variants } = sweep.data.views[0];
    if (variants.some(({ name }) => name === setup.variant)) return sweep;

    const alone = await runForPage(
        runner,
        ["run", ...inputWords(setup, ["--variant", setup.variant])],
        files,
    );
    if (!alone) return null;
    const added = alone.data?.views[0].variants[0];
    if (added && !variants.some(({ name }) => name === added.name)) {
        const next = variants.findIndex(({ name, cap }) => name !== "default" && cap > added.cap);
        variants.splice(next < 0 ? variants.length : next, 0, added);
        sweep.data.warnings = [...new Set([...sweep.data.warnings, ...(alone.data?.warnings ?? [])])];
        added.notes.push("not part of the sweep, so the verdict leaves it out");
    }
    return { ...sweep, transcript: `${sweep.transcript}\n${alone.transcript}` };
}
