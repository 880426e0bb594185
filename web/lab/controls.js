// The controls under the editor: the cap, the GPU and its values, and the rest of the command line.
import { byId, fill, html, inputById } from "../../sim/report/page/dom.js";
import { assets } from "./assets.js";
import { jobOf } from "./commands.js";
import { Runner } from "./runner.js";
import { state, update, watch } from "./state.js";
import { optionGroup, showValue, textField } from "./widgets.js";

/** @type {Record<string, string>} */
const MAIN_VALUES = {
    "chip.sms": "SMs",
    "sm.schedulers": "Schedulers",
    "sm.scheduler": "Policy",
    "sm.max_warps": "Warps per SM",
    "sm.max_blocks": "Blocks per SM",
    "registers.per_sm": "Registers per SM",
    "registers.granule": "Register granule",
    "latency.fp32": "FP32 latency",
    "shared.latency": "Shared latency",
    "l1.latency": "L1 latency",
    "l2.latency": "L2 latency",
    "dram.latency": "DRAM latency",
};

const runner = new Runner();
/** @type {Model[]} */
let bundledModels = [];
/** @type {Model["values"]} */
let ownValues = {};

/** @param {string} assignment */
const keyOf = (assignment) => assignment.split("=")[0];

/** @param {string} key */
const currentValue = (key) =>
    state.set
        .filter((each) => keyOf(each) === key)
        .at(-1)
        ?.slice(key.length + 1) ?? String(ownValues[key] ?? "");

/** @type {(key: string, text: string) => void} */
function setValue(key, text) {
    const others = state.set.filter((assignment) => keyOf(assignment) !== key);
    const isChanged = text !== "" && text !== String(ownValues[key]);
    update({ set: isChanged ? [...others, `${key}=${text}`] : others }, `typing-value-${key}`);
}

/** @param {string} key */
function valueField(key) {
    const { meaning = "", choices = [] } = Object.hasOwn(assets.keys, key) ? assets.keys[key] : {};
    const attributes = { name: key, type: "number", step: "any", min: 0, placeholder: ownValues[key] ?? "" };
    const field = choices.length
        ? html("select", { name: key }, ...choices.map((choice) => html("option", {}, choice)))
        : textField("input", attributes, "", () => {});
    const input = /** @type {HTMLInputElement} */ (field);
    input.value = currentValue(key);
    input.addEventListener("input", () => setValue(key, input.value));
    const name = Object.hasOwn(MAIN_VALUES, key) ? MAIN_VALUES[key] : key;
    return html("label", { title: `${key}: ${meaning}` }, html("span", {}, name), field);
}

function showChanges() {
    const changed = state.set.map(keyOf);
    for (const field of byId("values").querySelectorAll("[name]"))
        field.classList.toggle("changed", changed.includes(field.getAttribute("name") ?? ""));
    byId("changed-values").textContent = state.set.join(", ");
    byId("reset-values").toggleAttribute("disabled", !changed.length);
    const slider = inputById("cap");
    [slider.min, slider.max] = ["registers.min_cap", "registers.max_per_thread"].map(currentValue);
    slider.value = slider.dataset.cap ?? slider.max;
}

function drawValues() {
    fill(
        byId("values"),
        [...new Set([...Object.keys(MAIN_VALUES), ...state.set.map(keyOf)])].map(valueField),
    );
    showChanges();
}

/** @param {string[]} words */
async function askForJson(...words) {
    const outcome = await runner.run(jobOf([...words, "--json"], state.files));
    return outcome?.status === 0 ? JSON.parse(outcome.output) : null;
}

function drawGpus() {
    const own = Object.keys(state.files).filter((path) => path.endsWith(".ini"));
    const names = bundledModels.map(({ name }) => name);
    const others = [...new Set([...own, state.gpu])].filter((name) => !names.includes(name));
    const bundled = bundledModels.map(({ name, description }) => [name, `${name}: ${description}`]);
    const yours = others.map((name) => [name, name]);
    fill(byId("gpu"), [optionGroup("Models", bundled), optionGroup("Yours", yours)]);
    inputById("gpu").value = state.gpu;
}

async function followGpu() {
    const { gpu } = state;
    drawGpus();
    /** @type {Model | null} */
    const model = bundledModels.find(({ name }) => name === gpu) ?? (await askForJson("gpus", gpu));
    if (gpu !== state.gpu || JSON.stringify(model?.values) === JSON.stringify(ownValues)) return;
    ownValues = model?.values ?? ownValues;
    drawValues();
}

/** @type {(cap: number, name: string) => void} */
function moveSlider(cap, name) {
    const slider = inputById("cap");
    slider.value = slider.dataset.cap = String(cap);
    slider.setAttribute("aria-valuetext", name);
    byId("cap-name").textContent = name;
}

/** @param {Variant} variant */
export const showCap = (variant) => moveSlider(variant.cap, variant.name);

export async function startControls() {
    byId("cap").addEventListener("input", () => {
        const cap = inputById("cap").valueAsNumber;
        moveSlider(cap, `cap=${cap}`);
        update({ variant: `cap=${cap}` }, "sliding");
    });
    for (const field of /** @type {const} */ (["caps", "flags"])) {
        const input = inputById(field);
        input.addEventListener("input", () => update({ [field]: input.value }, `typing-${field}`));
        watch([field], () => showValue(input, state[field]));
    }
    byId("gpu").addEventListener("change", () =>
        update({ gpu: inputById("gpu").value, set: [], variant: "" }),
    );
    byId("reset-values").addEventListener("click", () => update({ set: [] }));
    const more = Object.entries(assets.keys).filter(([key]) => !Object.hasOwn(MAIN_VALUES, key));
    byId("more-values").append(
        ...more.map(([key, { meaning }]) => html("option", { value: key, title: meaning }, key)),
    );
    byId("add-value").addEventListener("click", () => {
        const key = inputById("more-values").value;
        const findField = () =>
            /** @type {HTMLElement | null} */ (byId("values").querySelector(`[name="${key}"]`));
        if (!findField()) byId("values").append(valueField(key));
        findField()?.focus();
    });
    bundledModels = (await askForJson("gpus"))?.gpus ?? [];
    watch(["gpu", "files"], followGpu);
    watch(["set"], (occasion) => (occasion.startsWith("typing-value") ? showChanges() : drawValues()));
}
