import math
from unittest import mock

import numpy as np
import pytest
import torch
from numba import cuda
from numba.cuda import codegen

import regsim

ONE_WARP = {"grid": 1, "block": 32}


@cuda.jit(device=True)
def spin(steps, out):
    total = out[0]
    while steps > 0:
        total = math.sqrt(total + 1)
        steps -= 1
    out[0] = total


@cuda.jit
def by_element(steps, place, out):
    spin(steps[place] + steps.shape[0], out)


@cuda.jit
def by_mixture(records, record, number, flag, out):
    if flag:
        spin(records[1].steps + record.steps + int(number.imag), out)


def count(kernel, *args, **options):
    result = regsim.predict(kernel, args=[*args, np.zeros(1, "f4")], **ONE_WARP, **options)
    return result.to_dict()["variants"][0]["warp_insts"]


def test_arrays_keep_their_data_shape_and_strides():
    whole = np.arange(48, dtype=np.int32).reshape(6, 8)

    def counted(trips):
        return count(by_element, np.full((2, 4), trips - 2, np.int32)[:, ::2], (1, 1))

    assert counted(14) < counted(30)
    assert count(by_element, whole[::2, 1::3], (1, 2)) == counted(23 + 3)
    assert count(by_element, whole[::-1, 2:], (4, 0)) == counted(10 + 6)
    assert count(by_element, torch.from_numpy(whole).T[1:5], (2, 3)) == counted(27 + 4)


def test_records_and_scalars():
    def mixed(first, second, third, flag=True):
        records = np.array([(0, first), (0, second)], np.dtype([("pad", "f8"), ("steps", "i4")], align=True))
        return count(by_mixture, records, records[0], complex(0, third), flag)

    assert mixed(8, 0, 0) == mixed(0, 8, 0) == mixed(0, 0, 8) > mixed(1, 1, 2) > mixed(8, 8, 8, False)


def test_text_and_a_signature():
    options = {"signature": "void(int32[:], int32, float32[:])"}
    expected = count(by_element, np.arange(9, dtype="i4"), 5, **options)
    assert count(by_element, "buf:i32:9:iota", "i32:5", **options) == expected
    assert count(by_element, "buf:i32:9:iota", 1, **options) < expected
    with pytest.raises(regsim.Error, match="the argument steps: the signature has"):
        count(by_element, np.arange(9.0), 5, **options)


def test_a_diff_has_one_set_of_options():
    @cuda.jit
    def twice(steps, place, out):
        spin(2 * steps[place], out)

    launch = {"args": [np.full(1, 99), 0, np.zeros(1, "f4")], **ONE_WARP}
    assert regsim.diff(by_element, twice, **launch).slowdown_pct > 30
    with pytest.raises(regsim.Error, match="differ in nvcc_flag"):
        regsim.diff(twice, cuda.jit(max_registers=24)(twice.py_func), **launch)


def hungry(values):
    kept = cuda.local.array(40, np.float32)
    for i in range(40):
        kept[i] = values[cuda.grid(1) + 64 * i]
    for _ in range(values.size // 4096):
        for i in range(40):
            kept[i] = kept[i] * kept[39 - i] + np.float32(1)
    for i in range(40):
        values[cuda.grid(1) + 64 * i] = kept[i]


def test_the_advice_gives_the_build_that_numba_would_launch():
    launch = {"grid": 264, "block": 256, "args": [torch.empty(1 << 17, device="meta")]}
    libraries, link = [], codegen.CUDACodeLibrary.get_lto_ptx
    with mock.patch.object(
        codegen.CUDACodeLibrary, "get_lto_ptx", lambda it: libraries.append(it) or link(it)
    ):
        swept = regsim.sweep(
            cuda.jit(max_registers=24)(hungry), variants="default,cap=96,cap=96+smem", **launch
        )
        regsim.predict(cuda.jit(max_registers=96)(hungry), **launch)
    assert swept.kernel == "hungry" and swept["cap=96+smem"].status == "cannot-build"
    assert [(advice.paste, advice.check) for advice in swept.advice] == [("max_registers=96", "same-code")]
    flags = "u64:0 u64:0 i64:131072 i64:4 buf:f32:131072 i64:131072 i64:4"
    for library, variant in zip(libraries, swept.variants[:2], strict=True):
        real = regsim.predict(
            bytes(library.get_cubin(cc=(9, 0, "a")).code), **{**launch, "args": flags.split()}
        )
        assert (real.regs, real.stack_bytes, real.time_us) == (
            variant.regs,
            variant.stack_bytes,
            variant.time_us,
        )


@pytest.mark.parametrize(
    ("kernel", "args", "cause"),
    [
        (spin, [], "takes a kernel"),
        (by_element, [1], "takes 3 arguments: steps, place, out"),
        (by_element, [[1], 0, 0], "the argument steps: .* not a list"),
        (by_element, ["tex:f32:4", 0, 0], "text is a scalar"),
        (by_element, [1, 0, 0], "Numba could not compile by_element"),
    ],
)
def test_mistakes_are_explained(kernel, args, cause):
    with pytest.raises(regsim.Error, match=cause):
        regsim.predict(kernel, args=args, **ONE_WARP)
