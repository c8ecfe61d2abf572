#!/bin/bash
# package.sh [FOLDER]: makes a release archive of the programs in FOLDER, or of a new build, and prints its path.
set -euo pipefail
cd "$(dirname "$0")/.."
programs=${1:-$(scripts/build.sh)}
name=cluster-profiler-$("$programs/profiler" --version | cut -d' ' -f2)-$(uname -m)
tree=target/dist/$name
rm -rf "$tree"
mkdir -p "$tree"/{bin,share/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}}
for program in profiler profiler-api profiler-client; do
  install "$programs/$program" "$tree/bin"
  "$programs/$program" completions bash >"$tree/share/bash-completion/completions/$program"
  "$programs/$program" completions zsh >"$tree/share/zsh/site-functions/_$program"
  "$programs/$program" completions fish >"$tree/share/fish/vendor_completions.d/$program.fish"
done
mkdir -p "$tree/share/doc/cluster-profiler"
cp -r README.md LICENSE docs examples "$tree/share/doc/cluster-profiler"
tar -czf "$tree.tar.gz" --owner=0 --group=0 -C target/dist "$name"
echo "$tree.tar.gz"
