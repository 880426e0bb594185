// Runs regsim commands, each in a new instance with a folder of its own, so that none can affect the next.
import createCore from "regsim-core";

const FOLDER = "/lab";
const STATUS_BAD_INPUT = 2;
const STATUS_MISSING_TOOL = 3;

class AbsentError extends Error {}

/** @type {(core: Core, files: Files) => void} */
function prepareFolder({ FS }, files) {
    FS.mkdir(FOLDER);
    FS.chdir(FOLDER);
    for (const [path, text] of Object.entries(files)) {
        FS.createPath(FOLDER, path.slice(0, path.lastIndexOf("/") + 1));
        FS.writeFile(path, text);
    }
    // Files, so that the command does not take them for a terminal.
    for (const descriptor of [1, 2]) {
        FS.close(FS.getStream(descriptor));
        FS.open(`/tmp/${descriptor}`, "w");
    }
}

/** @type {(core: Core, path: string) => string} */
const textOf = ({ FS }, path) =>
    FS.analyzePath(path).exists ? new TextDecoder().decode(FS.readFile(path)) : "";

/** @type {(module: WebAssembly.Module, job: Job) => Promise<Outcome>} */
async function run(module, { words, files, wanted }) {
    let status = 0;
    const core = await createCore({
        instantiateWasm(imports, receive) {
            const instance = new WebAssembly.Instance(module, imports);
            receive(instance);
            return instance.exports;
        },
        preRun({ ENV }) {
            ENV.HOME = undefined; // so there is no cache
        },
        onExit(code) {
            status = code;
        },
        onAbsent(purpose) {
            throw new AbsentError(purpose);
        },
    });
    prepareFolder(core, files);
    core.callMain([...words]);
    const written = Object.fromEntries(wanted.map((path) => [path, textOf(core, path)]));
    const errors =
        status === STATUS_MISSING_TOOL
            ? "regsim: this input needs NVIDIA's tools, which do not run in a browser. Open a listing or a trace " +
              "instead: `regsim trace kernel.cu -o kernel.trace` writes one.\n"
            : textOf(core, "/tmp/2");
    return { status, output: textOf(core, "/tmp/1"), errors, written };
}

/** @type {(error: unknown) => Outcome} */
function failure(error) {
    const reason =
        error instanceof AbsentError
            ? `the lab cannot ${error.message}; that needs the regsim command`
            : `the run ended with an error in the browser (${error instanceof Error ? error.message : error})`;
    const mayPass = !(error instanceof AbsentError);
    return { status: STATUS_BAD_INPUT, output: "", errors: `regsim: ${reason}\n`, written: {}, mayPass };
}

addEventListener("message", async ({ data }) => postMessage(await run(data.module, data.job).catch(failure)));
