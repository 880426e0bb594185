#!/usr/bin/env python3
"""assemble.py BUILD SOURCES OUTPUT: joins the lab's scripts, WebAssembly and lessons into one index.html.

A page that is opened from a folder may not fetch, import or start a worker from another file, so it holds them all.
"""

import base64
import gzip
import hashlib
import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MOST_BYTES = 3_000_000
BUNDLED = {
    "docs": ["*.md"],
    "workloads/lessons": ["[0-9]*.md", "README.md", "**/*.trace", "*.exercises", "*.cu", "*.cuh"],
    "workloads/traces": ["*.trace", "README.md"],
}
PACKAGES = {
    "codemirror": "/usr/share/javascript/codemirror/lib/codemirror.js",
    "codemirror-files": "/usr/share/javascript/codemirror",
    "marked": "/usr/share/javascript/marked/marked.umd.js",
}


def bundle(entry: str, build: Path) -> str:
    aliases = {**PACKAGES, "regsim-core": build / "core.js"}
    command = ["esbuild", entry, "--bundle", "--minify", "--target=es2022", "--log-level=error"]
    command += [f"--alias:{name}={path}" for name, path in aliases.items()]
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def packed(data: bytes) -> str:
    return base64.b64encode(gzip.compress(data, mtime=0)).decode()


def bundled_files() -> dict[str, str]:
    paths = [
        path
        for folder, patterns in BUNDLED.items()
        for each in patterns
        for path in (ROOT / folder).glob(each)
    ]
    return {str(path.relative_to(ROOT)): path.read_text() for path in sorted(paths)}


def model_keys() -> dict[str, dict[str, object]]:
    """What each value of a GPU model means, and the words that it may be."""
    keys: dict[str, dict[str, object]] = {}
    table = (ROOT / "sim/model/parameters.def").read_text()
    table = table.replace("FIXED_LATENCY(", "PARAMETER(latency, ")
    for kind, section, name, rest in re.findall(
        r'^([A-Z_]+)\((?:\d+, )?(\w+), (\w+),(.*")\)$', table, re.MULTILINE
    ):
        texts = re.findall(r'"([^"]*)"', rest)
        choices = texts.pop(0).split() if "CHOICE" in kind else []
        keys[f"{section}.{name}"] = {"meaning": "".join(texts), "choices": choices}
    return keys


def report_parts() -> str:
    page = (ROOT / "sim/report/page/index.html").read_text()
    return page[page.index("<main>") : page.index("</main>") + len("</main>")]


def licences(sources: Path) -> str:
    texts = {
        "CodeMirror": Path("/usr/share/doc/libjs-codemirror/copyright"),
        "Marked": Path("/usr/share/doc/libjs-marked/copyright"),
        "Emscripten, with musl and LLVM's runtime libraries": Path("/usr/share/doc/emscripten/copyright"),
        "xxHash": Path("/usr/share/doc/libxxhash-dev/copyright"),
        "Jansson": sources / "jansson/LICENSE",
        "inih": sources / "libinih/LICENSE.txt",
        "liblzma": sources / "xz-utils/COPYING.0BSD",
    }
    return "".join(f"{'=' * 20} {name}\n\n{path.read_text()}\n" for name, path in texts.items())


def main() -> None:
    build, sources, output = map(Path, sys.argv[1:])
    script = bundle("web/lab/main.js", build)
    assets = {"worker": bundle("web/core/worker.js", build), "files": bundled_files(), "keys": model_keys()}
    parts = {
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "style": bundle("web/lab/lab.css", build),
        "report": report_parts(),
        "assets": packed(json.dumps(assets).encode()),
        "core": packed((build / "core.wasm").read_bytes()),
    }
    page = re.sub(
        r"\{\{(\w+)\}\}", lambda name: parts[name[1]], (ROOT / "web/lab/index.html").read_text()
    ).encode()
    if len(page) > MOST_BYTES:
        sys.exit(f"the lab has grown to {len(page):,} bytes; it may have {MOST_BYTES:,}")
    output.mkdir(parents=True, exist_ok=True)
    (output / "index.html").write_bytes(page)
    (output / "licences.txt").write_text(licences(sources))


if __name__ == "__main__":
    main()
