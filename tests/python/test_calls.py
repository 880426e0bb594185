import contextlib
import dataclasses
import html
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import regsim
from regsim import _library

ROOT = Path(__file__).parents[2]
TRACE = ROOT / "workloads/traces/loads_in_flight.trace"
KERNELS = Path(__file__).parent / "data/kernels.cu"
LAUNCH = {"kernel": "by_number", "grid": (2, 128), "block": 32}
PTX = ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry null() { ret; }\n"
# It takes minutes.
ENDLESS = {**LAUNCH, "grid": 1 << 20, "args": [1 << 16, 1, "buf:f32:1"], "exact": True, "no_cache": True}


@pytest.fixture(scope="module")
def swept():
    return regsim.sweep(TRACE, caps=[48, 80])


def test_the_dict_is_the_json_of_the_command(swept, command):
    assert swept.to_dict() == command("sweep", TRACE, "--caps", "48,80")
    result = regsim.sweep(
        KERNELS, caps=range(24, 40, 8), args=[9, 1, np.zeros(4, "f4")], gpu="a100", **LAUNCH
    )
    flags = "--kernel by_number --grid 2x128 --block 32 --caps 24,32 --gpu a100"
    assert result.to_dict() == command(
        "sweep", KERNELS, *flags.split(), "--arg", "i64:9", "--arg", "f32:1", "--arg", "buf:f32:4:zeros"
    )


def test_a_sweep_is_a_plain_value(swept):
    assert [variant.name for variant in swept.variants] == ["default", "cap=48", "cap=80"]
    assert swept.best == swept.recommended == min(swept.variants, key=lambda variant: variant.time_us).name
    assert swept[swept.best].time_low_us < swept[swept.best].time_us < swept["default"].time_us
    assert swept.advice[0].paste in str(swept)
    assert dataclasses.is_dataclass(swept)
    assert pickle.loads(pickle.dumps(swept)) == swept
    swept.to_dict().clear()
    assert swept.to_dict()["best"] == swept.best


def test_the_table_and_the_page(swept, tmp_path):
    table = swept.to_pandas()
    assert list(table["regs"]) == [variant.regs for variant in swept.variants]
    assert list(table["time_us"]) == pytest.approx([variant.time_us for variant in swept.variants], rel=1e-4)
    swept.save_html(tmp_path / "page.html")
    inline = swept._repr_html_().split('srcdoc="')[1].split('"')[0]
    assert html.unescape(inline) == (tmp_path / "page.html").read_text()
    assert swept.verdict in swept.to_html()


def test_one_build(swept, command):
    assert regsim.predict(TRACE, variant="cap=48").time_us == swept["cap=48"].time_us
    explained = regsim.run(TRACE, variant="cap=48")
    assert explained.to_dict() == command("run", TRACE, "--variant", "cap=48")
    assert "Where a warp's cycles go" in str(explained)
    with pytest.raises(regsim.Error, match="has no time as default") as caught:
        regsim.predict(TRACE, smem=1 << 20)
    assert caught.value.result.variants[0].status == "cannot-launch"


def test_inputs_in_memory(swept):
    for source in TRACE.read_text(), TRACE.read_text().encode("utf-16"), regsim.trace(TRACE):
        assert regsim.predict(source).time_us == pytest.approx(swept["default"].time_us, rel=0.05)
    source = regsim.Code("template <class A, class B> struct P {}; __global__ void NAME(TYPE) {}", "k.cu")
    (kernel,) = regsim.kernels(source, define={"NAME": "mine", "TYPE": "P<int,char>, int"}).kernels
    assert kernel.name == "mine(P<int, char>, int)"


def test_a_study(command):
    study = regsim.sweep(TRACE, variants=["default"], vary={"dram.latency": [900, 300]}, set={"chip.sms": 66})
    assert study.ranking == (1, 0) and study.fastest == 1
    assert study.sweeps[0].setting == {"dram.latency": "900"}
    flags = "--variants default --vary dram.latency=900,300 --set chip.sms=66"
    assert study.to_dict() == command("sweep", TRACE, *flags.split())


def test_several_inputs_are_ranked(command):
    other = TRACE.with_name("streaming.trace")
    study = regsim.sweep([TRACE, other], variants="default")
    assert study.to_dict() == command("sweep", TRACE, other, "--variants", "default")
    assert list(study.ranking) == study.to_dict()["ranking"]
    sources = [(KERNELS, {"args": [steps, 1, np.ones(1, "f4")]}) for steps in (900, 3)]
    with pytest.warns(regsim.PredictionWarning) as caught:
        study = regsim.sweep([*sources, "absent.cu"], variants="default", **LAUNCH)
    assert study.ranking == (1, 0) and "absent.cu" in study.sweeps[2].error
    assert sum("absent.cu" in str(warning.message) for warning in caught) == 1
    with pytest.raises(regsim.Error, match="absent.cu"):
        regsim.sweep(["absent.cu"])


def test_a_batch_tells_inputs_of_one_name_apart(swept):
    sources = ((TRACE, {"grid": blocks}) for blocks in (4000, 2000))
    study = regsim.sweep(sources, caps=iter([48]), no_advice=np.True_)
    assert list(study.to_pandas()["input"].unique()) == [f"{TRACE}[0] grid=4000", f"{TRACE}[1] grid=2000"]
    assert study.ranking == (1, 0)
    with pytest.raises(KeyError, match="default, cap=48"):
        study.sweeps[1][48]


def test_a_diff_refuses_two_launches():
    out = np.zeros(1, "f4")
    first = KERNELS, {"args": [9, 1, out]}
    assert regsim.diff(first, (KERNELS, {"args": [9, 1, out[:]]}), **LAUNCH).slowdown_pct == 0
    for name, other in [
        ("args", {"args": [9000, 1, out]}),
        ("args", {"args": [9, 1, out + 1]}),
        ("kernel", {**first[1], "kernel": "by_element"}),
    ]:
        with pytest.raises(regsim.Error, match=f"differ in {name}"):
            regsim.diff(first, (KERNELS, other), **LAUNCH)


def test_a_diff_and_its_gate():
    assert regsim.diff(TRACE, variant=["default", "cap=80"]).slowdown_pct < 0
    with pytest.raises(regsim.CheckFailedError) as caught:
        regsim.diff(TRACE, TRACE, variant=["cap=80", "default"], fail_if_slower=5)
    assert caught.value.result.b.variants[0].name == "default"


def test_an_audit(command, tmp_path):
    audit = regsim.audit(KERNELS, block=128)
    assert audit.to_dict() == command("audit", KERNELS, "--block", 128)
    assert len(audit.kernels) == len(audit.to_pandas()) == 6
    assert regsim.audit([KERNELS], block=128) == audit
    with pytest.raises(regsim.Error, match="one set of options"):
        regsim.audit((KERNELS, {"block": 64}))
    (tmp_path / "baseline").write_text(audit.to_baseline())
    assert (
        regsim.audit(KERNELS, block=128, baseline=tmp_path / "baseline").to_dict()["baseline"]["worse"] == 0
    )


def test_a_recording(command, tmp_path):
    source = tmp_path / "main.cu"
    source.write_text(
        f'#include "{KERNELS}"\nint main() {{ float* out; cudaMalloc(&out, 4);'
        "for (int i = 0; i < 3; ++i) by_number<<<1, 32>>>(500, 1, out); by_variable<<<1, 32>>>(out); }"
    )
    subprocess.run([sys.executable, "-m", "regsim", "record", "-o", tmp_path / "kept", source], check=True)
    program = regsim.sweep(tmp_path / "kept", variants="default")
    assert program.to_dict() == command("sweep", tmp_path / "kept", "--variants", "default")
    assert [(entry.kernel, entry.count) for entry in program.launches] == [
        ("by_number", 3),
        ("by_variable", 1),
    ]
    assert [(kernel.numbers, kernel.count) for kernel in program.kernels] == [((1,), 3), ((2,), 1)]
    one = regsim.predict(tmp_path / "kept", kernel="by_number")
    assert program.launches[0].total_us == pytest.approx(3 * one.time_us)
    assert regsim.diff(tmp_path / "kept", tmp_path / "kept").b.total_us == pytest.approx(program.total_us)


def test_models_and_occupancy():
    assert regsim.occupancy(regs=92, block=224).blocks_per_sm == 2
    assert "h100" in [gpu.name for gpu in regsim.gpus().gpus]
    assert regsim.gpu("a100").values["chip.arch"] == 80


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("absent.cu", {}, "absent.cu"),
        ("__global__ void k() { nonsense; }", {}, "nonsense"),
        (42, {}, "int is no input"),
        (TRACE, {"gird": 4}, "did you mean 'grid'"),
        (TRACE, {"num_warp": 4}, "no keyword 'num_warp'"),
        (TRACE, {"caps": []}, "caps is empty"),
        (TRACE, {"grid": lambda meta: 1}, "grid takes text, paths or numbers, not a function"),
        (TRACE, {"progress": 3}, "progress is a function"),
        ([], {}, "list of sources is empty"),
        (KERNELS, {"args": [1], "arg": ["i32:1"]}, "not arg= beside it"),
        (TRACE, {"grid": (1, 2, 3, 4)}, "three dimensions"),
        (TRACE, {"caps": [0]}, "a cap"),
        (TRACE, {"gpu": "h100\0"}, "NUL"),
        (KERNELS, {**LAUNCH, "args": "i32:1"}, "args is a list"),
        (KERNELS, {**LAUNCH, "args": [1]}, "3, not 1"),
    ],
)
def test_bad_input_raises(source, options, cause):
    with pytest.raises(regsim.Error, match=cause):
        regsim.sweep(source, **options)


def test_a_missing_tool_has_its_own_error(tmp_path):
    with pytest.raises(regsim.MissingToolError):
        regsim.kernels(KERNELS, toolkit=tmp_path)
    with pytest.raises(regsim.MissingToolError):
        regsim.sweep([KERNELS], toolkit=tmp_path)


def test_the_wheels_have_the_tools_for_ptx():
    script = (
        f"import regsim; print(regsim.predict({PTX!r}, grid=1, block=1, no_cache=True).to_pandas().kernel[0])"
    )
    bare = {"PYTHONPATH": str(Path(regsim.__file__).parents[1]), "PATH": ""}
    assert subprocess.check_output([sys.executable, "-c", script], env=bare, text=True) == "null\n"


def test_threads_get_the_same_result(swept):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: regsim.sweep(TRACE, caps=[48, 80]), range(3)))
    assert results == [swept] * 3


@pytest.fixture
def statuses(monkeypatch):
    """How each of the library's calls ended."""
    seen, take = [], _library._take_answer

    def watch(result):
        answer = take(result)
        seen.append(answer.status)
        return answer

    monkeypatch.setattr(_library, "_take_answer", watch)
    return seen


@contextlib.contextmanager
def ctrl_c_when(is_due):
    def interrupt():
        while not finished.wait(0.05):  # it wakes only if the call has released the GIL
            if is_due():
                return os.kill(os.getpid(), signal.SIGINT)

    finished, handler = threading.Event(), signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        finished.set()
        signal.signal(signal.SIGINT, handler)


def test_ctrl_c_stops_a_simulation(statuses):
    stages = []
    with ctrl_c_when(lambda: any("simul" in stage for stage in stages)):
        regsim.predict(KERNELS, progress=lambda stage, *_: stages.append(stage), **ENDLESS)
    assert statuses == [_library.Status.CANCELLED]


def test_ctrl_c_stops_a_compiler(statuses, tmp_path):
    ptxas, number = tmp_path / "ptxas", tmp_path / "pid"
    ptxas.write_text(f"#!/bin/sh\necho $$ >{number}.new; mv {number}.new {number}; exec sleep 60\n")
    ptxas.chmod(0o755)
    with ctrl_c_when(number.exists):
        regsim.predict(PTX, grid=1, block=1, ptxas=ptxas, no_cache=True)
    assert statuses == [_library.Status.CANCELLED]
    assert not Path("/proc", number.read_text().strip()).exists()


def test_an_error_in_the_progress_callback_ends_the_call(statuses):
    with pytest.raises(ZeroDivisionError):
        regsim.predict(KERNELS, progress=lambda *_: 1 / 0, **ENDLESS)
    assert statuses == [_library.Status.CANCELLED]
