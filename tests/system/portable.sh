#!/bin/bash
# The client for glibc 2.17, and its aarch64 path under qemu-user. It takes two more builds.
source tests/system/common.sh
need_debian qemu-user libc6-arm64-cross binutils jq
need_python ziglang cargo-zigbuild
client=$(scripts/build.sh x86_64 profiler-client)/profiler-client
expect "the newest glibc that it needs" "$(objdump -T "$client" | grep -o 'GLIBC_[0-9.]*' | sort -uV | tail -1)" GLIBC_2.17

# Where rustup has no aarch64 library, one is built from the source of the same release.
if [ ! -d "$(rustc --print target-libdir --target aarch64-unknown-linux-gnu)" ]; then
  micromamba create -y -q --no-deps -p "$WORK/source" -c conda-forge "rust-src=$(rustc --version | cut -d' ' -f2)"
  export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std __CARGO_TESTS_ONLY_SRC_ROOT=$WORK/source/lib/rustlib/src/rust/library
fi
cargo zigbuild --quiet --release --locked -p profiler-client --target aarch64-unknown-linux-gnu.2.17
qemu-aarch64 -L /usr/aarch64-linux-gnu "${CARGO_TARGET_DIR:-target}/aarch64-unknown-linux-gnu/release/profiler-client" \
  profile --json --wait 0 >"$WORK/profile.json"
expect "aarch64" "$(jq -c '.scores | [length, .cpu_flops.method, .mem_bandwidth.method]' "$WORK/profile.json")" '[9,"neon","neon"]'
