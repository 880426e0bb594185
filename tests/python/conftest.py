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
