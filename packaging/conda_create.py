"""Create a conda environment from conda-forge, for `./dev cuda` on a machine with no conda client.

usage: conda_create.py PREFIX DOWNLOADS SPEC...
"""

import asyncio
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def create(prefix: Path, downloads: Path, specs: list[str]) -> None:
    gateway = Gateway(cache_dir=downloads)
    records = await solve(["conda-forge"], specs, gateway=gateway, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, cache_dir=downloads, show_progress=False)


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
