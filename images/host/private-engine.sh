#!/bin/sh
# Starts a Docker engine that changes no firewall rule and no kernel setting. $1 is the uid that may use it.
set -eu
PATH=$PATH:/usr/sbin:/sbin
run=/run/omh-engine

mkdir -p "$run"
exec 9>"$run/lock"
flock 9

if ! command -v dockerd >/dev/null; then
  command -v apt-get >/dev/null || { echo "dockerd is not installed, and this system has no apt-get" >&2; exit 1; }
  sh "$(dirname "$0")/install-docker.sh" >&2 9>&-
fi

running() { grep -qs omh-engine "/proc/$(cat "$run/pid" 2>/dev/null || echo none)/cmdline"; }

if ! running; then
  # After a crash these may name another process by now.
  rm -f "$run/pid" "$run/docker.sock" "$run/exec/containerd/containerd.pid"
  echo '{}' >"$run/daemon.json"
  # omh puts nothing on the default bridge, but --bridge=none would delete it, and it may be another engine's.
  setsid dockerd --config-file "$run/daemon.json" --data-root /var/lib/omh-engine --exec-root "$run/exec" \
    --pidfile "$run/pid" -H "unix://$run/docker.sock" --group root --containerd-namespace omh \
    --iptables=false --ip-masq=false --ip-forward=false </dev/null >"$run/log" 2>&1 9>&- &
  while [ ! -S "$run/docker.sock" ] && kill -0 $! 2>/dev/null; do sleep 0.1; done
  sleep 0.2
  running || { tail -n 15 "$run/log" >&2; exit 1; }
fi
chown "$1" "$run/docker.sock"
