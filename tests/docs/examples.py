#!/usr/bin/env python3
"""Run the commands in the manual's console blocks, and compare what they print with what the pages show.

usage: examples.py [--update] [PAGE...]

Each line that a page shows must be in the output, in order; a line of "..." stands for any lines left out.
With --update the pages are rewritten to show today's output. $REGSIM_PROGRAM is the program to run.
"""

import argparse
import difflib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("REGSIM_PROGRAM", ROOT / "build" / "regsim")).resolve()
BLOCK = re.compile(r"^```console\n(.*?)^```$", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"^```.*?^```$|`[^`\n]+`", re.MULTILINE | re.DOTALL)
EXAMPLE = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
ELLIPSIS = "..."
MISSING_TOOL_STATUSES = (3, 127)
SKIPPED = 77
CUDA_TOOLS = ("nvcc", "ptxas", "nvdisasm", "cuobjdump")


def is_excerpt(shown, printed):
    unread = iter(printed)
    return all(line in unread for line in shown if line.strip() not in ("", ELLIPSIS))


def refreshed(shown, printed):
    """The whole output, or where the page shows an excerpt, the likeliest successor of each of its lines."""
    if ELLIPSIS not in map(str.strip, shown):
        return printed
    lines = []
    for line in shown:
        if line.strip() not in ("", ELLIPSIS) and printed:
            line = difflib.get_close_matches(line, printed, n=1, cutoff=0)[0]
            printed = printed[printed.index(line) + 1 :]
        lines.append(line)
    return lines


class Page:
    """A page's examples run in order in one folder, which looks like the project's root unless regsim is installed."""

    def __init__(self, path, folder, update, installed_program=None):
        self.path, self.folder, self.update = path, folder, update
        self.program = installed_program or PROGRAM
        self.ran = self.failed = self.skipped = 0
        self.skipped_in_block = False
        for name in () if installed_program else ("docs", "models", "tests", "validate", "workloads"):
            (folder / name).symlink_to(ROOT / name)

    def run(self, command):
        environment = dict(os.environ, PATH=f"{self.program.parent}:{os.environ['PATH']}", COLUMNS="")
        result = subprocess.run(
            ["bash", "-c", command.replace("./dev run ", "regsim ")],
            cwd=self.folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            check=False,
        )
        return result.returncode, [line.rstrip() for line in result.stdout.splitlines()]

    def fail(self, command, problem, lines):
        self.failed += 1
        print(f"{self.path}: {problem}\n$ {command}", *lines, sep="\n")

    def check_example(self, example):
        command, shown = example[1], [line.rstrip() for line in example[2].splitlines()]
        if re.match(r"\./dev (?!run )", command) or self.skipped_in_block:
            return example[0]
        status, printed = self.run(command)
        if status in MISSING_TOOL_STATUSES and (status == 127 or not all(map(shutil.which, CUDA_TOOLS))):
            print(f"{self.path}: skipped, as a tool is missing: {command}")
            self.skipped += 1
            self.skipped_in_block = True
            return example[0]
        self.ran += 1
        shows_error = any(line.startswith("regsim: ") for line in shown)
        if status and not shows_error:
            self.fail(command, f"exit status {status}", printed)
        elif not is_excerpt(shown, printed):
            if self.update:
                return f"$ {command}\n" + "".join(line + "\n" for line in refreshed(shown, printed))
            changes = difflib.unified_diff(shown, refreshed(shown, printed), "shown", "printed", lineterm="")
            self.fail(command, "other output; `tests/docs/examples.py --update` rewrites the page", changes)
        return example[0]

    def check_block(self, block):
        self.skipped_in_block = False
        return f"```console\n{EXAMPLE.sub(self.check_example, block[1])}```"

    def check(self):
        text = self.path.read_text(encoding="utf-8")
        checked = BLOCK.sub(self.check_block, text)
        if checked != text:
            self.path.write_text(checked, encoding="utf-8")
        self.check_links()

    def check_links(self):
        """A browser drops each ".." with the name before it, and the system follows links first."""
        text = self.path.read_text(encoding="utf-8")
        for target in re.findall(r"\]\((?!\w+:)([^)#\s]+)", CODE.sub("", text)):
            path = self.path.parent / target
            if not (path.exists() and os.path.exists(os.path.normpath(path))):
                self.failed += 1
                print(f"{self.path}: the link to {target} leads nowhere")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--update", action="store_true")
    parser.add_argument("pages", nargs="*", type=Path)
    options = parser.parse_args()
    patterns = ("README.md", "docs/**/*.md", "workloads/**/*.md")
    pages = []
    for path in options.pages or [path for pattern in patterns for path in sorted(ROOT.glob(pattern))]:
        with tempfile.TemporaryDirectory() as folder:
            pages.append(Page(path, Path(folder), options.update))
            pages[-1].check()
    ran, failed, skipped = (
        sum(getattr(page, count) for page in pages) for count in ("ran", "failed", "skipped")
    )
    print(f"{ran} commands ran, {failed} failed, {skipped} skipped")
    if failed or not (ran or options.pages):
        return 1
    return SKIPPED if skipped else 0


if __name__ == "__main__":
    sys.exit(main())
