// Runs commands in a worker, which is ended to stop one.
import { assets, compileCore } from "./assets.js";

const MOST_KEPT_CHARACTERS = 30e6;

const core = compileCore();
/** @type {string | undefined} */
let workerAddress;

/**
 * Recent outcomes by their job, the oldest first, so that going back to one is instant.
 * @type {Map<string, {outcome: Outcome, size: number}>}
 */
const kept = new Map();

/** @type {(key: string, outcome: Outcome) => void} */
function keep(key, outcome) {
    const size = [key, outcome.output, ...Object.values(outcome.written)].reduce(
        (n, text) => n + text.length,
        0,
    );
    kept.set(key, { outcome, size });
    let total = [...kept.values()].reduce((sum, entry) => sum + entry.size, 0);
    for (const [oldest, entry] of kept) {
        if (total <= MOST_KEPT_CHARACTERS) break;
        kept.delete(oldest);
        total -= entry.size;
    }
}

export class Runner {
    /** @type {Worker | null} */
    #worker = null;
    /** @type {{key: string, promise: Promise<Outcome | null>, settle: (outcome: null) => void} | null} */
    #running = null;

    /**
     * Stops any other job. Gives null if this one is stopped in turn.
     * @type {(job: Job) => Promise<Outcome | null>}
     */
    async run(job) {
        const module = await core;
        const key = JSON.stringify(job);
        const known = kept.get(key);
        if (this.#running?.key === key) return this.#running.promise;
        this.stop();
        if (known) return known.outcome;
        workerAddress ??= URL.createObjectURL(new Blob([assets.worker], { type: "text/javascript" }));
        this.#worker ??= new Worker(workerAddress);
        const worker = this.#worker;
        /** @type {(outcome: Outcome | null) => void} */
        let settle = () => {};
        const promise = new Promise((resolve) => {
            settle = resolve;
        });
        this.#running = { key, promise, settle };
        worker.onmessage = ({ data }) => {
            this.#running = null;
            if (!data.mayPass) keep(key, data);
            settle(data);
        };
        worker.onerror = () => {
            settle({ status: 2, output: "", errors: "regsim: the browser ended the run\n", written: {} });
            this.stop();
        };
        worker.postMessage({ module, job });
        return promise;
    }

    stop() {
        if (!this.#running || !this.#worker) return;
        this.#worker.onmessage = null;
        this.#worker.terminate();
        this.#running.settle(null);
        this.#worker = this.#running = null;
    }
}
