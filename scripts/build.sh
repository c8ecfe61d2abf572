#!/bin/bash
# build.sh [ARCHITECTURE [PACKAGE]]: puts the three programs, or that one, in target/dist/ARCHITECTURE.
#
# With cargo-zigbuild (`pip install ziglang cargo-zigbuild`) they run on glibc 2.17 and later.
# Without it they need this machine's glibc or a later one, and this machine's architecture.
set -euo pipefail
cd "$(dirname "$0")/.."
architecture=${1:-$(uname -m)}
target=${CARGO_TARGET_DIR:-target}
packages=(--release --locked --workspace)
programs=(profiler profiler-client profiler-api)
if [ $# -gt 1 ]; then packages=(--release --locked -p "$2") programs=("${2%-cli}"); fi

if command -v cargo-zigbuild >/dev/null; then
  triple=$architecture-unknown-linux-gnu
  [ -d "$(rustc --print target-libdir --target "$triple")" ] || rustup target add "$triple"
  cargo zigbuild "${packages[@]}" --target "$triple.2.17"
  built=$target/$triple/release
elif [ "$architecture" = "$(uname -m)" ]; then
  echo "note: without cargo-zigbuild the programs need $(getconf GNU_LIBC_VERSION) or later" >&2
  cargo build "${packages[@]}"
  built=$target/release
else
  echo "error: building for $architecture needs: pip install ziglang cargo-zigbuild" >&2
  exit 1
fi
install -D -t "target/dist/$architecture" "${programs[@]/#/$built/}"
echo "target/dist/$architecture"
