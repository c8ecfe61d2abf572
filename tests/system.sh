#!/bin/bash
# system.sh [PART...]: the tests that need real services. Run it as root on Debian.
# It installs what is missing, and a service that does not start is a failure.
set -euo pipefail
cd "$(dirname "$0")/.."
PARTS=(postgres kubernetes chain owners top ansible helm terraform slurm gpu network dashboard faults schema install)

for part in "$@"; do
  [ -f "tests/system/$part.sh" ] || { echo "no part named $part; the parts are ${PARTS[*]} health kubelet portable" >&2; exit 2; }
done
[ $# -gt 0 ] || set -- "${PARTS[@]}"
cargo build --release --workspace --locked
for part in "$@"; do
  echo "=== $part"
  start=$SECONDS
  bash "tests/system/$part.sh"
  echo "=== $part passed in $((SECONDS - start)) s"
done
