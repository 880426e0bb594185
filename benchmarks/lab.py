#!/usr/bin/env python3
"""Times the sweep of each of the lessons' traces in the browser lab, from the choice of the file to the pictures.

It needs `./dev web`, Debian's chromium-headless-shell, and Playwright from PyPI. The CPU time is that of all the page's threads, so it bounds
the wait on an idle machine from above, and a busy machine changes it little.
"""

import time
from pathlib import Path

from playwright.sync_api import sync_playwright  # type: ignore[import-not-found,unused-ignore]

ROOT = Path(__file__).resolve().parent.parent
SETTLED = "#results[data-status=done], #results[data-status=failed]"


def main() -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium-headless-shell")
        session, page = browser.new_browser_cdp_session(), browser.new_page()
        page.set_default_timeout(600_000)

        def cpu_seconds() -> float:
            processes = session.send("SystemInfo.getProcessInfo")["processInfo"]
            return float(sum(process["cpuTime"] for process in processes if process["type"] == "renderer"))

        print(f"{'':40}{'CPU ms':>8}{'wall ms':>9}")
        for path in [None, *sorted(ROOT.glob("workloads/lessons/**/*.trace"))]:
            cpu, wall = cpu_seconds(), time.monotonic()
            if path:
                page.select_option("#file", str(path.relative_to(ROOT)))
            else:
                page.goto((ROOT / "build/web/index.html").as_uri() + "#file=workloads/traces/streaming.trace")
            page.wait_for_selector(SETTLED)
            name = str(path.relative_to(ROOT / "workloads/lessons")) if path else "opening the page"
            print(
                f"{name:40}{1000 * (cpu_seconds() - cpu):8.0f}{1000 * (time.monotonic() - wall):9.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
