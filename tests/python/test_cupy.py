from pathlib import Path

import cupy
import numpy as np
import pytest
from cupy.cuda import compiler

import regsim

KERNELS = Path(__file__).parent / "data/kernels.cu"
HUNGRY = """
float step(float a, float b) { return a * b + 1; }  // NVRTC needs no __device__
template <int N> __global__ void hungry(int trips, float* values) {
    float kept[N];
    values += blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = 0; i < N; ++i) kept[i] = values[64 * i];
    for (int t = 0; t < trips; ++t)
        for (int i = 0; i < N; ++i) kept[i] = step(kept[i], kept[N - 1 - i]);
    for (int i = 0; i < N; ++i) values[64 * i] = kept[i];
}"""


def count(source, *args, **options):
    result = regsim.predict(source, grid=(1,), block=(32,), args=(*args, np.zeros(1, "f4")), **options)
    return result.to_dict()["variants"][0]["warp_insts"]


@pytest.mark.parametrize("backend", ["nvrtc", "nvcc"])
def test_a_raw_kernel_takes_arrays(backend):
    kernel = cupy.RawKernel(KERNELS.read_text(), "by_element", backend=backend)
    expected = count(KERNELS, "buf:i32:9:iota", "i32:7", kernel="by_element")
    assert count(kernel, np.array([1, 7], "i4"), 1) == expected > count(kernel, np.array([1, 7], "i4"), 0)


def test_a_module_a_struct_and_shared_memory():
    module = cupy.RawModule(code=KERNELS.read_text())
    walk = np.array([(0, 4, 2)], np.dtype([("unused", "i1"), ("steps", "i4"), ("gain", "f8")], align=True))
    assert count(module, walk, kernel="by_record") == count(
        KERNELS, "struct:i8:0,i32:8,f64:1", kernel="by_record"
    )
    with pytest.raises(regsim.Error, match="has no time"):
        count(module, walk, kernel="by_record", shared_mem=1 << 20)


def test_a_template_gives_the_build_that_cupy_would_launch():
    options, name = ("--maxrregcount=24",), "hungry<40>"
    launch = {"grid": 264, "block": 256, "args": [32, "buf:f32:128K"]}
    module = cupy.RawModule(code=HUNGRY, options=options, name_expressions=["hungry<2>", name])
    swept = regsim.sweep(module, kernel=name, caps=[96], **launch)
    assert swept.advice[0].paste == "__maxnreg__(96)" and "ptxas" not in swept.advice[-1].where
    sources = HUNGRY, HUNGRY.replace("void hungry", f"void {swept.advice[0].paste} hungry")
    for source, variant in zip(sources, swept.variants, strict=True):
        program = compiler._NVRTCProgram(source, name_expressions=[name], method="cubin")
        cubin, _ = program.compile((*options, "-ftz=true", "-arch=sm_90", "-default-device"))
        real = regsim.predict(cubin, **launch)
        assert (real.regs, real.stack_bytes, real.time_us) == (
            variant.regs,
            variant.stack_bytes,
            variant.time_us,
        )


def test_the_headers_of_cupy_are_found():
    source = '#include <cuComplex.h>\nextern "C" __global__ void k(cuComplex a, cuComplex* z) { *z = cuCmulf(*z, a); }'
    kernel = cupy.RawKernel(source, "k", translate_cucomplex=True)
    assert regsim.predict(kernel, grid=1, block=1, args=[np.complex64(1j), np.ones(1, "c8")], gpu="a100").regs


def test_mistakes_are_explained():
    with pytest.raises(regsim.Error, match="nonsense"):
        count(cupy.RawKernel('extern "C" __global__ void k() { nonsense; }', "k"))
    with pytest.raises(regsim.Error, match="not a ElementwiseKernel"):
        count(cupy.ElementwiseKernel("T x", "T y", "y = x"))


def test_an_edited_header_is_read_again(tmp_path):
    source = (
        KERNELS.read_text() + '#include "n.h"\nextern "C" __global__ void k(float* out) { spin(N, out); }'
    )
    kernel, counts = cupy.RawKernel(source, "k", options=(f"-I{tmp_path}",)), []
    for steps in 10, 100:
        (tmp_path / "n.h").write_text(f"#define N {steps}\n")
        counts.append(count(kernel))
    assert counts[1] > counts[0] + 90


def test_no_option_of_a_kernel_is_lost():
    module = cupy.RawModule(code=HUNGRY, options=("--maxrregcount", "24"), name_expressions=["hungry<40>"])
    assert regsim.predict(module, grid=1, block=32, args=[1, "buf:f32:4K"]).regs == 24
    source = 'extern "C" __global__ void k(float* out) { *out = OWN + ADDED; }'
    assert count(cupy.RawKernel(source, "k", options=("-DOWN=4",), backend="nvcc"), nvcc_flag="-DADDED=1")
