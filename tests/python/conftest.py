import json
import subprocess
import sys

import pytest


@pytest.fixture
def command():
    def run(*words):
        done = subprocess.run(
            [sys.executable, "-m", "regsim", *map(str, words), "--json"], capture_output=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture(scope="session", autouse=True)
def triton_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRITON_CACHE_DIR", str(tmp_path_factory.mktemp("triton")))
        yield
