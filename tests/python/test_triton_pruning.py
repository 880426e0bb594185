"""The hook under Triton's own autotuner, whose launches go to a fake driver."""

import warnings

import pytest
import torch
import triton
from triton.tools.tensor_descriptor import TensorDescriptor
from triton_rig import FakeDriver, blocks_for, copy_tiles, repeat, scale

import regsim
from regsim.triton import _ranking, prune

N = 1 << 16


def configs_of(*blocks, name="BLOCK", **options):
    return [triton.Config({name: block}, **options) for block in blocks]


def timed(tuner, name="BLOCK"):
    """After 3.6, Triton does not time a config that is the only one left."""
    return [config.kwargs[name] for config in getattr(tuner, "configs_timings", [tuner.best_config])]


def tune_scale(blocks, pruning, card=()):
    tuner = triton.autotune(configs_of(*blocks), ["n"], prune_configs_by=pruning)(scale)
    with FakeDriver(*card):
        tuner[blocks_for](torch.empty(N), torch.empty(N), None, n=N, stride=1, factor=2.0)
    return timed(tuner)


def test_only_the_fastest_are_timed_and_none_is_compiled_twice(caplog):
    compiled, filters = [], list(warnings.filters)
    with triton.knobs.compilation.scope():
        triton.knobs.compilation.listener = lambda metadata, cache_hit, **_: compiled.append(
            (metadata["hash"], cache_hit)
        )
        assert tune_scale([16, 1024, 8192, 32, 256], prune(top_k=2)) == [1024, 256]
    assert len({build for build, _ in compiled}) == 4
    assert [cache_hit for _, cache_hit in compiled[4:]] == [True, True]
    assert not caplog.text
    assert warnings.filters == filters


def test_a_share_after_a_hook_of_the_users():
    def not_1024(configs, named_args, **keywords):
        return [config for config in configs if config.kwargs["BLOCK"] != 1024]

    assert tune_scale([16, 1024, 256], prune(0.5, first=not_1024)) == [256]


def test_heuristics_inside_and_outside():
    configs = configs_of(2, 128, name="stride")
    kernel = triton.heuristics({"BLOCK": lambda args: args["stride"] * 8})(scale)
    tuner = triton.autotune(configs, ["n"], prune_configs_by=prune(1))(kernel)
    outer = triton.heuristics({"n": lambda args: args["out"].numel()})(tuner)
    with FakeDriver() as fake:
        outer[blocks_for](torch.empty(128 * 256), torch.empty(256), None, factor=2.0)
    assert timed(tuner, "stride") == [2]
    assert fake.launched[-1][1][3:] == (256, 2, 2.0, 16)


def test_pre_hooks_shape_descriptors_and_touch_no_data():
    def prepare(args):
        args["out"].base.zero_()
        args["source"].block_shape = args["out"].block_shape = [args["ROWS"], 64]

    configs = configs_of(1, 32, 1024, name="ROWS", pre_hook=prepare)
    tuner = triton.autotune(configs, [], prune_configs_by=prune(1))(copy_tiles)
    source, out = (TensorDescriptor.from_tensor(torch.ones(8192, 64), [8, 8]) for _ in range(2))
    tuner.nargs = {"source": source, "out": out}
    with FakeDriver():
        assert tuner.prune_configs({"grid": lambda meta: (8192 // meta["ROWS"],)}) == [configs[1]]
    assert out.block_shape == [8, 8]
    assert out.base.all()


def test_configs_that_rest_on_made_up_data_are_kept(caplog):
    def tune(counts):
        tuner = triton.autotune(configs_of(128, 256), [], prune_configs_by=prune(1))(repeat)
        with FakeDriver():
            tuner[(64,)](counts, torch.empty(64 * 256))
        return timed(tuner)

    assert tune(torch.full((64,), 1000, dtype=torch.int32)) == [128]
    assert tune(torch.empty(64, dtype=torch.int32, device="meta")) == [128, 256]
    assert "keeping 2 of 2 configs of repeat" in caplog.text


def test_tritons_own_errors_stay_its_own():
    with pytest.raises(triton.CompilationError, match="power of 2"):
        tune_scale([256, 1024, 100], prune(1))
    with pytest.raises(triton.CompilationError, match="too large"):
        tune_scale([8192, 16384], prune(1))


@pytest.mark.filterwarnings("error::regsim.PredictionWarning")
def test_a_failure_of_regsim_does_not_stop_the_launch(monkeypatch, caplog):
    def fail(*args, **keywords):
        raise MemoryError("no room")

    monkeypatch.setattr(_ranking, "run_batch", fail)
    pruning = prune(1)
    for _ in range(2):
        assert tune_scale([16, 256], pruning) == [16, 256]
    assert caplog.messages == ["regsim: keeping all 2 configs: MemoryError: no room"]
    assert pruning["early_config_prune"](configs_of(16, 256), {}, grid=(1,)) == configs_of(16, 256)


@pytest.mark.parametrize(
    ("card", "model", "words"),
    [
        (("NVIDIA H200", 90, 132), {"gpu": "NVIDIA H200"}, None),
        (("NVIDIA H100 PCIe", 90, 114), {"gpu": "h100", "set": {"chip.sms": 114}}, "like h100 with 114 SMs"),
        (("NVIDIA A100-SXM4-40GB MIG 1g.5gb", 80, 14), {"gpu": "a100", "set": {"chip.sms": 14}}, "14 SMs"),
    ],
)
def test_the_model_is_that_of_the_present_gpu(card, model, words, monkeypatch, caplog):
    asked, run_batch = [], _ranking.run_batch
    monkeypatch.setattr(
        _ranking, "run_batch", lambda jobs, options, reals: asked.append(options) or run_batch(jobs, options)
    )
    assert tune_scale([16, 256], prune(1), card) == [256]
    assert asked == [model | {"jobs": None}]
    assert words in caplog.text if words else not caplog.text


def test_a_gpu_with_no_model_keeps_all(caplog):
    assert tune_scale([16, 256], prune(1), ("Orin", 87, 16)) == [16, 256]
    assert tune_scale([16, 256], prune(1, gpu="a100")) == [16, 256]
    assert "no model of Orin" in caplog.text
    assert "the model is of sm_80, and the GPU is sm_90" in caplog.text


@pytest.mark.parametrize("keywords", [{"top_k": 0}, {"top_k": 2.5}, {"top_k": "3"}, {"gpu": "h10o"}])
def test_bad_settings_are_refused_at_once(keywords):
    with pytest.raises(regsim.Error):
        prune(**keywords)
