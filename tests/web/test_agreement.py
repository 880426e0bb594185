"""The lab's predictions against the command's."""

import json
import shlex
import tempfile
from pathlib import Path

from playwright.sync_api import expect
from rig import ROOT, LabTest, command

LISTING = ROOT / "tests/web/kernel.sass"
LAUNCH = "--grid 264 --block 128 --arg i32:1000 --arg buf:f32:65536 --arg buf:i32:65536:rand=0..1000"
TOLERANCE = 0.001
SLOW = ("divergent", "unrolled_xor")


class Agreement(LabTest):
    def assert_agrees(self, folder=ROOT):
        """The tab of text has the command line, any warnings, and with --json the JSON."""
        self.settle()
        line, rest = self.text("#transcript").split("\n", 1)
        ours = json.loads(rest[rest.index("{\n") :])
        theirs = json.loads(command(*shlex.split(line)[2:], folder=folder).stdout)
        self.assertEqual(ours["warnings"], theirs["warnings"])
        self.assertEqual(self.text("#verdict"), theirs["verdict"])
        for our, their in zip(ours["variants"], theirs["variants"], strict=True):
            for field in ("name", "status", "regs", "spill_store_bytes", "warp_insts"):
                self.assertEqual(our.get(field), their.get(field), field)
            if their["status"] == "ok":
                self.assertAlmostEqual(our["time_us"] / their["time_us"], 1, delta=TOLERANCE)

    def test_the_examples(self):
        page = self.open()
        for path in sorted(path for path in ROOT.glob("workloads/traces/*.trace") if path.stem not in SLOW):
            with self.subTest(path.name):
                file = path.relative_to(ROOT)
                page.evaluate(f"location.hash = 'file={file}&caps=32&flags=--json'")
                expect(page.locator("#transcript")).to_contain_text(str(file))
                self.assert_agrees()

    def test_a_dropped_listing_and_its_export(self):
        page = self.open(trace="", gpu="toy")
        self.drop_file(LISTING)
        self.assertIn("needs a launch", self.settle("failed"))
        page.fill("#caps", "24")
        page.fill("#flags", f"{LAUNCH} --json")
        self.assert_agrees(LISTING.parent)

        exported = Path(self.enterContext(tempfile.TemporaryDirectory())) / "exported.trace"
        command("trace", LISTING, *LAUNCH.split(), "-o", exported)
        page.select_option("#gpu", "toy")
        self.drop_file(exported)
        self.assertEqual(page.input_value("#gpu"), "h100")
        page.fill("#caps", "24")
        page.fill("#flags", "--json")
        self.assert_agrees(exported.parent)

        self.choose_file("rounded.sass", LISTING.read_bytes().replace(b" FFMA ", b" FFMA.RZ ", 1))
        expect(page.locator("#file")).to_have_value("rounded.sass")
        page.fill("#caps", "24")
        page.fill("#flags", LAUNCH)
        self.settle()
        self.assertIn("assuming that it rounds to the nearest", self.text("#warnings"))
