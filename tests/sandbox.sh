# Sourced, with their own command line, by tests that need a network of their own. It runs that in new network, mount and
# process namespaces, so that nothing outside is reached or changed, and all that it starts ends with it. Needs root.
set -euo pipefail
if [ -z "${scratch:-}" ]; then
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  chmod 755 "$scratch"
  scratch=$scratch unshare --net --mount --pid --fork --kill-child --mount-proc "$@"
  exit
fi
ip link set lo up

say() { printf '%4d s  %s\n' "$SECONDS" "$*"; }

# Starts a server, with its output in $scratch/NAME.log.
daemon() {
  local name=$1
  shift
  "$@" >"$scratch/$name.log" 2>&1 &
}

# The deadline only keeps a broken test from hanging.
eventually() {
  local what=$1 deadline=$((SECONDS + 300))
  shift
  until "$@" >"$scratch/attempt" 2>&1; do
    if ((SECONDS > deadline)); then
      echo "gave up waiting until $what" >&2
      tail -n 5 "$scratch/attempt" "$scratch"/*.log >&2
      return 1
    fi
    sleep 0.5
  done
}

use_name_server() {
  printf 'nameserver %s\nsearch cluster.local\noptions ndots:5\n' "$1" >"$scratch/resolv.conf"
  mount --bind "$scratch/resolv.conf" /etc/resolv.conf
}
