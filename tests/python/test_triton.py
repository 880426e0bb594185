"""Compiling and predicting Triton kernels with no GPU."""

import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor
from triton_rig import FakeDriver, blocks_for, copy_tiles, product, repeat, scale

import regsim
from regsim.triton import compile, rank

N = 1 << 16
SECTORS = N * 4 // 32


def meta(*shape, dtype=torch.float32):
    return torch.empty(shape, dtype=dtype, device="meta")


def row(prediction):
    return prediction.to_dict()["variants"][0]


def test_it_compiles_what_the_launcher_would():
    x = torch.empty(N + 1)
    calls = [
        ([x, x, None, N, 1, 2.0], {}),
        ([x[1:], x, x, N - 1, 3, 2], {"BLOCK": 128, "num_warps": 2, "maxnreg": 40}),
    ]
    for args, keywords in calls:
        with FakeDriver():
            launched = scale[(1,)](*args, **keywords)
        as_meta = [meta(N + 1)[it.storage_offset() :] if torch.is_tensor(it) else it for it in args]
        as_numpy = [it.numpy() if torch.is_tensor(it) else it for it in args]
        for stand_ins in args, as_meta, as_numpy:
            assert compile(scale, stand_ins, **keywords).hash == launched.hash
    assert (
        compile(scale, ["buf:f32:8", "buf:f32:8", None, np.int64(N), 1, 2.0]).hash
        == compile(scale, calls[0][0]).hash
    )


def test_arguments_that_are_built_in_may_be_left_out():
    x, out = meta(N), meta(N)
    kernel = compile(scale, [x, out, None, N, 1, 2.0])
    whole = regsim.predict(kernel, grid=blocks_for, args=[x, out, None, N, 1, 2.0, 256])
    assert row(whole)["executed"]["global_loads"] == N // 64
    assert not whole.warnings
    for args in [x, out, None, N, 1, 2.0], [x, out, N, 2.0]:
        assert regsim.predict(kernel, grid=N // 256, args=args).time_us == whole.time_us
    assert regsim.predict(kernel, grid=(N // 256,), args=[x, out], n=N, factor=2.0).time_us == whole.time_us
    assert regsim.predict(scale, grid=blocks_for, args=[x, out, None, N, 1, 2.0]).time_us == whole.time_us


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"stride": 2}, "needs 1 for stride, and was given 2"),
        ({"BLOCK": 512}, "needs 256 for BLOCK"),
        ({"bias": meta(N)}, "needs None for bias, and was given an array"),
        ({"n": N - 1}, "needs a multiple of 16 for n"),
        ({"n": 2.5}, "needs an integer for n"),
        ({"x": meta(N + 1)[1:]}, "needs an address that is a multiple of 16 for x"),
        ({"x": meta(N, dtype=torch.float16)}, "needs an array of fp32 for x"),
        ({"num_warps": 8}, "compiled already"),
        ({"grid": (1.5,)}, "one to three integers"),
        ({"grid": None}, "give grid="),
        ({"n": None}, r"takes 6 arguments \(x, out, bias, n, stride, factor\), and has none for n"),
    ],
)
def test_a_build_refuses_a_launch_that_it_was_not_made_for(change, words):
    kernel = compile(scale, [meta(N), meta(N), None, N, 1, 2.0])
    launch = {"grid": 256, "x": meta(N), "out": meta(N), "n": N, "factor": 2.0}
    with pytest.raises(regsim.Error, match=words):
        regsim.predict(kernel, **launch | change)


def test_a_bad_call_is_an_error():
    args = [meta(N), meta(N), None, N, 1, 2.0]
    for call, words in [
        (lambda: compile(scale, args[:4]), "missing 2 required"),
        (lambda: compile(scale, args * 2), "takes 7 arguments, not 12"),
        (lambda: compile(scale, args, BLOK=1), "BLOK"),
        (lambda: compile(scale, args, n=1), "n is given both"),
        (lambda: compile(scale, args, BLOCK=8192), "the block is too large"),
        (lambda: compile(print, args), "not a @triton.jit function"),
        (lambda: rank(scale, grid=1, args=args), "list of triton.Config"),
        (lambda: rank(scale, [triton.Config({"BLOCK": 100})], grid=1, args=args), "power of 2"),
    ]:
        with pytest.raises(regsim.Error, match=words):
            call()


def test_a_numpy_view_keeps_its_strides():
    def sectors_read(x):
        args = [x, np.empty(N, np.float32), None, N, x.strides[0] // 4, 1e40]
        return row(regsim.predict(scale, grid=blocks_for, args=args))["traffic"]["l2_read_sectors"]

    wide = np.zeros(N * 8, np.float32)
    assert sectors_read(wide[::8]) == pytest.approx(8 * sectors_read(wide[:N]), rel=0.02)


@triton.jit
def nested(pair, flag, small: tl.int8, real: tl.float64):
    if flag:
        tl.store(pair[0] + tl.arange(0, 128) * pair[1][0] + pair[1][1], (small * real).to(tl.float32))


def test_tuples_are_flattened():
    def stores(flag):
        args = [(meta(1024), (1, 32)), flag, -3, 0.5]
        return row(regsim.predict(nested, grid=1, args=args))["traffic"]["l2_write_sectors"]

    assert (stores(True), stores(False)) == (16, 0)


def test_real_integers_steer_the_kernel():
    def instructions(count):
        counts = torch.full((64,), count, dtype=torch.int32)
        return row(regsim.predict(repeat, grid=64, args=[counts, meta(64 * 128)], BLOCK=128))["warp_insts"]

    assert instructions(2000) == pytest.approx(2 * instructions(1000), rel=0.05)


@pytest.mark.filterwarnings("ignore::regsim.PredictionWarning")
@pytest.mark.parametrize("gpu", ["h100", "a100"])
def test_host_descriptors(gpu):
    """The source is a slice of a wider matrix. Without TMA, Triton 3.6 stores each element by itself."""
    source = TensorDescriptor.from_tensor(torch.ones(1024, 256)[:, 64:128], [32, 64])
    out = TensorDescriptor.from_tensor(meta(1024, 64), [32, 64])
    kernel = compile(copy_tiles, [source, out], ROWS=32, gpu=gpu)
    prediction = regsim.predict(kernel, grid=32, args=[source, out])
    assert prediction.gpu == gpu
    assert row(prediction)["traffic"]["l2_write_sectors"] / 1024 in ({8} if gpu == "h100" else {8, 64})


def test_a_descriptor_becomes_a_tensor_map():
    source = TensorDescriptor.from_tensor(meta(1024, 256)[:, 64:128], [32, 64], padding="nan")
    job = regsim.triton.job_for(copy_tiles, {"grid": 32, "args": [source, source], "ROWS": 32})
    assert (
        job.options["args"][0].spell("f32", 0, "") == "tmap:f32:64x1024:32x32:swizzle=128:strides=256:oob=nan"
    )


@pytest.mark.filterwarnings("ignore::regsim.PredictionWarning")
def test_device_descriptors_and_warp_specialisation():
    a, c = meta(512, 256, dtype=torch.float16), meta(512, 512, dtype=torch.float16)
    launch = {"grid": (4, 8), "args": [a, a, c, 512, 256]}
    plain = regsim.predict(product, **launch, SPECIALISE=False)
    assert plain.to_dict()["block"] == [128, 1, 1]
    assert row(plain)["traffic"]["l2_write_sectors"] == pytest.approx(512 * 512 * 2 / 32, rel=0.1)
    split = regsim.sweep(product, **launch, SPECIALISE=True)
    assert split.block == (384, 1, 1)
    assert [variant.name for variant in split.variants] == ["default"]
    assert split["default"].time_us == pytest.approx(plain.time_us, rel=0.5)
    assert any("compile it with each maxnreg=" in warning for warning in split.warnings)


@pytest.mark.filterwarnings("ignore::regsim.PredictionWarning")
def test_blackwell_with_tritons_own_disassembler():
    args = ["buf:f32:65536", "buf:f32:65536", None, f"i32:{N}", 1, float("nan")]
    prediction = regsim.predict(scale, grid=N // 256, args=args, gpu="rtx5090")
    assert row(prediction)["traffic"]["l2_write_sectors"] == SECTORS


def test_num_ctas_makes_clusters():
    args = [meta(N), meta(N), None, N, 1, 2.0]
    prediction = regsim.predict(scale, grid=blocks_for, args=args, BLOCK=1024, num_ctas=2)
    assert prediction.to_dict()["grid"] == [2 * N // 1024, 1, 1]
    assert prediction.to_dict()["cluster"] == [2, 1, 1]
    assert row(prediction)["traffic"]["l2_write_sectors"] == SECTORS


@triton.jit
def by_target(out):
    tl.static_assert(tl.target_info.cuda_capability_geq(9, 0), "before Hopper")
    tl.store(out, 1.0)


def test_a_kernel_that_asks_for_the_target_is_told():
    assert compile(by_target, [meta(1)]).metadata.target.arch == 90
    with FakeDriver() as present, pytest.raises(regsim.Error, match="before Hopper"):
        try:
            compile(by_target, [meta(1)], gpu="a100")
        finally:
            assert triton.runtime.driver.active is present


def test_advice_is_a_maxnreg_that_gives_the_predicted_code():
    launch = {"grid": 1024, "args": [meta(1 << 22), meta(1 << 22), None, 1 << 22, 1, 2.0], "BLOCK": 4096}
    launch["enable_fp_fusion"] = False
    launch["args"][2] = meta(1 << 22)
    sweep = regsim.sweep(scale, **launch, maxnreg=24, variants=["default", "cap=96", "blocks=4"])
    assert sweep["default"].spill_store_bytes
    assert sweep["blocks=4"].reason == "Triton can ask only for a plain cap"
    assert [(advice.paste, advice.check) for advice in sweep.advice] == [("maxnreg=96", "same-code")]
    assert "maxnreg=96" in str(sweep)
    pasted = regsim.predict(scale, **launch, maxnreg=96)
    assert (pasted.regs, pasted.time_us) == (sweep["cap=96"].regs, sweep["cap=96"].time_us)
    assert row(pasted)["code"] == sweep["cap=96"].to_dict()["code"]


def test_rank_orders_configs_and_says_why_some_have_no_time():
    blocks = [16, 8192, 1024, 100]
    configs = [triton.Config({"BLOCK": block}) for block in blocks]
    tuned = triton.autotune(configs, ["n"])(scale)
    with pytest.warns(regsim.PredictionWarning, match="1 of 4 configs have no time"):
        ranking = rank(tuned, grid=blocks_for, args=[meta(N), meta(N), None, N, 1, 2.0])
    outcomes = [(it.config.kwargs["BLOCK"], it.status) for it in ranking]
    assert outcomes == [(1024, "ok"), (16, "ok"), (100, "unknown"), (8192, "cannot-run")]
    assert ranking.best is configs[2]
    assert ranking.shortlist(1) == [configs[2], configs[3]]
    assert "the block is too large" in str(ranking)
    assert list(ranking.to_pandas()["BLOCK"]) == [1024, 16, 100, 8192]
    alone = regsim.predict(
        tuned, config=configs[2], grid=blocks_for, args=[meta(N), meta(N), None, N, 1, 2.0]
    )
    assert ranking[0].time_us == alone.time_us


def test_regsims_options_reach_the_compiler_or_are_refused():
    launch = {"grid": blocks_for, "args": [meta(N), meta(N), meta(N), N, 1, 2.0]}
    configs = [triton.Config({"BLOCK": 256})]
    on_a100 = regsim.predict(scale, gpu="a100", **launch).time_us
    assert rank(scale, configs, options={"gpu": "a100"}, **launch)[0].time_us == on_a100
    unoptimised = regsim.predict(scale, nvcc_flag=["-Xptxas", "-O0"], **launch)
    assert row(unoptimised)["warp_insts"] > row(regsim.predict(scale, **launch))["warp_insts"]
    with pytest.raises(regsim.Error, match="one architecture at a time"):
        regsim.sweep(scale, vary={"gpu": ["h100", "b200"]}, **launch)
    with pytest.raises(regsim.Error, match="regsim.triton.rank"):
        regsim.sweep(scale, vary={"num_warps": [4, 8]}, **launch)
    with pytest.raises(regsim.Error, match="cannot hold caps"):
        rank(scale, configs, options={"caps": [32]}, **launch)
