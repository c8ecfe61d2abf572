#!/bin/bash
# What a release offers: programs for glibc 2.17 on two architectures, and packages that the playbook
# installs. It takes two more builds, so it runs only by name or under --all.
source tests/system/common.sh
need_debian qemu-user libc6-arm64-cross binutils jq rpm postgresql openssl
need_cargo cargo-deb cargo-generate-rpm

# Where rustup has no aarch64 library, one is built from the source of the same release.
if [ ! -d "$(rustc --print target-libdir --target aarch64-unknown-linux-gnu)" ]; then
  [ -d "$TOOLS/rust-src" ] || micromamba create -y -q --no-deps -p "$TOOLS/rust-src" -c conda-forge "rust-src=$(rustc --version | cut -d' ' -f2)"
  export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std __CARGO_TESTS_ONLY_SRC_ROOT=$TOOLS/rust-src/lib/rustlib/src/rust/library
fi
scripts/package.sh
release=$ROOT/target/dist/release

for architecture in x86_64 aarch64; do
  tar -xf "$release"/*-$architecture.tar.gz -C "$WORK" --one-top-level=$architecture --strip-components=1
  expect "the newest glibc that $architecture needs" \
    "$(readelf -V "$WORK/$architecture"/bin/* | grep -o 'GLIBC_[0-9.]*' | sort -uV | tail -1)" GLIBC_2.17
  expect "the programs in its .rpm" "$(rpm -qlp "$release"/*.$architecture.rpm | grep -c '^/usr/bin/')" 3
done
expect "the .deb files" "$(for file in "$release"/*.deb; do dpkg-deb -f "$file" Architecture; done | xargs)" "amd64 arm64"
qemu-aarch64 -L /usr/aarch64-linux-gnu "$WORK/aarch64/bin/profiler-client" profile --json --wait 0 >"$WORK/profile.json"
expect "aarch64" "$(jq -c '.scores | [length, .cpu_flops.method, .mem_bandwidth.method]' "$WORK/profile.json")" '[9,"neon","neon"]'

start_hosts 1
playbook run_profiler.yml -e "profiler_packages=$release profiler_scratch=/scratch" >"$WORK/ansible.log" ||
  { tail -40 "$WORK/ansible.log"; fail "the playbook failed"; }
expect "the package is installed and runs" "$(on_host h1 'dpkg -S /usr/bin/profiler; systemctl is-active profiler-api profiler-agent' | xargs)" \
  "cluster-profiler: /usr/bin/profiler active active"
playbook remove_profiler.yml >"$WORK/remove.log" || { tail -40 "$WORK/remove.log"; fail "the removal failed"; }
if on_host h1 test -e /usr/bin/profiler; then fail "the package is still there"; fi
on_host h1 "cat >/tmp/new.rpm && rpm -i --nodeps /tmp/new.rpm && /usr/bin/profiler --version" <"$(ls "$release"/*.x86_64.rpm)"
