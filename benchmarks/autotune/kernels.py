"""The Triton kernels, config lists and shapes on which pruning is measured."""

# Triton gives annotations a meaning of its own.
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-untyped-decorators

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

Shape = tuple[int, ...]
Grid = Callable[[dict[str, Any]], Shape]


@triton.jit
def tile_of(m, n, BM: tl.constexpr, BN: tl.constexpr):
    """Bands of 8 rows of tiles are walked column by column, so that neighbours share L2."""
    per_band = 8 * tl.cdiv(n, BN)
    top = tl.program_id(0) // per_band * 8
    height = tl.minimum(tl.cdiv(m, BM) - top, 8)
    place = tl.program_id(0) % per_band
    return (top + place % height) * BM, place // height * BN


@triton.heuristics({"WHOLE": lambda args: args["k"] % args["BK"] == 0})
@triton.jit
def matmul(a, b, c, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, WHOLE: tl.constexpr):
    top, side = tile_of(m, n, BM, BN)
    rows, columns, depth = top + tl.arange(0, BM), side + tl.arange(0, BN), tl.arange(0, BK)
    left = a + (rows % m)[:, None] * k + depth[None, :]
    right = b + depth[:, None] * n + (columns % n)[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for done in range(0, k, BK):
        if WHOLE:
            total = tl.dot(tl.load(left), tl.load(right), total)
        else:
            inside = depth < k - done
            total = tl.dot(tl.load(left, inside[None, :], 0.0), tl.load(right, inside[:, None], 0.0), total)
        left += BK
        right += BK * n
    wanted = (rows < m)[:, None] & (columns < n)[None, :]
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(tl.float16), wanted)


@triton.jit
def matmul_tma(a, b, c, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    top, side = tile_of(m, n, BM, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for done in range(0, k, BK):
        total = tl.dot(a.load([top, done]), b.load([done, side]), total)
    c.store([top, side], total.to(tl.float16))


@triton.jit
def attend(queries, keys, values, state, rows, start, stop, scale, BN: tl.constexpr, MASKED: tl.constexpr):
    mixed, mass, peak = state
    for first in range(start, stop, BN):
        scores = tl.dot(queries, tl.load(keys + first * queries.shape[1]).T) * scale
        if MASKED:
            scores = tl.where(rows[:, None] >= first + tl.arange(0, BN)[None, :], scores, -1e30)
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights, fade = tl.exp2(scores - higher[:, None]), tl.exp2(peak - higher)
        mass = mass * fade + tl.sum(weights, 1)
        tile = tl.load(values + first * queries.shape[1])
        mixed = tl.dot(weights.to(tl.float16), tile, mixed * fade[:, None])
        peak = higher
    return mixed, mass, peak


@triton.jit
def attention(
    q, k, v, out, length, scale, D: tl.constexpr, CAUSAL: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr
):
    top, head, lanes = tl.program_id(0) * BM, tl.program_id(1) * length * D, tl.arange(0, D)[None, :]
    rows = top + tl.arange(0, BM)
    mine, theirs = head + rows[:, None] * D + lanes, head + tl.arange(0, BN)[:, None] * D + lanes
    queries, keys, values = tl.load(q + mine), k + theirs, v + theirs
    state = tl.zeros((BM, D), tl.float32), tl.zeros((BM,), tl.float32), tl.full((BM,), -1e30, tl.float32)
    seen = top // BN * BN if CAUSAL else length
    state = attend(queries, keys, values, state, rows, 0, seen, scale, BN, False)
    if CAUSAL:
        state = attend(queries, keys, values, state, rows, seen, top + BM, scale, BN, True)
    mixed, mass, _ = state
    tl.store(out + mine, (mixed / mass[:, None]).to(tl.float16))


def halves(device: str, *sides: int) -> torch.Tensor:
    return torch.randn(sides, dtype=torch.float16, device=device)


def matmul_launch(shape: Shape, device: str) -> tuple[Grid, list[Any]]:
    m, n, k = shape
    arguments = [halves(device, m, k), halves(device, k, n), halves(device, m, n), m, n, k]
    return lambda meta: (triton.cdiv(m, meta["BM"]) * triton.cdiv(n, meta["BN"]),), arguments


def matmul_tma_launch(shape: Shape, device: str) -> tuple[Grid, list[Any]]:
    grid, arguments = matmul_launch(shape, device)
    return grid, [TensorDescriptor.from_tensor(tensor, [1, 1]) for tensor in arguments[:3]] + arguments[3:]


def attention_launch(shape: Shape, device: str) -> tuple[Grid, list[Any]]:
    heads, length, width, causal = shape
    tensors = [halves(device, heads, length, width) for _ in range(4)]
    return lambda meta: (length // meta["BM"], heads), [
        *tensors,
        length,
        1.4427 / width**0.5,
        width,
        bool(causal),
    ]


def set_blocks(args: dict[str, Any]) -> None:
    args["a"].block_shape = [args["BM"], args["BK"]]
    args["b"].block_shape = [args["BK"], args["BN"]]
    args["c"].block_shape = [args["BM"], args["BN"]]


def matmul_configs(pre_hook: Callable[[dict[str, Any]], None] | None = None) -> list[triton.Config]:
    """Each tile with the warps that suit it, at three depths."""
    tiles = [(256, 128, 8), (128, 256, 8), (128, 128, 8), (128, 128, 4), (64, 256, 4)]
    tiles += [(128, 64, 4), (64, 128, 4), (64, 64, 4), (128, 32, 4), (64, 32, 2)]
    return [
        triton.Config({"BM": bm, "BN": bn, "BK": bk}, num_warps=warps, num_stages=stages, pre_hook=pre_hook)
        for (bm, bn, warps), (bk, stages) in itertools.product(tiles, [(32, 4), (64, 3), (64, 4)])
    ]


def attention_configs() -> list[triton.Config]:
    return [
        triton.Config({"BM": bm, "BN": bn}, num_warps=warps, num_stages=stages)
        for bm, bn, warps, stages in itertools.product([64, 128], [32, 64, 128], [4, 8], [2, 3, 4])
        if (bm, warps) != (64, 8) or bn == 64
    ]


@dataclass(frozen=True)
class Family:
    kernel: Any
    configs: list[triton.Config]
    key: list[str]
    launch: Callable[[Shape, str], tuple[Grid, list[Any]]]
    shapes: list[Shape]


# M, N, K
PRODUCTS: list[Shape] = [(4096, 4096, 4096), (1024, 1024, 1024), (8192, 3072, 768), (128, 8192, 4096)]
# heads, length, width, causal
CAUSAL: list[Shape] = [(32, 2048, 128, 1), (16, 8192, 128, 1), (96, 512, 128, 1)]
UNMASKED: list[Shape] = [(48, 1024, 64, 0), (16, 4096, 64, 0), (192, 256, 64, 0)]

FAMILIES = {
    "matmul": Family(matmul, matmul_configs(), ["m", "n", "k"], matmul_launch, PRODUCTS),
    "matmul_tma": Family(
        matmul_tma, matmul_configs(set_blocks), ["m", "n", "k"], matmul_tma_launch, PRODUCTS
    ),
    "attention_causal": Family(attention, attention_configs(), ["length"], attention_launch, CAUSAL),
    "attention": Family(attention, attention_configs(), ["length"], attention_launch, UNMASKED),
}
