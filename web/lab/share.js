// The dialog that hands out the link.
import { byId, inputById } from "../../sim/report/page/dom.js";
import { fullText } from "../../sim/report/page/format.js";
import { linkTo } from "./address.js";
import { withoutAnswers } from "./exercises.js";
import { state } from "./state.js";

/** Mail and chat programs may cut a longer link. */
const LONGEST_SAFE_LINK = 4000;

async function copy() {
    inputById("link").select();
    try {
        await navigator.clipboard.writeText(inputById("link").value);
        byId("copied").textContent = "Copied.";
    } catch {
        byId("copied").textContent = "The link is selected: copy it with Ctrl+C.";
    }
}

async function showLink() {
    const { link, leftOut } = await linkTo(inputById("with-answers").checked ? state : withoutAnswers(state));
    inputById("link").value = link;
    byId("link-note").textContent = [
        leftOut.length > 0 &&
            `Too large for a link, and left out: ${leftOut.join(", ")}. Send such files beside it.`,
        link.length > LONGEST_SAFE_LINK &&
            `It has ${fullText(link.length)} characters, and some mail and chat programs cut a link that long.`,
        location.protocol === "file:" &&
            "It names this computer's copy of the lab. Others put the part from # on after their own copy's address.",
    ]
        .filter(Boolean)
        .join(" ");
    /** @type {HTMLDialogElement} */ (byId("share-dialog")).showModal();
    await copy();
}

export function startSharing() {
    byId("share").addEventListener("click", showLink);
    byId("with-answers").addEventListener("change", showLink);
    byId("copy").addEventListener("click", copy);
}
