// The pane that shows a lesson, a page of the manual or a set of exercises.
import { parse } from "marked";
import { byId, fill, html, inputById } from "../../sim/report/page/dom.js";
import { assets, isBundled } from "./assets.js";
import { exerciseForm } from "./exercises.js";
import { setupFor } from "./files.js";
import { LESSON_INDEX, lessonPaths, openingOf } from "./lessons.js";
import { BLANK_SETUP, filesWith, onUpdate, state, textOf, unusedName, update, watch } from "./state.js";
import { lessonRunner, makeSteps } from "./steps.js";
import { button, optionGroup } from "./widgets.js";

const MANUAL = [
    "docs/lab.md",
    "docs/teaching.md",
    "docs/trace-format.md",
    "docs/simulator.md",
    "docs/allocator.md",
];

/** @param {string} path */
const titleOf = (path) => (isBundled(path) ? assets.files[path].match(/^# (.*)/)?.[1] : undefined) ?? path;

/** @param {string} heading */
const anchorOf = (heading) =>
    heading
        .toLowerCase()
        .replaceAll(/[^\w -]/g, "")
        .replaceAll(" ", "-");

/** @type {(page: string, anchor?: string) => void} */
function turnTo(page, anchor = "") {
    update({ page, ...openingOf(page) });
    const headings = [...byId("text").querySelectorAll("h2, h3")];
    headings.find((heading) => anchorOf(heading.textContent ?? "") === anchor)?.scrollIntoView();
}

/** @param {HTMLAnchorElement} link */
function redirect(link) {
    const target = new URL(link.getAttribute("href") ?? "", `lab:/${state.page}`);
    const path = target.pathname.slice(1);
    if (target.protocol !== "lab:") return Object.assign(link, { target: "_blank", rel: "noreferrer" });
    if (!isBundled(path)) return link.replaceWith(...link.childNodes);
    const isPage = /\.(md|exercises)$/.test(path);
    link.href = isPage ? `#page=${path}` : `#file=${path}`;
    link.addEventListener("click", (event) => {
        if (event.ctrlKey || event.metaKey || event.shiftKey) return;
        event.preventDefault();
        if (isPage) turnTo(path, target.hash.slice(1));
        else update(setupFor(path));
    });
}

/** @param {Element} code */
function offerExample(code) {
    const text = code.textContent ?? "";
    const open = () => {
        const file =
            Object.keys(state.files).find((path) => textOf(path) === text) ?? unusedName("example.trace");
        update({ ...BLANK_SETUP, file, files: filesWith(file, text) });
    };
    code.parentElement?.after(button("Open in the editor", open));
}

/** @param {string} page */
function neighbours(page) {
    const lessons = lessonPaths();
    const index = lessons.indexOf(page);
    const turn = (/** @type {string} */ label, /** @type {string | undefined} */ path) =>
        index >= 0 && !!path && button(`${label}: ${titleOf(path)}`, () => turnTo(path));
    return html(
        "p",
        { class: "row" },
        turn("Previous", lessons[index - 1]),
        turn("Next", lessons[index + 1]),
    );
}

/**
 * Only the project's own Markdown becomes markup: never a file of the user's, or of a link's.
 * @param {string} page
 */
function articleOf(page) {
    if (page.endsWith(".exercises")) return html("article", {}, exerciseForm(page));
    if (!isBundled(page) || !page.endsWith(".md")) return html("article", {}, `The lab has no page ${page}.`);
    const template = document.createElement("template");
    template.innerHTML = parse(assets.files[page], { headerIds: false });
    // The lessons' pictures show what Run draws.
    for (const picture of template.content.querySelectorAll("img")) picture.remove();
    const article = html("article", {}, template.content);
    for (const link of article.querySelectorAll("a")) redirect(link);
    for (const code of article.querySelectorAll("code.language-trace")) offerExample(code);
    makeSteps(article, page);
    article.append(neighbours(page));
    return article;
}

function drawPage() {
    lessonRunner.stop();
    const { page } = state;
    const choices = (/** @type {string[]} */ paths) => paths.map((path) => [path, titleOf(path)]);
    const listed = [LESSON_INDEX, ...lessonPaths(), ...MANUAL];
    const others = [page, ...Object.keys(state.files).filter((path) => path.endsWith(".exercises"))];
    fill(byId("pages"), [
        optionGroup("Lessons", choices([LESSON_INDEX, ...lessonPaths()])),
        optionGroup("Manual", choices(MANUAL)),
        optionGroup("Other", choices([...new Set(others)].filter((path) => path && !listed.includes(path)))),
    ]);
    inputById("pages").value = page;
    byId("reader").hidden = !page;
    byId("lessons").setAttribute("aria-pressed", String(Boolean(page)));
    const hadFocus = byId("text").contains(document.activeElement);
    fill(byId("text"), [page && articleOf(page)]).scrollTop = 0;
    if (hadFocus) byId("text").focus();
}

export function startReader() {
    let lastPage = LESSON_INDEX;
    onUpdate((before, occasion) => {
        const isOtherText =
            before.page !== state.page || textOf(before.page, before.files) !== textOf(state.page);
        const areOtherAnswers = before.notes !== state.notes && occasion !== "no-step";
        if (isOtherText || areOtherAnswers) drawPage();
    });
    drawPage();
    watch(["page"], () => {
        lastPage = state.page || lastPage;
    });
    byId("pages").addEventListener("change", () => turnTo(inputById("pages").value));
    byId("lessons").addEventListener("click", () => update({ page: state.page ? "" : lastPage }));
    byId("manual").addEventListener("click", () => turnTo(MANUAL[0]));
}
