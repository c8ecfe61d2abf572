#!/bin/bash
# system.sh [--ci | --all | PART...]: the tests that need real services. Run it as root on Debian.
# It installs what is missing, and a service that does not start is a failure.
set -euo pipefail
cd "$(dirname "$0")/.."
CI=(postgres kubernetes owners top helm slurm drains steering service gpu network)
# These would take CI past 45 minutes on a new machine.
LONG=(kernel dashboard faults terraform chain snakemake ansible ansible-server schema install)
LONGEST=(guides burn-in health repairs slurm-26 debian-13 kubelet portable)

case "$*" in
--ci) set -- "${CI[@]}" ;;
"") set -- "${CI[@]}" "${LONG[@]}" ;;
--all) set -- "${CI[@]}" "${LONG[@]}" "${LONGEST[@]}" ;;
esac
for part in "$@"; do
  [ -f "tests/system/$part.sh" ] || { echo "no part named $part; the parts are ${CI[*]} ${LONG[*]} ${LONGEST[*]}" >&2; exit 2; }
done
cargo build --release --workspace --locked
for part in "$@"; do
  echo "=== $part"
  start=$SECONDS
  bash "tests/system/$part.sh"
  echo "=== $part passed in $((SECONDS - start)) s"
done
