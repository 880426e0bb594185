// Small parts that several panes use.
import { html } from "../../sim/report/page/dom.js";

/** @type {(label: string, act: () => void, attributes?: Attributes) => HTMLElement} */
export function button(label, act, attributes = {}) {
    const element = html("button", { type: "button", ...attributes }, label);
    element.addEventListener("click", act);
    return element;
}

/** @type {(tag: "input" | "textarea", attributes: Attributes, text: string, onInput: (text: string) => void) => HTMLInputElement} */
export function textField(tag, attributes, text, onInput) {
    const plain = { autocomplete: "off", autocapitalize: "off", spellcheck: false };
    const field = /** @type {HTMLInputElement} */ (html(tag, { ...plain, ...attributes }));
    field.value = text;
    field.addEventListener("input", () => onInput(field.value));
    return field;
}

/**
 * Leaves the caret alone when the text is there already.
 * @type {(field: HTMLInputElement, text: string) => void}
 */
export function showValue(field, text) {
    if (field.value !== text) field.value = text;
}

/** @type {(label: string, choices: string[][]) => HTMLElement | false} */
export const optionGroup = (label, choices) =>
    choices.length > 0 &&
    html("optgroup", { label }, ...choices.map(([value, text]) => html("option", { value }, text)));

/** @type {(name: string, text: string, type?: string) => void} */
export function download(name, text, type = "text/plain") {
    const href = URL.createObjectURL(new Blob([text], { type }));
    html("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
