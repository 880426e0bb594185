/// <reference path="../../sim/report/page/types.d.ts" />

/** Texts by their paths. */
type Files = Record<string, string>;

/** A command's words after `regsim`, the files that it may read, and those to bring back. */
interface Job {
    words: string[];
    files: Files;
    wanted: string[];
}

interface Outcome {
    /** The browser failed, as for want of memory, so another try may work. */
    mayPass?: boolean;
    status: number;
    output: string;
    errors: string;
    written: Files;
}

/** What decides a result, besides the texts of its files. */
interface Setup {
    file: string;
    gpu: string;
    /** The values of --set. */
    set: string[];
    /** A list for --caps or --variants; empty for the command's own choice. */
    caps: string;
    flags: string;
    /** The build on show; empty for the recommended one. */
    variant: string;
    /** Which setting of a --vary is on show. */
    view: string;
    /** The one chosen in the timeline. */
    cycle: string;
}

interface Pin {
    setup: Setup;
    files: Files;
}

/** Everything that the address holds. */
interface State extends Setup {
    /** The user's own files, and their changes to bundled ones. */
    files: Files;
    pin: Pin | null;
    tab: string;
    theme: string;
    /** The path of the lesson, manual page or exercise set that is open, or empty. */
    page: string;
    student: string;
    /** Predictions and answers, by the place that asks for them. */
    notes: Record<string, string>;
}

/** The output of the sweep and of any build added to it. Without data, the errors say why. */
interface Sweep {
    data: PageData | null;
    transcript: string;
    errors: string;
}

interface Model {
    name: string;
    description: string;
    values: Record<string, number | string>;
}

/** What assemble.py packs into the page. */
interface Assets {
    worker: string;
    files: Files;
    keys: Record<string, { meaning: string; choices: string[] }>;
}

interface Exercise {
    id: string;
    kind: string;
    question: string;
    points: number;
    trace: string | null;
    options: { name: string; value: string | null }[];
}

interface Worksheet {
    /** Its file, which the lab adds. */
    set: string;
    seed: string;
    /** A fingerprint of the numbers that this seed was given. */
    questions: string;
    exercises: Exercise[];
}

interface Marking {
    points: number;
    sheets: {
        score: number;
        problem: string | null;
        marks: { id: string; verdict: string; comment: string | null }[];
    }[];
}

/** The parts of Emscripten's module that the worker uses. */
interface Core {
    callMain(words: string[]): void;
    ENV: Record<string, string | undefined>;
    FS: {
        mkdir(path: string): void;
        chdir(path: string): void;
        createPath(parent: string, path: string): void;
        writeFile(path: string, text: string): void;
        readFile(path: string): Uint8Array;
        analyzePath(path: string): { exists: boolean };
        getStream(descriptor: number): object;
        open(path: string, mode: string): object;
        close(stream: object): void;
    };
}

declare module "regsim-core" {
    export default function createCore(settings: {
        instantiateWasm(
            imports: WebAssembly.Imports,
            receive: (instance: WebAssembly.Instance) => void,
        ): object;
        preRun(core: Core): void;
        onExit(status: number): void;
        onAbsent(purpose: string): never;
    }): Promise<Core>;
}

declare module "marked" {
    export function parse(markdown: string, options: { headerIds: boolean }): string;
}

/** For Emscripten's linker, which runs core/absent.js. */
declare const LibraryManager: { library: Record<string, unknown> };

/** CodeMirror's types use a name that TypeScript has since dropped. */
type DocumentAndElementEventHandlersEventMap = Pick<DocumentEventMap, "copy" | "cut" | "paste">;
