#!/usr/bin/env python3
"""In an installed tree that has been moved: the lessons' commands run, links lead somewhere, and no answers ship."""

import subprocess
import sys
import tempfile
from pathlib import Path

from examples import PROGRAM, ROOT, SKIPPED, Page


def check(prefix, scratch):
    lessons = sorted(prefix.glob("share/regsim/workloads/lessons/[0-9]*.md"))
    assert len(lessons) == len(list(ROOT.glob("workloads/lessons/[0-9]*.md")))
    answers = (ROOT / "tests/lessons/answers.md").read_bytes().splitlines()
    telltale = max(answers, key=len)
    for path in prefix.rglob("*"):
        assert not (path.is_file() and telltale in path.read_bytes()), f"{path} holds the answers"
    seen_through_link = prefix.glob("share/doc/regsim/workloads/lessons/*.md")
    pages = []
    for path in {*prefix.rglob("*.md"), *seen_through_link}:
        pages.append(Page(path, Path(tempfile.mkdtemp(dir=scratch)), False, prefix / "bin/regsim"))
        if path in lessons:
            pages[-1].check()
        else:
            pages[-1].check_links()
    print(f"{len(pages)} pages, {sum(page.ran for page in pages)} commands")
    if any(page.failed for page in pages):
        return 1
    return SKIPPED if any(page.skipped for page in pages) else 0


def main():
    with tempfile.TemporaryDirectory() as scratch:
        first = Path(scratch, "installed")
        subprocess.run(
            ["cmake", "--install", PROGRAM.parent, "--prefix", first], check=True, capture_output=True
        )
        return check(first.rename(Path(scratch, "moved here")), scratch)


if __name__ == "__main__":
    sys.exit(main())
