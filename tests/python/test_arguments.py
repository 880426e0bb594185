"""Each kernel loops as often as its arguments say, so its instruction count shows what it received."""

import array
import ctypes
import functools
from pathlib import Path

import numpy as np
import pytest
import torch

import regsim
from regsim import _arguments

KERNELS = Path(__file__).parent / "data/kernels.cu"
OUT = np.zeros(1, np.float32)


def predict(kernel, *args, **options):
    return regsim.predict(KERNELS, kernel=kernel, grid=1, block=32, args=[*args, OUT], **options)


def count(kernel, *args, **options):
    return predict(kernel, *args, **options).to_dict()["variants"][0]["warp_insts"]


@functools.cache
def counted(steps):
    return count("by_element", f"buf:i32:1:rand={steps}..{steps + 1}", "i32:0")


def test_the_count_tells_trips_apart():
    assert counted(7) < counted(8)


def test_plain_numbers_take_the_type_of_their_parameter():
    expected = count("by_number", "i64:20", "f32:2")
    assert count("by_number", 20, 2) == count("by_number", np.int64(16), np.float32(2.5)) == expected
    assert (
        count("by_number", 40.0, True) == count("by_number", ctypes.c_long(20), np.array(2, "f4")) == expected
    )
    assert count("by_number", 20, 3) > expected


STEPS = np.arange(24, dtype=np.int32)
GRID = STEPS.reshape(4, 6)


class DeviceArray:
    """What regsim sees of a CuPy array, which cannot be made without a GPU."""

    def __init__(self, array):
        self.__cuda_array_interface__, self.get = array.__array_interface__, array.copy


@pytest.mark.parametrize(
    ("steps", "index", "found"),
    [
        (STEPS, 9, 9),
        (STEPS[5:], 2, 7),
        (STEPS[5:], -2, 3),
        (STEPS[::3], 2, 6),
        (STEPS[::-1], 1, 22),
        (GRID[:, 1:3], 2, 7),
        (GRID.T, 1, 1),
        (STEPS.astype(">i4"), 9, 9),
        (np.broadcast_to(np.int32(5), (100,)), 99, 5),
        (STEPS.view([("a", "i4"), ("b", "i4")]), 3, 3),
        (STEPS.view([("a", "i4"), ("b", "i4")])["b"], 3, 7),
        (array.array("i", [4, 5, 6]), 1, 5),
        (np.frombuffer(b"1 2 3 4\n" * 4 + bytes([9, 0, 0, 0]), np.uint8), 8, 9),
        (torch.arange(24, dtype=torch.int32)[4:], 1, 5),
        (torch.arange(24, dtype=torch.int32).reshape(4, 6)[:, 2], 6, 8),
        (DeviceArray(GRID[::-1, 1:3]), -6, 13),
        (torch.tensor(11, dtype=torch.int32), 0, 11),
    ],
)
def test_an_array_brings_its_data(steps, index, found):
    assert count("by_element", steps, index) == counted(found)


def test_a_view_deep_in_a_large_array_keeps_its_data():
    large = np.zeros(1 << 20, np.int32)
    large[500_001] = 13
    assert count("by_element", large[500_001:500_003], 0) == counted(13)


@pytest.mark.parametrize(
    "whole", [np.ones(64, "f4"), torch.ones(64).bfloat16(), torch.empty(64, device="meta")]
)
def test_views_of_one_array_share_its_memory(whole):
    def distance(bytes_apart):
        return count("by_distance", "buf:u8:256", f"alias:1:offset={bytes_apart}")

    assert count("by_distance", whole, whole) == distance(0)
    assert count("by_distance", whole[9:], whole[4:6]) == distance(5 * whole.itemsize) > distance(0)
    assert count("by_distance", whole, torch.empty(64, device=str(whole.device))) > distance(256)


def test_a_tensor_without_data_is_said_to_be_made_up():
    with pytest.warns(regsim.PredictionWarning, match="made-up") as caught:
        result = predict("by_element", torch.empty(1 << 30, dtype=torch.int32, device="meta"), 0)
    assert caught[0].filename == __file__
    assert "made-up-data" in [assumption.kind for assumption in result.assumptions]
    assert str(caught[0].message) in result.warnings


def test_a_record_or_a_tuple_is_a_struct():
    fields = [("unused", "i1"), ("steps", "i4"), ("gain", "f8")]
    expected = count("by_record", "struct:i8:0,i32:6,f64:1.5")
    assert count("by_record", np.array((1, 6, 1.5), np.dtype(fields, align=True))) == expected
    assert count("by_record", (np.int8(1), "i32:9", np.float64(1))) == expected
    assert count("by_table", (STEPS, np.int32(5))) == count("by_table", "struct:buf:i32:9:iota,i32:5")
    with pytest.raises(regsim.Error, match="argument 1: .*align=True"):
        predict("by_record", np.array((1, 6, 1.5), fields))


def test_arrays_in_a_struct_share_memory_or_say_that_they_do_not():
    def spelt(*args):
        contents = _arguments.Contents()
        return _arguments.argument_texts(args, None, contents), contents.notes(())

    whole, one = np.zeros(8, "f4"), np.int32(1)
    assert spelt((one, whole), whole[2:]) == (["struct:i32:1,buf:f32:8:zeros", "alias:1:offset=8"], ())
    assert spelt(whole, (one, whole, whole))[0][1] == "struct:i32:1,alias:1,alias:1"
    assert spelt((whole[:4], whole[4:])) == (["struct:buf:f32:8:zeros,buf:f32:8:offset=16:zeros"], ())
    for args in [(whole, whole[4:])], [("buf:f32:1", whole), whole]:
        assert "a copy each" in spelt(*args)[1][0]


@pytest.mark.parametrize(("dtype", "name"), [("i8", "i64"), ("i2", "i16"), ("f4", "f32")])
def test_an_array_of_another_type_is_named(dtype, name):
    steps = np.array([1, 0, 0, 0], dtype)
    with pytest.warns(regsim.PredictionWarning, match=f"argument 1 holds {name} data.* points to i32"):
        result = predict("by_element", steps, 1)
    assert [assumption.kind for assumption in result.assumptions] == ["argument-type"]
    assert not predict("by_element", steps.astype("u4"), 1).warnings
    assert not predict("by_element", steps.view("u1"), 1).warnings


def test_an_array_too_large_to_read_is_the_stated_cause(monkeypatch):
    monkeypatch.setattr(_arguments, "MOST_COPIED_BYTES", 64)
    with pytest.warns(regsim.PredictionWarning):
        assert "is not read" in predict("by_element", STEPS, 1).warnings[-1]


def test_variables_take_arrays():
    expected = count("by_variable", "schedule=array:i32:4:iota")
    assert count("by_variable", variables={"schedule": STEPS[:4]}) == expected
    assert count("by_variable", variables={"schedule": STEPS[1:5]}) > expected


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ([1, 2], 0, "argument 1: a list is no"),
        (np.array([None]), 0, "argument 1: a GPU has no type like object"),
        (torch.eye(2).to_sparse(), 0, "sparse"),
        (STEPS, 2.5, "2.5"),
        (STEPS, 1 << 40, "1099511627776"),
        (STEPS, np.int64(1), "argument 2 .* has 8 bytes"),
        (STEPS, float("nan"), "argument 2: give nan a type"),
        (STEPS, STEPS[:2] + 1, r"argument 2 \(buf:i32:2:file=ARRAY\)"),
        (range(3), 0, "a range is no"),
        (np.array(["1"]), 0, "no type like <U1"),
        (ctypes.c_void_p(0), 0, "null|address 0"),
        (ctypes.pointer(ctypes.c_int(1)), 0, "has no size"),
        (STEPS, 1j, "argument 2: give 1j a type"),
        (None, 0, "null|address 0"),
    ],
)
def test_mistakes_are_explained(first, second, cause):
    with pytest.raises(regsim.Error, match=cause):
        predict("by_element", first, second)
