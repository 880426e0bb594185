"""The editor, the controls, files and links."""

import base64
import functools
import gzip
import http.server
import json
import random
import tempfile
import threading
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import expect
from rig import LAB, ROOT, LabTest, command

ONE_SHORT = "workloads/lessons/one_short.trace"
ONE_SHORT_TEXT = (ROOT / ONE_SHORT).read_text()
ENDLESS = "regsim trace 1\ngrid 100000\nblock 32\ninput a\nrepeat 1M whole { FADD a, a, a }\n"
WATCH_WORKERS = """() => {
    for (const [method, state] of [["postMessage", "busy"], ["terminate", "ended"]]) {
        const real = Worker.prototype[method];
        Worker.prototype[method] = function (...given) {
            document.body.dataset.worker = state;
            real.apply(this, given);
        };
    }
}"""
MARKUP = "<img src=x onerror=alert(1)></script><script>alert(2)</script>"


def sweep(*flags):
    return json.loads(command("sweep", ONE_SHORT, "--json", *flags).stdout)


def cycles(*flags):
    run = json.loads(command("run", ONE_SHORT, "--gpu", "toy", "--json", *flags).stdout)
    return f"{run['variants'][0]['time_us']:,.0f} cycles"


def texts(value):
    return base64.urlsafe_b64encode(gzip.compress(json.dumps(value).encode())).decode().rstrip("=")


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Working(LabTest):
    def test_a_link_opens_with_its_sweep_done(self):
        expected = sweep("--gpu", "h100", "--caps", "24,32")["verdict"]
        self.visit(f"{LAB.as_uri()}?{urlencode({'trace': ONE_SHORT_TEXT, 'gpu': 'H100', 'caps': '24,32'})}")
        self.assertEqual(self.text("#verdict"), expected)
        self.assertEqual(self.page.input_value("#gpu"), "h100")
        self.assertEqual(self.code(), ONE_SHORT_TEXT)
        self.assertEqual(self.page.locator("#time-chart .point").count(), 3)
        for caps in ("default, 24 32", "24 .. 32 : 8"):
            self.page.fill("#caps", caps)
            self.assertEqual(self.settle(), expected)
        self.page.fill("#flags", "--grid")
        self.assertRegex(self.settle("failed"), "^--grid needs")

    def test_it_works_from_a_static_host(self):
        server = http.server.ThreadingHTTPServer(
            ("127.0.0.1", 0), functools.partial(Quiet, directory=LAB.parent)
        )
        self.addCleanup(server.server_close)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.shutdown)
        page = self.visit(f"http://127.0.0.1:{server.server_port}/index.html")
        self.assertEqual(self.settle(), sweep("--gpu", "toy")["verdict"])
        page.context.set_offline(True)
        page.fill("#cap", "13")
        expect(page.locator("#fact-time")).to_have_text(cycles("--variant", "cap=13"))

    def test_typing_updates_the_pictures_and_marks_errors(self):
        page = self.open(trace=ONE_SHORT_TEXT, gpu="toy", variant="default")
        before = self.text("#fact-time")
        self.type_at_end("FADD sum, sum, nothing")
        self.assertIn("nothing", self.settle("failed"))
        self.assertEqual(
            page.get_attribute(".problem.error", "data-line"), str(ONE_SHORT_TEXT.count("\n") + 1)
        )
        self.assertEqual(self.text(".at-error"), "nothing")
        for _ in "nothing":
            page.keyboard.press("Backspace")
        page.keyboard.type("1; STG data[4*id], sum")
        self.settle()
        self.assertEqual(page.locator(".problem").count(), 0)
        self.assertNotEqual(self.text("#fact-time"), before)
        for tab, picture in (
            ("timeline", "timeline-chart"),
            ("registers", "registers-map"),
            ("code", "listing-view"),
        ):
            page.click(f"#tab-{tab}")
            expect(page.locator(f"#{picture} svg")).to_be_visible()

    def test_sliding_pinning_sharing_and_going_back(self):
        page = self.open(file=ONE_SHORT, gpu="toy", caps="16")
        slider = page.locator("#cap").bounding_box()
        page.mouse.click(slider["x"] + 0.3 * slider["width"], slider["y"] + slider["height"] / 2)
        self.settle()
        cap = f"cap={page.input_value('#cap')}"
        self.assertNotEqual(cap, "cap=16")
        pinned, slower = cycles("--variant", cap), cycles("--variant", cap, "--set", "l2.latency=99")
        self.assertEqual(self.text("#fact-time"), pinned)

        page.click("#pin")
        page.click("#machine summary")
        page.fill("[name='l2.latency']", "99")
        self.type_at_end("# é ☃ & % + #")
        self.settle()
        self.assertRegex(
            self.text("#comparison"), f"(?s)slower.*Pinned {cap}{pinned}.*l2.latency=99, edited{slower}"
        )
        self.assertEqual(page.locator("#time-chart .pinned").count(), 3)
        page.click("#tab-timeline")
        page.click("#forward")
        page.click("#theme")
        self.settle()
        shown = [self.code(), self.text("#comparison"), self.text("#schedulers")]
        link = self.shared_link()
        self.assertEqual(link, page.url)

        page.go_back()
        expect(page.locator("#comparison")).not_to_contain_text("edited")
        self.assertEqual(self.code(), ONE_SHORT_TEXT)
        page.go_back()
        expect(page.locator("#fact-time")).to_have_text(pinned)
        page.go_forward()
        expect(page.locator("[name='l2.latency']")).to_have_value("99")

        page = self.visit(link)
        self.settle()
        self.assertEqual([self.code(), self.text("#comparison"), self.text("#schedulers")], shown)
        self.assertEqual(page.get_attribute("html", "data-theme"), "dark")
        page.click("#swap")
        expect(page.locator("#change")).to_contain_text("faster")
        self.assertEqual(self.code(), ONE_SHORT_TEXT)
        page.select_option("#gpu", "h100")
        self.settle()
        self.assertIn("do not compare", self.text("#change"))
        self.assertEqual(page.locator("#time-chart .pinned").count(), 0)

    def test_neither_a_reload_nor_a_swap_loses_a_keystroke(self):
        page = self.open(trace=ONE_SHORT_TEXT, gpu="toy", caps="16")
        page.click("#pin")
        self.settle()
        page.evaluate("window.earlier = [history.state, '', location.href]")
        self.type_at_end("# just typed")
        self.settle()
        page.evaluate(
            "history.replaceState(...earlier)"
        )  # as if the reload had begun before the address caught up
        page.reload()
        self.settle()
        self.assertEqual(self.code(), ONE_SHORT_TEXT + "# just typed")
        page.select_option("#file", "workloads/lessons/chain.trace")
        self.settle()
        page.click("#swap")
        page.select_option("#file", "kernel-2.trace")
        self.assertEqual(self.code(), ONE_SHORT_TEXT + "# just typed")

    def test_a_long_sweep_can_be_stopped(self):
        page = self.open(trace=ENDLESS, gpu="toy", flags="--grid 0")
        page.evaluate(WATCH_WORKERS)
        for stop, status in (
            (lambda: page.click("#stop"), "stopped"),
            (lambda: page.keyboard.press("Escape"), "stopped"),
            (lambda: page.fill("#flags", "--grid 0"), "failed"),
        ):
            page.fill("#flags", "")
            page.fill("#flags", "--exact")
            self.await_element("body[data-worker=busy]")
            stop()
            self.settle(status)
            self.assertEqual(page.get_attribute("body", "data-worker"), "ended")
        page.select_option("#file", ONE_SHORT)
        self.assertEqual(self.settle(), sweep("--gpu", "toy")["verdict"])

    def test_the_keyboard_reaches_everything(self):
        page = self.open(file=ONE_SHORT, gpu="toy", caps="16,20", variant="cap=16")
        reached = set()
        for _ in range(30):
            page.keyboard.press("Tab")
            reached.add(page.evaluate("document.activeElement.closest('[id]').id"))
        self.assertLessEqual(
            {"share", "open", "editor", "cap", "gpu", "stop", "pin", "variants", "tab-time"}, reached
        )
        self.assertEqual(self.code(), ONE_SHORT_TEXT)
        for keys, selector, text in (
            ("Alt+Shift+C ArrowRight", "#fact-regs", "17"),
            ("Alt+Shift+P Alt+Shift+R [", "#change", "faster"),
            ("ArrowRight", "#tabs [aria-selected=true]", "Timeline"),
            ("Alt+Shift+E # t ]", ".CodeMirror-code", "#t]"),
        ):
            for key in keys.split():
                page.keyboard.press(key)
                self.settle()
            self.assertIn(text, self.text(selector))

    def test_a_tablet_shows_it_all_either_way_up(self):
        device = {"viewport": {"width": 768, "height": 1024}, "has_touch": True, "is_mobile": True}
        page = self.open(device)
        for width, height in ((768, 1024), (1024, 768)):
            page.set_viewport_size({"width": width, "height": height})
            for part in ("#pages", "#editor", "#cap", "#verdict", "#share", "#pin"):
                expect(page.locator(part)).to_be_in_viewport(ratio=1)
            self.assertGreaterEqual(page.locator("#pin").bounding_box()["height"], 40)
        page.tap("#variants button >> nth=0")
        expect(page.locator("#cap-name")).to_have_text("default")


class Files(LabTest):
    def test_files_as_people_save_them(self):
        expected = sweep("--gpu", "toy")["verdict"]
        page = self.open(trace="", gpu="toy")
        self.assertIn("regsim trace 2", self.text("#why"))
        for index, (encoding, line_end) in enumerate(
            (("utf-8-sig", "\r\n"), ("utf-16", "\r"), ("utf-16-be", "\n"), ("latin-1", "\n"))
        ):
            self.choose_file(
                f"my k{index}.txt", (ONE_SHORT_TEXT + "# é\n\0").replace("\n", line_end).encode(encoding)
            )
            expect(page.locator("#file")).to_have_value(f"my k{index}.txt")
            self.assertEqual(self.settle(), expected)
        self.choose_file("k.gz", gzip.compress(ONE_SHORT_TEXT.encode(), mtime=0))
        expect(page.locator("#notices")).to_contain_text("k.gz is not UTF-8 or UTF-16 text")
        self.choose_file("k.cu", b"__global__ void k(float *x) { *x = 1; }\n")
        expect(page.locator("#verdict")).to_contain_text("do not run in a browser")

    def test_a_model_file_becomes_the_gpu(self):
        page = self.open(file=ONE_SHORT, gpu="h100", caps="24", variant="default")
        self.choose_file("mine.ini", command("gpus", "toy", "--set", "sm.max_warps=3").stdout.encode())
        expect(page.locator("[name='sm.max_warps']")).to_have_value("3")
        expect(page.locator("#facts")).to_contain_text("3 of 3 warps")

    def test_a_file_too_large_for_a_link_is_named_and_survives_a_reload(self):
        noise = random.Random(1)
        text = ONE_SHORT_TEXT + "".join(f"# {noise.randbytes(40).hex()}\n" for _ in range(10000))
        path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "large.trace"
        path.write_text(text)
        page = self.open(trace=ONE_SHORT_TEXT, gpu="toy")
        self.drop_file(path)
        page.fill("#caps", "12")
        verdict = self.settle()
        self.assertIn("Too large for a link, but kept in this tab: large.trace", self.text("#notices"))
        page.reload()
        self.assertEqual(self.settle(), verdict)
        self.assertTrue(self.code() == text)

        self.visit(self.shared_link())
        self.assertIn("does not hold large.trace", self.settle("failed"))
        self.drop_file(path)
        expect(self.page.locator("#verdict")).to_have_text(verdict)


class Links(LabTest):
    def test_text_from_a_link_stays_text(self):
        trace = f'regsim trace 2\ngrid 1\nblock 32\nassume "data" 0.1 "{MARKUP}"\nMOV a, RZ # {MARKUP}\n'
        name, lesson = f"{MARKUP}.trace".replace("/", ""), "workloads/lessons/1-hiding-latency.md"
        files = {name: trace, lesson: MARKUP, "__proto__": MARKUP}
        pin = {"setup": {"file": name, "gpu": "toy", "variant": "default"}, "files": files}
        notes = {f"{lesson}#{step}.guess0": MARKUP for step in range(5)}
        packed = texts({"version": 1, "files": files, "pin": pin, "notes": notes})
        page = self.open(file=name, gpu="toy", texts=packed, page=lesson, student=MARKUP)
        self.settle()
        self.assertIn(MARKUP, self.text("#assumptions"))
        self.assertIn("Hiding latency", self.text("#text h1"))
        self.await_element(".check")
        self.assertEqual(page.locator("img, body script:not(body > script)").count(), 0)

        fields = [
            "trace",
            "file",
            "gpu",
            "caps",
            "flags",
            "set",
            "variant",
            "view",
            "cycle",
            "tab",
            "theme",
            "page",
        ]
        page = self.open(**dict.fromkeys(fields, MARKUP))
        self.assertIn(MARKUP, self.text("#text"))
        self.assertEqual(page.locator("img, body script:not(body > script)").count(), 0)

        planted = {"file": "/tmp/page.html", "trace": '<script id="data" type="application/json">{}<'}
        page.goto(f"{LAB.as_uri()}#{urlencode(planted)}")
        self.assertIn("/tmp/page.html", self.settle("failed"))

    def test_a_damaged_link_says_so(self):
        whole = texts({"version": 1, "files": {ONE_SHORT: ONE_SHORT_TEXT + "# mine"}})
        page = self.open(file=ONE_SHORT, gpu="toy", caps="16")
        noise = random.Random(2)
        cases = [(whole[: noise.randrange(1, len(whole) - 4)], "cut short") for _ in range(4)]
        cases += [(texts(None), "cannot be read"), (texts({"version": 2}), "newer version")]
        cases += [(texts({"version": 1, "files": {"k": " " * (33 << 20)}}), "more than 32 MiB")]
        for damaged, message in cases:
            page.goto(f"{page.url.split('#')[0]}#texts={damaged}")
            expect(page.locator("#notices")).to_contain_text(message)
            page.goto(f"{page.url.split('#')[0]}#texts={whole}")
            expect(page.locator("#notices")).to_be_empty()
            self.assertTrue(self.code().endswith("# mine"))
        self.settle()

    def test_fuzzed_links_break_nothing(self):
        noise = random.Random(5)
        odd = [None, 0, -1e99, True, "", "../..", "\0", MARKUP, [], [[]], {}, {"__proto__": {"file": 1}}]

        def mutated(value):
            if noise.random() < 0.2:
                return noise.choice(odd)
            return {key: mutated(part) for key, part in value.items()} if isinstance(value, dict) else value

        files = {"k.trace": "regsim trace 1\ngrid 1\nblock 32\nMOV a, RZ\n"}
        setup = {"file": "k.trace", "gpu": "toy", "variant": "default", "set": [], "caps": "", "flags": ""}
        state = {"version": 1, "files": files, "pin": {"setup": setup, "files": files}, "notes": {"a": "b"}}
        fields = {"file": "k.trace", "gpu": "toy", "caps": "16", "cycle": "3", "tab": "timeline", "view": "0"}
        page = self.open(**fields, texts=texts(state))
        for _ in range(20):
            link = {key: mutated(value) for key, value in fields.items()} | {"texts": texts(mutated(state))}
            page.goto(f"{LAB.as_uri()}#{urlencode(link)}")
            self.assertTrue(self.settle(status=None), link)
