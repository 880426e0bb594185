"""Where the library, the command and NVIDIA's wheels are."""

import importlib.util
import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
BUNDLED_LIBRARIES = _PACKAGE.with_name("regsim.libs")  # auditwheel's folder

# The folders of tools in each package, the better first.
_TOOL_FOLDERS = {"nvidia": ("cu[0-9]*/bin", "cuda_*/bin"), "triton": ("backends/nvidia/bin",)}


def built_file(folder: str, name: str) -> Path:
    """The wheel's own, or that of the checkout which the package is imported from."""
    checkout = _PACKAGE.parents[1]
    is_checkout = _PACKAGE.parent.name == "python" and (checkout / "CMakeLists.txt").exists()
    return checkout / "build" / name if is_checkout else _PACKAGE / folder / name


def input_path(path: str | os.PathLike[str]) -> str | os.PathLike[str]:
    """As for the command, "workloads/..." names a bundled file where there is no other."""
    bundled = _PACKAGE / "share/regsim" / path
    is_bundled = os.fspath(path).startswith("workloads/") and not os.path.lexists(path) and bundled.exists()
    return bundled if is_bundled else path


def tool_path() -> str:
    """Folders with colons between. It imports neither package."""
    folders: list[Path] = []
    for package, patterns in _TOOL_FOLDERS.items():
        spec = importlib.util.find_spec(package)
        for pattern in patterns:
            for root in (spec and spec.submodule_search_locations) or ():
                folders += sorted(Path(root).glob(pattern), reverse=True)
    return ":".join(map(str, folders))
