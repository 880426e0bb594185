"""`regsim record` with no GPU: the command, the stand-in runtime, and whole programs."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SKIPPED = 77
HERE = Path(__file__).parent


def run(*command, **options):
    words = [str(word) for word in command]
    return subprocess.run(words, capture_output=True, encoding="utf-8", check=False, **options)


class Recording(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.folder = self.scratch / "a run"

    def record(self, *words, **options):
        return run(os.environ["REGSIM_PROGRAM"], "record", "-o", self.folder, *words, **options)

    def entries(self, kind):
        lines = (self.folder / "process-1.jsonl").read_text().splitlines()
        return [entry for entry in map(json.loads, lines) if entry["entry"] == kind]

    def instructions_of(self, name):
        """What the kernel's kept launches executed when they were run whole."""
        launches = self.entries("launch")
        return [
            work["executed"] for work in self.entries("work") if name in launches[work["launch"]]["kernel"]
        ]


class Calls(Recording):
    """One build of runtime_calls.cu serves them all."""

    @classmethod
    def setUpClass(cls):
        built = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.program, cls.static = built / "shared", built / "static"
        for command in (
            ["-c", HERE / "runtime_calls.cu", "-default-stream=per-thread", "-o", built / "calls.o"],
            [built / "calls.o", "--no-device-link", "-cudart=shared", "-o", cls.program],
            [built / "calls.o", "--no-device-link", "-o", cls.static],
        ):
            subprocess.run(["nvcc", "-arch=sm_90", *command], check=True)

    def test_answers_are_those_of_a_gpu(self):
        done = self.record("--gpu", "h200", "--", self.program)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(done.stdout, (HERE / "runtime_calls.txt").read_text())
        self.assertIn("recorded 27 launches", done.stderr)
        self.assertTrue(any("a GPU would refuse" in note["text"] for note in self.entries("note")))
        self.assertEqual(len(self.entries("work")), len(self.entries("launch")))

    def test_the_model_answers_for_the_device(self):
        done = self.record("--set", "chip.sms=7", "--budget", "0", "--", self.program)
        self.assertIn("sm_90: 7 SMs", done.stdout)
        self.assertIn("best: 14 blocks of 1024", done.stdout)

    def test_a_kernel_that_uses_the_heap_has_a_time(self):
        self.record("--kernel", "use_heap", "--", self.program)
        done = run(os.environ["REGSIM_PROGRAM"], "run", self.folder, "--kernel", "use_heap", "--json")
        (variant,) = json.loads(done.stdout)["variants"]
        self.assertIn("device-heap", [assumption["kind"] for assumption in variant["assumptions"]])
        # Its branches do not depend on the addresses that malloc gives.
        self.assertEqual(self.instructions_of("use_heap"), [variant["warp_insts"]])

    def test_faults_stop_the_device_and_are_named(self):
        for how, error, cause in (
            ("wild", "cudaErrorIllegalAddress", "scale: block (0,0,0), warp 0: the STG"),
            ("misaligned", "cudaErrorMisalignedAddress", "offset 1 of an allocation"),
            ("assert", "cudaErrorAssert", "fails in lane 5, at "),
        ):
            done = self.record("--", self.program, how)
            self.assertEqual(done.returncode, 7)
            self.assertIn(f"cudaDeviceSynchronize(): {error}", done.stdout)
            self.assertIn(f"cudaMalloc(&out, 4): {error}", done.stdout)
            self.assertIn(cause, done.stderr)

    def test_a_small_overrun_is_only_warned_of(self):
        done = self.record("--", self.program, "overrun")
        self.assertIn("cudaDeviceSynchronize(): cudaSuccess", done.stdout)
        self.assertIn("a little out of bounds", done.stderr)

    def test_a_lacking_call_fails_with_the_cure(self):
        done = self.record("--", self.program, "lacking")
        self.assertIn("cudaIpcGetMemHandle(&handle, words): cudaErrorNotSupported", done.stdout)
        self.assertRegex(done.stderr, "cudaIpcGetMemHandle needs a GPU.*--on-gpu")
        self.assertIn("cudaIpcGetMemHandle", self.entries("note")[0]["text"])

    def test_a_filter_that_matches_nothing_is_named(self):
        done = self.record("--kernel", "absent", "--", self.program, "overrun")
        self.assertIn("--kernel matches none", done.stderr)

    def test_the_static_runtime_is_told_its_flag(self):
        done = self.record("--", self.static)
        self.assertEqual(done.returncode, 1)
        self.assertIn("link it with -cudart shared", done.stderr)

    def test_past_the_budget_only_what_is_written_is_unknown(self):
        done = self.record("--budget", "0.05", "--", self.program, "endless")
        self.assertIn("the budget of 0.05 s for running kernels ended at a launch of count_down", done.stderr)
        unknown = [
            sorted(part["size"] for part in launch["memory"] if part["state"] != "saved")
            for launch in self.entries("launch")
        ]
        self.assertEqual(unknown, [[], [], [128], [128, 4096], [4096]])


class Command(Recording):
    def test_the_program_keeps_its_streams_and_status(self):
        done = self.record("--", "sh", "-c", 'cat; echo "$0"; exit 5', "--json", input="typed\n")
        self.assertEqual((done.returncode, done.stdout), (5, "typed\n--json\n"))
        self.assertIn("launched no kernel", done.stderr)
        self.assertEqual(json.loads((self.folder / "recording.json").read_text())["status"], 5)
        self.assertEqual(self.record("--", "sh", "-c", "kill $$").returncode, 143)

    def test_finds_a_program_as_a_shell_does(self):
        (self.scratch / "here").symlink_to(shutil.which("true"))
        here = self.record(
            "--", "here", cwd=self.scratch, env={**os.environ, "PATH": ":" + os.environ["PATH"]}
        )
        self.assertEqual(here.returncode, 0, here.stderr)
        self.assertIn(
            "write ./here",
            self.record(
                "--", "here", cwd=self.scratch, env={**os.environ, "PATH": os.environ["PATH"].strip(":")}
            ).stderr,
        )

    def test_mistakes_are_named_and_lose_nothing(self):
        (self.scratch / "bad.c").write_text("int main(void) { return missing; }\n")
        (self.scratch / "a`b.cu").write_text("")
        for words, cause in (
            (["--", "./absent"], "cannot run ./absent"),
            (["--", "/"], "cannot run /: Is a directory"),
            (["--", "main.cu"], "sources go before the dashes"),
            (["absent.cu"], "cannot read absent.cu"),
            (["bad.c", "input.dat"], "arguments go after --"),
            (["bad.c"], "bad.c:1:"),
            (["a`b.cu"], "to a shell"),
            (["-D", "A", "--", "true"], "is built already"),
            (["--budget", "-1", "--", "true"], "--budget"),
        ):
            done = self.record(*words, cwd=self.scratch)
            self.assertEqual(done.returncode, 2, words)
            self.assertIn(cause, done.stderr)
            self.assertFalse(self.folder.exists(), words)
        self.folder.mkdir()
        (self.folder / "thesis.txt").write_text("kept")
        self.assertEqual(self.record("--", "true").returncode, 2)
        self.assertEqual((self.folder / "thesis.txt").read_text(), "kept")


class Built(Recording):
    """A program is built from its sources, and must print what it did on a GPU.

    printed/ and runtime_calls.txt are from an NVIDIA H200 with driver 580.178.04 and CUDA 13.0.88.
    """

    def check(self, name, *arguments):
        sources = sorted(Path("workloads/programs", name).glob("*.cu"))
        done = self.record(*sources, "--nvcc-flag=-O0", "--jobs=3", "--", *arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stderr, r"\Aregsim: recorded \d+ launches.*\n\Z")
        self.assertEqual(done.stdout, (HERE / "printed" / f"{name}.txt").read_text())


class Thrust(Built):
    def test_thrust_sort(self):
        self.check("thrust_sort", 100000)
        words = ("run", self.folder, "--kernel", "DeviceScanKernel", "--allocator", "builtin", "--json")
        done = run(os.environ["REGSIM_PROGRAM"], *words)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertNotIn("not shown", done.stderr)
        # A look-back that went on to the first block would execute many times as much.
        (whole,) = self.instructions_of("DeviceScanKernel")
        self.assertLess(json.loads(done.stdout)["variants"][0]["warp_insts"], 1.5 * whole)


class Programs(Built):
    def test_graph_search(self):
        self.check("graph_search", 10000)

    def test_image_filter(self):
        self.check("image_filter")

    def test_mesh_flow(self):
        self.check("mesh_flow", 48)


if __name__ == "__main__":
    if not all(map(shutil.which, ("nvcc", "cuobjdump", "nvdisasm"))):
        sys.exit(SKIPPED)
    unittest.main()
