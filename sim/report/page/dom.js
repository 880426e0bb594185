// Builds elements. Strings only ever become text nodes, so a name or a source line cannot become markup.

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {Content[]} children
 */
function dress(element, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
    return fill(element, children);
}

/**
 * @template {Element} T
 * @param {T} element
 * @param {Content[]} children
 */
export function fill(element, children) {
    element.replaceChildren();
    for (const child of children) if (child) element.append(child);
    return element;
}

/** @type {(tag: string, attributes?: Attributes, ...children: Content[]) => HTMLElement} */
export const html = (tag, attributes = {}, ...children) =>
    dress(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Attributes, ...children: Content[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
    dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @type {(selector: string, shown: boolean) => void} */
export function showAll(selector, shown) {
    for (const element of document.querySelectorAll(selector)) element.toggleAttribute("hidden", !shown);
}
