# shellcheck shell=bash
# How dev and .ci/run get the tools that they need. Messages go to standard error.

# shellcheck disable=SC2034 # for the scripts that source this one
BUILD_PACKAGES=(gcc g++ libc6-dev cmake ninja-build libgsl-dev libjansson-dev libinih-dev libelf-dev
    liblzma-dev libminizip-dev libzstd-dev libxxhash-dev libcmocka-dev)
# shellcheck disable=SC2034
LAB_PACKAGES=(cmake ninja-build python3 emscripten esbuild libjs-codemirror libjs-marked debian-archive-keyring xz-utils
    libelf-dev libminizip-dev libzstd-dev libxxhash-dev)

say() { echo "${0##*/}: $*" >&2; }

fail() {
    say "$@"
    exit 3
}

have() { command -v "$1" >/dev/null; }

# Shows a command's output only when it fails.
quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) && return
    echo "$output" >&2
    return 1
}

# On a system without apt, CMake names what is missing.
install_packages() {
    have apt-get || return 0
    local installed package missing=() as_root=()
    installed=$(dpkg-query -W -f '${Package}=${db:Status-Status} ' "$@" 2>/dev/null || true)
    for package; do
        [[ " $installed" == *" $package=installed "* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID)); then
        have sudo || fail "packages are missing; as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    say "installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
    quietly "${as_root[@]}" apt-get update || say "going on with the package lists at hand"
    quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        -o DPkg::Lock::Timeout=120 "${missing[@]}" || fail "could not install: ${missing[*]}"
}

# conda_environment PREFIX SPEC...: without a conda client it borrows Rattler, one that PyPI carries.
conda_environment() {
    local client prefix=$1
    shift
    for client in micromamba mamba conda; do
        if have $client; then
            quietly $client create -y -p "$prefix" --override-channels -c conda-forge "$@"
            return
        fi
    done
    install_packages python3-venv ca-certificates
    (
        here=$(dirname "${BASH_SOURCE[0]}") scratch=$(mktemp -d)
        trap 'rm -rf "$scratch"' EXIT
        quietly python3 -m venv "$scratch" &&
            quietly "$scratch/bin/pip" install py-rattler==0.28.0 &&
            quietly "$scratch/bin/python" "$here/conda_create.py" "$prefix" "$scratch/downloads" "$@"
    )
}
