"""Every lesson's commands and exercises."""

import base64
import gzip
import json
import re
import tempfile
from pathlib import Path

from playwright.sync_api import expect
from rig import LAB, ROOT, LabTest, command

LESSONS = sorted(ROOT.glob("workloads/lessons/[0-9]*.md"))
FIRST = "workloads/lessons/1-hiding-latency.md"
NEEDS_THE_COMMAND = re.compile(r"^regsim (calibrate|validate|record|mark)|\.cu\b")
SET = """regsim exercises 1
title <b>Chains</b>
vary length 20..60:5
flags --gpu toy
trace chain
    regsim trace 2
    grid 1
    block 32
    input x
    for i in 1..${length} { FMUL x, x, x }
end
run alone = chain
exercise length
    ask <img src=x onerror=alert(1)> What is twice ${length}?
    answer 2*length
exercise slower
    ask Make it slower.
    show alone
    goal yours.cycles > alone.cycles
"""


class Lessons(LabTest):
    def test_every_command_prints_what_the_command_prints(self):
        page = self.open(student="Ada")
        self.assertGreaterEqual(len(LESSONS), 8)
        for lesson in LESSONS:
            page.select_option("#pages", str(lesson.relative_to(ROOT)))
            lines = re.findall(r"^\$ (regsim .*)", lesson.read_text(), re.MULTILINE)
            sets = [line for line in lines if line.startswith("regsim exercises")]
            runnable = [line for line in lines if line not in sets and not NEEDS_THE_COMMAND.search(line)]
            self.assertEqual(
                [text.strip() for text in page.locator(".command code").all_text_contents()], runnable
            )
            for line, box in zip(runnable, page.locator(".command").all(), strict=True):
                with self.subTest(line):
                    box.locator("button").dispatch_event("click")
                    theirs = command(*line.split()[1:])
                    self.await_element("#text:not(:has(.command[data-status=running]))")
                    self.assertEqual(box.locator(".output").text_content(), theirs.stderr + theirs.stdout)
                    self.settle()
            for line in sets:
                theirs = json.loads(command("exercises", line.split()[2], "--seed", "Ada", "--json").stdout)
                questions = [exercise["question"] for exercise in theirs["exercises"]]
                expect(page.locator("[data-exercise] > p:first-child")).to_have_text(questions)

    def test_a_step_is_predicted_then_run_then_explained(self):
        page = self.open(page=FIRST)
        explanation = page.locator(".explanation").first
        expect(page.locator("#verdict")).to_be_hidden()
        expect(explanation).not_to_have_attribute("open", "")
        page.fill("blockquote textarea >> nth=0", "about 160")
        page.click(".command button >> nth=0")
        expect(explanation).to_have_attribute("open", "")
        expect(page.locator("#timeline-chart svg")).to_be_visible()
        expect(page.locator(".output mark").first).to_be_visible()
        self.settle()
        page.go_back()
        expect(page.locator("#verdict")).to_be_hidden()
        page.reload()
        expect(page.locator("blockquote textarea").first).to_have_value("about 160")
        expect(explanation).to_have_attribute("open", "")

    def test_a_lecturers_set_goes_out_as_a_link_and_comes_back_as_a_sheet(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "week.exercises").write_text(SET)
        page = self.open()
        self.choose_file("week.exercises", SET.encode())
        expect(page.locator(".student")).to_be_visible()

        page = self.visit(self.shared_link())
        page.fill(".student", "Grace Hopper")
        question = self.text("[data-exercise=length] p")
        self.assertIn("<img", question)
        twice = 2 * int(re.search(r"twice (\d+)", question)[1])
        page.fill("[data-exercise=length] input", str(twice + 7))
        page.click(".check")
        expect(page.locator(".mark strong")).to_have_text(["wrong", "blank"])
        page.fill("[data-exercise=length] input", str(twice))
        self.assertEqual(page.locator(".mark, .score").all_text_contents(), ["", "", ""])
        page.click("text=Edit your answer")
        self.type_at_end("\nFADD x, x, x")
        self.settle()

        page = self.visit(self.shared_link())
        page.click(".check")
        expect(page.locator(".score")).to_have_text("2 of 2 points")
        with page.expect_download() as saving:
            page.click(".hand-in")
        saving.value.save_as(folder / "sheet.txt")
        (sheet,) = json.loads(command("mark", "week.exercises", "sheet.txt", "--json", folder=folder).stdout)[
            "sheets"
        ]
        self.assertEqual((sheet["seed"], sheet["score"], sheet["notes"]), ("grace hopper", 2, None))

        page.click("#share")
        page.uncheck("#with-answers")
        expect(page.locator("#link")).not_to_have_value(re.compile("student="))
        packed = page.input_value("#link").split("texts=")[1]
        shared = json.loads(gzip.decompress(base64.urlsafe_b64decode(packed + "==")))
        self.assertEqual((shared["files"], shared["notes"]), ({"week.exercises": SET}, {}))
        page.keyboard.press("Escape")

        page.fill(".student", "Ada")
        self.assertNotEqual(self.text("[data-exercise=length] p"), question)
        page.click(".check")
        expect(page.locator(".mark strong")).to_have_text(["blank", "blank"])

    def test_the_worked_answers_are_not_in_the_page(self):
        packed = re.search(r'<script id="assets"[^>]*>([^<]+)', LAB.read_text())[1]
        files = json.loads(gzip.decompress(base64.b64decode(packed)))["files"]
        self.assertIn(FIRST, files)
        telltale = max((ROOT / "tests/lessons/answers.md").read_text().splitlines(), key=len)
        self.assertEqual([path for path, text in files.items() if telltale in text], [])
