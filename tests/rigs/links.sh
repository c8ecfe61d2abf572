#!/bin/bash
# Hosts in network namespaces, on one bridge. Host N is 10.78.0.N, and the bridge's own host is 10.78.0.254.
#   links.sh up DIR COUNT | down DIR | exec DIR N|hub COMMAND... | shape DIR N in|out RATE|none
set -euo pipefail
verb=$1 D=$2
name=profiler-$(cksum <<<"$D" | cut -d' ' -f1)
case $verb in
up)
  ip netns add "$name-hub"
  ip -n "$name-hub" -batch - <<<$'link set lo up\nlink add hub type bridge\naddress add 10.78.0.254/24 dev hub\nlink set hub up'
  for n in $(seq "$3"); do
    ip netns add "$name-$n"
    ip -n "$name-hub" link add "port$n" up master hub type veth peer name eth0 netns "$name-$n"
    ip -n "$name-$n" -batch - <<<$'link set lo up\nlink set eth0 up\n'"address add 10.78.0.$n/24 dev eth0"
  done
  ;;
down) ip netns list | cut -d' ' -f1 | grep "^$name-" | xargs -rn1 ip netns delete ;;
exec) exec ip netns exec "$name-$3" env no_proxy='*' NO_PROXY='*' "${@:4}" ;;
shape)
  if [ "$4" = out ]; then place=$name-$3 device=eth0; else place=$name-hub device=port$3; fi
  tc -n "$place" qdisc delete dev "$device" root 2>/dev/null || true
  [ "$5" = none ] || tc -n "$place" qdisc add dev "$device" root tbf rate "$5" burst 256kb latency 20ms
  ;;
esac
