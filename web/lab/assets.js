// What assemble.py has packed into the page.
import { byId } from "../../sim/report/page/dom.js";
import { unpack } from "./packing.js";

/** @type {Assets} */
export const assets = { worker: "", files: {}, keys: {} };

export const loadAssets = async () =>
    Object.assign(assets, JSON.parse(await (await unpack(byId("assets").textContent ?? "")).text()));

export const compileCore = async () =>
    WebAssembly.compile(await (await unpack(byId("core").textContent ?? "")).arrayBuffer());

/** @param {string} path */
export const isBundled = (path) => Object.hasOwn(assets.files, path);

/**
 * The bundled paths that match, with numbers in their natural order.
 * @param {RegExp} pattern
 */
export const bundledPaths = (pattern) =>
    Object.keys(assets.files)
        .filter((path) => pattern.test(path))
        .sort((a, b) => a.localeCompare(b, "en", { numeric: true }));

/** @param {string} path */
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
