"""Checks a repaired wheel, from an environment that has only it, NumPy and NVIDIA's wheel of nvdisasm."""

import json
import os
import subprocess
import sys
import unittest
from pathlib import Path

import regsim

PACKAGE = Path(regsim.__file__).parent
COMMAND = Path(sys.executable).with_name("regsim")
ON_EVERY_SYSTEM = ("libc.", "libm.", "libgcc_s.", "libstdc++.", "libz.", "ld-linux")


def output(*words, **options):
    return subprocess.run(words, check=True, capture_output=True, text=True, **options).stdout


class Installed(unittest.TestCase):
    def test_it_is_typed_and_installed(self):
        self.assertTrue((PACKAGE / "py.typed").exists() and PACKAGE.is_relative_to(sys.prefix))

    def test_it_has_the_exercises_without_their_answers(self):
        answers = (Path(__file__).parents[1] / "lessons/answers.md").read_bytes()
        telltale = max(answers.splitlines(), key=len)
        files = [file for file in PACKAGE.rglob("*") if file.is_file()]
        self.assertIn(".exercises", [file.suffix for file in files])
        self.assertEqual([file for file in files if telltale in file.read_bytes()], [])

    def test_it_brings_its_libraries(self):
        for file in PACKAGE / "lib/libregsim.so", PACKAGE / "bin/regsim":
            found = [line.split() for line in output("ldd", file).splitlines() if "=>" in line]
            outside = [name for name, _, path, *_ in found if not path.startswith(sys.prefix)]
            self.assertEqual([name for name in outside if not name.startswith(ON_EVERY_SYSTEM)], [])
            self.assertLess(len(outside), len(found))

    def test_each_library_has_its_licence(self):
        (info,) = PACKAGE.parent.glob("regsim-*.dist-info")
        notices = [file.name for file in info.glob("licenses/*.copyright")]
        self.assertEqual(len(notices), len(list(PACKAGE.parent.glob("regsim.libs/*"))))
        self.assertIn("GNU GENERAL PUBLIC LICENSE", (info / "licenses/common-licenses/GPL-3").read_text())
        self.assertIn("libgsl", (info / "licenses/SOURCES").read_text())

    def test_the_command_has_the_models_and_workloads(self):
        report = output(COMMAND, "sweep", "workloads/traces/streaming.trace", "--gpu", "a100", cwd="/")
        self.assertIn("on a100", report)
        self.assertIn(regsim.__version__, output(COMMAND, "--version"))

    def test_a_call_finds_the_workloads(self):
        script = "import regsim; print(regsim.predict('workloads/traces/streaming.trace').gpu)"
        self.assertEqual(output(sys.executable, "-c", script, cwd="/"), "h100\n")

    def test_both_find_the_tools_of_a_wheel(self):
        cubin = Path(sys.prefix) / "empty.cubin"
        output("nvcc", "-cubin", "-arch=sm_90", "-x", "cu", "-o", cubin, "-", input="__global__ void k() {}")
        os.environ.clear()
        result = regsim.predict(cubin, grid=1, block=32, no_cache=True)
        self.assertEqual(output("/usr/bin/env"), "")
        printed = output(COMMAND, "run", cubin, "--grid", "1", "--block", "32", "--no-cache", "--json")
        self.assertEqual(json.loads(printed)["variants"][0]["time_us"], result.time_us)


if __name__ == "__main__":
    unittest.main()
