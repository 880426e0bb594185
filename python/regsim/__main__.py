"""The `regsim` command: the bundled program, told where wheels have put NVIDIA's tools."""

import os
import signal
import sys
from typing import NoReturn

from ._files import BUNDLED_LIBRARIES, built_file, tool_path


def _extend(variable: str, folders: str) -> None:
    os.environ[variable] = ":".join(filter(None, [os.environ.get(variable), folders]))


def main() -> NoReturn:
    _extend("REGSIM_TOOL_PATH", tool_path())
    # `record` loads its stand-in runtime through a link, from where that cannot find a repaired wheel's libraries.
    if BUNDLED_LIBRARIES.is_dir():
        _extend("LD_LIBRARY_PATH", str(BUNDLED_LIBRARIES))
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    program = str(built_file("bin", "regsim"))
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
