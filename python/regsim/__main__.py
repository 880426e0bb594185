"""The `regsim` command: the bundled program, told where wheels have put NVIDIA's tools."""

import os
import signal
import sys
from typing import NoReturn

from ._files import built_file, tool_path


def main() -> NoReturn:
    folders = ":".join(filter(None, [os.environ.get("REGSIM_TOOL_PATH"), tool_path()]))
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    program = str(built_file("bin", "regsim"))
    os.execve(program, [program, *sys.argv[1:]], {**os.environ, "REGSIM_TOOL_PATH": folders})


if __name__ == "__main__":
    main()
