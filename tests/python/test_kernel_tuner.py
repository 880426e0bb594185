import json

import numpy as np
import pytest
from kernel_tuner.runners import sequential

import regsim

SOURCE = """
__constant__ int trips;
template <typename T> __global__ void smooth(T* values, int n) {
    __shared__ T tile[words];
    int i = blockIdx.x * block_size_x + threadIdx.x;
    tile[threadIdx.x] = values[i];
    __syncthreads();
    T sum = 0;
    for (int t = 0; t < trips * waste; ++t) sum = sum * sum + tile[(t + n) % block_size_x];
    values[i] = sum;
}"""
SIZE = 1 << 14


def tune(space, name="smooth<float>", source=SOURCE, **options):
    space = {"block_size_x": [128], "waste": [1], "words": [1024], **space}
    arguments = [np.ones(SIZE, "f4"), np.int32(SIZE)]
    constants = {"trips": np.array([20], "i4")}
    return regsim.kernel_tuner.tune_kernel(
        name, source, SIZE, arguments, space, cmem_args=constants, quiet=True, **options
    )


def test_brute_force_finds_the_least_work_and_skips_what_cannot_run(tmp_path):
    runner = sequential.SequentialRunner
    space = {"waste": [9, 1, 3], "words": [1024, 1 << 16]}
    options = {"cache": tmp_path / "cache.json", "gpu": "a100", "metrics": {"rate": lambda p: 1 / p["time"]}}
    results, environment = tune(space, **options)
    assert sequential.SequentialRunner is runner
    times = {result["waste"]: result["time"] for result in results if "__error__" not in result}
    assert len(results) == 6 and times[1] < times[3] < times[9]
    assert environment["best_config"]["waste"] == 1 and environment["best_config"]["rate"] == 1 / times[1]
    assert json.loads((tmp_path / "cache.json").read_text())["device_name"].startswith(
        "regsim's model of a100"
    )
    assert tune(space, source="__global__ does not compile", **options)[1]["best_config"]["time"] == times[1]
    for change in {"set": {"chip.sms": 8}}, {"effort": 0.1}, {"lang": "pycuda"}:
        with pytest.raises(ValueError, match="different device"):
            tune(space, **options, **change)


@pytest.mark.parametrize("lang", [None, "cupy", "pycuda"])
def test_a_time_is_the_prediction_in_milliseconds(lang):
    plain = SOURCE.replace("template <typename T>", "").replace("T", "float")
    (result,), _ = tune({}, "smooth", plain, lang=lang)
    launch = {"grid": SIZE // 128, "block": 128, "args": ["buf:f32:16K", SIZE, "trips=i32:20"]}
    direct = regsim.predict(plain, define={"block_size_x": 128, "waste": 1, "words": 1024}, **launch)
    assert (
        result["time"] == pytest.approx(direct.time_us / 1000, rel=0.02) and result["num_regs"] == direct.regs
    )


@pytest.mark.parametrize("strategy", ["random_sample", "simulated_annealing"])
def test_a_strategy_searches_within_its_budget(strategy):
    results, environment = tune(
        {"waste": list(range(1, 30))}, strategy=strategy, strategy_options={"max_fevals": 4}, seed=1
    )
    assert 1 < len({result["waste"] for result in results}) <= 4
    assert environment["best_config"]["waste"] == min(result["waste"] for result in results)


def test_a_launch_that_asks_too_much_is_skipped():
    results, _ = tune({"extra": [0, 1 << 20]}, smem_args={"size": lambda params: params["extra"]})
    assert ["__error__" in result for result in results] == [False, True]


def test_what_needs_a_gpu_is_named():
    with pytest.warns(regsim.PredictionWarning, match="no output is checked"):
        tune({}, answer=[np.ones(SIZE, "f4"), None])
    with pytest.raises(regsim.Error, match="observers"):
        tune({}, observers=[object()])
    with pytest.raises(regsim.Error, match="block_size_x=128.*out of bounds"):
        tune({}, source=SOURCE.replace("values[i] = sum", "values[i + (1 << 26)] = sum"))
