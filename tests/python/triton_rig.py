"""Small Triton kernels, and a driver that lets Triton's own launcher and autotuner run with no GPU."""

from types import SimpleNamespace

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.runtime import driver


@triton.jit
def scale(x, out, bias, n, stride, factor, BLOCK: tl.constexpr = 256):
    tl.static_assert(BLOCK <= 4096, "the block is too large")
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + at * stride, at < n) * factor
    if bias is not None:
        value += tl.load(bias + at, at < n)
    tl.store(out + at, value, at < n)


@triton.jit
def repeat(counts, out, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(out + at)
    for _ in range(tl.load(counts + tl.program_id(0))):
        value = value * value + 1
    tl.store(out + at, value)


@triton.jit
def copy_tiles(source, out, ROWS: tl.constexpr):
    out.store([tl.program_id(0) * ROWS, 0], source.load([tl.program_id(0) * ROWS, 0]))


@triton.jit
def product(a, b, c, n, k, SPECIALISE: tl.constexpr):
    left = tl.make_tensor_descriptor(a, [n, k], [k, 1], [128, 64])
    right = tl.make_tensor_descriptor(b, [n, k], [k, 1], [64, 64])
    out = tl.make_tensor_descriptor(c, [n, n], [n, 1], [128, 64])
    total = tl.zeros((128, 64), tl.float32)
    for at in tl.range(0, k, 64, warp_specialize=SPECIALISE):
        total = tl.dot(
            left.load([tl.program_id(0) * 128, at]), right.load([tl.program_id(1) * 64, at]).T, total
        )
    out.store([tl.program_id(0) * 128, tl.program_id(1) * 64], total.to(tl.float16))


def blocks_for(meta):
    return (triton.cdiv(meta["n"], meta["BLOCK"]),)


class FakeDriver:
    """`launched` gets each launch's metadata and arguments."""

    def __init__(self, name="NVIDIA H100 80GB HBM3", arch=90, sms=132):
        self.launched = []
        card = SimpleNamespace(name=name, multi_processor_count=sms)
        self.get_current_device = lambda: 0
        self.get_current_stream = lambda device: 0
        self.get_current_target = lambda: GPUTarget("cuda", arch, 32)
        self.get_device_interface = lambda: SimpleNamespace(get_device_properties=lambda device: card)
        self.utils = SimpleNamespace(
            get_device_properties=lambda device: {"max_shared_mem": 232448},
            load_binary=lambda *binary: (None, 1, 0, 0, 1024),
        )

    def launcher_cls(self, source, metadata):
        return lambda *launch: self.launched.append((metadata, launch[9:]))

    def get_benchmarker(self):
        return lambda launch, quantiles: launch() or [1.0] * 3

    def __enter__(self):
        for kernel in scale, repeat, copy_tiles:
            kernel.device_caches.clear()
        driver.set_active(self)
        return self

    def __exit__(self, *problem):
        driver.set_active(None)
