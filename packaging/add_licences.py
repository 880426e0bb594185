"""Adds to a repaired wheel the licences of the Debian libraries that auditwheel has copied into it."""

import re
import sys
import tempfile
from pathlib import Path
from subprocess import check_output, run

SOURCES = """\
regsim.libs holds these libraries, as Debian built them, but for their names and search paths.
The source of each is at https://snapshot.debian.org/binary/NAME/, under this version:

{packages}

regsim/bin/regsim and regsim/bin/regsim-probe link GSL, so the GPL, version 3 or later, governs those programs.
regsim/lib/libregsim.so does not link it.
"""


def licence_texts(package: str) -> dict[str, bytes]:
    """Its copyright file, and the common licences that this refers to instead of quoting."""
    notice = Path("/usr/share/doc", package, "copyright").read_bytes()
    common = {name.decode() for name in re.findall(rb"/usr/share/common-licenses/([\w.-]*\w)", notice)}
    if any(name.startswith("LGPL") for name in common):
        common.add("GPL-3")  # version 3 of the LGPL only amends it
    texts = {
        f"common-licenses/{name}": Path("/usr/share/common-licenses", name).read_bytes() for name in common
    }
    return texts | {f"{package}.copyright": notice}


def package_of(library: Path) -> str:
    """auditwheel has put a digest into the name. Its own list of packages misses those under /lib."""
    name = re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name)
    return check_output(["dpkg-query", "--search", f"*/{name}"], text=True).partition(":")[0]


def add_licences(tree: Path) -> None:
    (info,) = tree.glob("*.dist-info")
    packages = sorted({package_of(library) for library in tree.glob("regsim.libs/*")})
    listed = check_output(["dpkg-query", "--show", *packages], text=True).strip()
    texts = {"SOURCES": SOURCES.format(packages=listed).encode()}
    for package in packages:
        texts |= licence_texts(package)
    (info / "licenses/common-licenses").mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (info / "licenses" / name).write_bytes(text)


def main(wheel: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        run([sys.executable, "-m", "wheel", "unpack", "--dest", folder, wheel], check=True)
        (tree,) = Path(folder).iterdir()
        add_licences(tree)
        run([sys.executable, "-m", "wheel", "pack", "--dest-dir", wheel.parent, tree], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
