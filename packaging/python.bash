# shellcheck shell=bash
# The Python package's wheel, and the environment of its tests. It needs fetch.bash and $root.

python_environment=${root:?}/.python

# PyPI's torch brings gigabytes of CUDA libraries, and conda-forge has one without them.
fetch_python_environment() {
    local wanted=$root/tests/python/requirements.txt toolkit=()
    cmp -s "$wanted" "$python_environment/requirements.txt" && return
    say "fetching the packages that the Python tests need into $python_environment"
    rm -rf "$python_environment"
    MAMBA_COMPILE_PYC=false conda_environment "$python_environment" \
        python=3.12 'pytorch=2.13=cpu_generic*' 'numpy<2.5' uv || fail "could not fetch Python and PyTorch"
    [[ -d /usr/local/cuda ]] || toolkit=('numba-cuda[cu13]') # for NVRTC, NVVM and nvJitLink
    quietly "$python_environment/bin/uv" pip install --python "$python_environment" -r "$wanted" "${toolkit[@]}" ||
        fail "could not fetch the Python packages"
    cp "$wanted" "$python_environment/"
}

# auditwheel copies in the libraries that a user may lack. NVIDIA's, which only `record --on-gpu` loads, stay out.
build_wheel() {
    local work=$root/build-wheel
    install_packages "${BUILD_PACKAGES[@]}" python3-venv
    if [[ ! -x $work/tools/bin/wheel ]]; then
        quietly python3 -m venv "$work/tools"
        quietly "$work/tools/bin/pip" install --no-compile scikit-build-core auditwheel patchelf wheel
    fi
    rm -f "$work"/*.whl "$root"/dist/regsim-*.whl
    say "building the wheel in $work"
    quietly "$work/tools/bin/pip" wheel --no-deps --no-build-isolation --config-settings build-dir="$work" \
        --wheel-dir "$work" "$root" || fail "the wheel's build failed"
    PATH=$work/tools/bin:$PATH quietly auditwheel repair --exclude 'libcuda.so*' --exclude 'libcupti.so*' \
        --wheel-dir "$root/dist" "$work"/*.whl || fail "auditwheel could not repair the wheel"
    quietly "$work/tools/bin/python" "$root/packaging/add_licences.py" "$root"/dist/regsim-*.whl ||
        fail "could not add the libraries' licences to the wheel"
    say "wrote" "$root"/dist/regsim-*.whl
}
