#!/bin/bash
# The parts that change Slurm, on the release that Debian's next version has. Arguments name other parts to run there.
if [ -z "${IN_NAMESPACE:-}" ]; then IN_NAMESPACE=1 exec unshare --mount bash "$0" "$@"; fi
set -euo pipefail
source tests/tools.sh
root=$TOOLS/forky
if [ ! -x "$root/usr/sbin/slurmctld" ]; then
  need_debian debootstrap
  # shellcheck disable=SC2016 # apt fills it in.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -1)
  debootstrap --variant=minbase --include=slurmctld,slurmd,slurm-client,munge,hostname,procps,jq,curl forky "$root" "$mirror" sid >/dev/null
fi
touch "$root/etc/machine-id"
echo "127.0.0.1 localhost" >"$root/etc/hosts"
for folder in /proc /sys /dev /var/tmp "$PWD" "${CARGO_TARGET_DIR:-$PWD}"; do
  mkdir -p "$root$folder"
  mount --rbind "$folder" "$root$folder"
done
[ $# -gt 0 ] || set -- service steering repairs
mount --rbind "$root" "$root"
chroot "$root" dpkg-query -W slurmctld
for part in "$@"; do chroot "$root" env -C "$PWD" bash "tests/system/$part.sh"; done
