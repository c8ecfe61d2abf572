#!/bin/bash
# The release archive, and `cargo install --git`, each do the main job from outside the checkout.
source tests/system/common.sh
main_job() (
  cd "$WORK"
  export PATH=$1:/usr/bin:/bin XDG_DATA_HOME=$WORK/data-$2
  profiler-api serve --listen 127.0.0.1:0 --local >"$2.log" 2>&1 &
  trap 'kill $!' EXIT
  eventually "$2: the machine is profiled" grep -q '^Open ' "$2.log"
  PROFILER_SERVER=$(sed -n 's/^Listening on //p' "$2.log")
  export PROFILER_SERVER
  profiler-client profile --node second --only cpu_single --state-dir "$WORK/state" >/dev/null
  profiler groups | grep second || fail "$2: the second node is in no group"
)

tar -xf "$(scripts/package.sh "$PROFILER_TEST_BIN")" -C "$WORK" --one-top-level=archive --strip-components=1
main_job "$WORK/archive/bin" archive
for file in "$WORK"/archive/share/bash-completion/completions/*; do bash -n "$file"; done

# The tracked files as they now are, in a repository of their own: this one may be shallow.
git init --quiet "$WORK/source"
git ls-files -z | xargs -0 cp --parents -t "$WORK/source"
git -C "$WORK/source" add --all
git -C "$WORK/source" -c user.name=test -c user.email=test@localhost commit --quiet -m "The tree under test"

# Unoptimised and beside the tests' build, which saves most of the time and changes nothing else.
target=${CARGO_TARGET_DIR:-$ROOT/target}
(cd "$WORK" && cargo install --quiet --locked --debug --git "file://$WORK/source" --target-dir "$target" --root "$WORK/installed" \
  profiler-api profiler-cli profiler-client)
main_job "$WORK/installed/bin" installed
