#!/bin/bash
# build.sh [ARCHITECTURE [PACKAGE]]: puts the three programs, or that one, in target/dist/ARCHITECTURE.
#
# They run on any Linux with glibc 2.17 or later, and may be built on Linux or macOS. That takes
# cargo-zigbuild, which is installed from PyPI into target/dist/tools if it is missing.
set -euo pipefail
cd "$(dirname "$0")/.."
architecture=${1:-$(uname -m | sed s/arm64/aarch64/)}
triple=$architecture-unknown-linux-gnu
packages=(--workspace)
programs=(profiler profiler-client profiler-api)
if [ $# -gt 1 ]; then packages=(-p "$2") programs=("${2%-cli}"); fi

stop() { echo "error: $*" >&2; exit 1; }
command -v cargo >/dev/null || stop "Rust is not installed: get it from https://rustup.rs, or give the playbook profiler_packages"

tools=$PWD/target/dist/tools
PATH=$tools/bin:$PATH
if ! command -v cargo-zigbuild >/dev/null; then
  { python3 -m venv "$tools" && "$tools/bin/pip" install --quiet ziglang cargo-zigbuild; } >&2 ||
    stop "cannot install cargo-zigbuild: install Python's venv module, or run: pip install ziglang cargo-zigbuild"
fi
# Where Cargo is told to build the standard library itself, none needs to be installed.
if [ -z "${CARGO_UNSTABLE_BUILD_STD:-}" ] && [ ! -d "$(rustc --print target-libdir --target "$triple")" ]; then
  rustup target add "$triple" >&2
fi
cargo zigbuild --release --locked "${packages[@]}" --target "$triple.2.17"

mkdir -p "target/dist/$architecture"
for program in "${programs[@]}"; do
  install "${CARGO_TARGET_DIR:-target}/$triple/release/$program" "target/dist/$architecture"
done
echo "target/dist/$architecture"
