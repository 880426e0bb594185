"""Drives build/web/index.html in Chromium, as a user would."""

import os
import re
import subprocess
import unittest
from pathlib import Path
from urllib.parse import quote, urlencode

from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[2]
LAB = ROOT / "build/web/index.html"
PATIENCE_MS = 60_000
AWAIT_ELEMENT = """([selector, patience]) => new Promise((resolve, reject) => {
    const look = () => document.querySelector(selector) && resolve(observer.disconnect());
    const observer = new MutationObserver(look);
    observer.observe(document, { subtree: true, childList: true, attributes: true });
    setTimeout(() => reject(new Error(`no ${selector}`)), patience);
    look();
})"""


def command(*words, folder=ROOT):
    """Runs the regsim command, which the lab must agree with."""
    program = os.environ.get("REGSIM_PROGRAM", ROOT / "build/regsim")
    return subprocess.run([program, *words], cwd=folder, capture_output=True, text=True, check=False)


class LabTest(unittest.TestCase):
    """Every test also fails if the page logs an error, throws, opens an alert or asks the network for anything."""

    @classmethod
    def setUpClass(cls):
        playwright = sync_playwright().start()
        cls.addClassCleanup(playwright.stop)
        cls.browser = playwright.chromium.launch(
            executable_path="/usr/bin/chromium-headless-shell", args=["--disable-gpu"]
        )
        cls.addClassCleanup(cls.browser.close)
        expect.set_options(timeout=PATIENCE_MS)

    def setUp(self):
        self.complaints = []
        self.addCleanup(lambda: self.assertEqual(self.complaints, []))

    def visit(self, address, **device):
        """In a browser that has never seen the lab."""
        context = self.browser.new_context(**{"viewport": {"width": 1440, "height": 900}, **device})
        self.addCleanup(context.close)
        context.set_default_timeout(PATIENCE_MS)
        self.page = context.new_page()
        self.page.on("console", lambda message: self.complaints.append(message.text))
        self.page.on("pageerror", lambda error: self.complaints.append(error.stack))
        self.page.on("dialog", lambda dialog: (self.complaints.append(dialog.message), dialog.dismiss()))
        self.page.on("request", self.note_request)
        self.page.goto(address)
        return self.page

    def note_request(self, request):
        if not re.match(r"blob:|data:|[^?#]*/index\.html", request.url):
            self.complaints.append(request.url)

    def open(self, device=None, **fields):
        page = self.visit(
            f"{LAB.as_uri()}?{urlencode(fields, doseq=True, quote_via=quote)}", **(device or {})
        )
        self.settle(status=None)
        return page

    def settle(self, status="done"):
        """Waits for the sweep and for the address, and gives the verdict."""
        self.await_element("body:not([data-unsaved]) #results[data-status]:not([data-status=running])")
        found, verdict = self.page.evaluate("[results.dataset.status, verdict.textContent]")
        self.assertEqual(found, status or found, verdict)
        return verdict

    def await_element(self, selector):
        """Playwright's own waits poll, and so oversleep by up to a second."""
        self.page.evaluate(AWAIT_ELEMENT, [selector, PATIENCE_MS])

    def text(self, selector):
        return self.page.text_content(selector)

    def code(self):
        return self.page.evaluate("document.querySelector('.CodeMirror').CodeMirror.getValue()")

    def type_at_end(self, text):
        self.page.click(".CodeMirror")
        self.page.keyboard.press("Control+End")
        self.page.keyboard.type(text)

    def choose_file(self, name, data):
        with self.page.expect_file_chooser() as choosing:
            self.page.click("#open")
        choosing.value.set_files({"name": name, "mimeType": "text/plain", "buffer": data})

    def drop_file(self, path):
        """As from a file manager."""
        session = self.page.context.new_cdp_session(self.page)
        data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", {"type": step, "x": 200, "y": 200, "data": data})
        expect(self.page.locator("#file")).to_have_value(path.name)

    def shared_link(self):
        self.page.click("#share")
        expect(self.page.locator("#share-dialog")).to_be_visible()
        link = self.page.input_value("#link")
        self.page.keyboard.press("Escape")
        return link
