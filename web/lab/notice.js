// Messages under the toolbar, one for each topic.
import { byId, html } from "../../sim/report/page/dom.js";
import { button } from "./widgets.js";

/** @type {Map<string, {text: string, element: HTMLElement}>} */
const notices = new Map();

/**
 * An empty text takes the topic's message away. One that was dismissed stays so until its text changes.
 * @type {(topic: string, text: string) => void}
 */
export function tell(topic, text) {
    if (notices.get(topic)?.text === text) return;
    notices.get(topic)?.element.remove();
    const element = html("p", {}, html("span", {}, text));
    element.append(button("Dismiss", () => element.remove()));
    notices.set(topic, { text, element });
    if (text) byId("notices").append(element);
}
