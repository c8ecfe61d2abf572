#!/bin/bash
# Source this to install the programs that tests, linters and benchmarks need, where they are missing.
TOOLS=${PROFILER_TEST_TOOLS:-/opt/cluster-profiler-tools}
export PATH=$TOOLS/venv/bin:$TOOLS/conda/bin:$TOOLS/qemu/bin:$TOOLS/cargo/bin:$PATH

need_debian() {
  local package missing=()
  for package in "$@"; do
    [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  apt-get update -qq
  # At this run level the packages start no services.
  RUNLEVEL=1 DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

need_conda() {
  local action=install package missing=()
  for package in "$@"; do
    # A package is NAME or NAME=VERSION.
    compgen -G "$TOOLS/conda/conda-meta/${package/=/-}-[0-9h]*" >/dev/null || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  command -v micromamba >/dev/null || { echo "install micromamba: ${missing[*]} come from conda-forge" >&2; return 1; }
  [ -d "$TOOLS/conda/conda-meta" ] || action=create
  micromamba $action -y -q -p "$TOOLS/conda" -c conda-forge "${missing[@]}"
}

need_python() {
  [ -x "$TOOLS/venv/bin/pip" ] || { need_debian python3-venv; python3 -m venv "$TOOLS/venv"; }
  "$TOOLS/venv/bin/pip" install --quiet --disable-pip-version-check "$@"
}

need_cargo() {
  local tool
  for tool in "$@"; do
    command -v "$tool" >/dev/null || cargo install --quiet --locked --debug --root "$TOOLS/cargo" "$tool"
  done
}

# QEMU is unpacked beside the other tools, since installing it would remove a newer qemu-utils.
need_qemu() {
  command -v qemu-system-x86_64 >/dev/null && return
  local folder=$TOOLS/qemu packages=(qemu-system-x86 qemu-system-common qemu-system-data) libraries package
  need_debian seabios
  mapfile -t libraries < <(apt-cache depends "${packages[@]}" | awk '$1 == "Depends:" && $2 ~ /^lib/ {print $2}' | sort -u)
  need_debian "${libraries[@]}"
  mkdir -p "$folder/bin"
  (cd "$folder" && apt-get download -qq "${packages[@]}" 2>/dev/null)
  for package in "$folder"/*.deb; do dpkg -x "$package" "$folder"; done
  cat >"$folder/bin/qemu-system-x86_64" <<END
#!/bin/sh
export QEMU_MODULE_DIR=$folder/usr/lib/x86_64-linux-gnu/qemu
exec $folder/usr/bin/qemu-system-x86_64 -L $folder/usr/share/qemu -L /usr/share/seabios "\$@"
END
  chmod +x "$folder/bin/qemu-system-x86_64"
}
