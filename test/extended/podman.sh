#!/bin/sh
# shellcheck disable=SC3045 # Dash and bash both have ulimit -n.
# Runs the core scenarios, or the test files named, on a Podman of its own. It needs root on Debian, installs
# podman if need be, and keeps its images in $OMH_PODMAN_STORE so that a second run builds nothing.
set -eu
cd "$(dirname "$0")/../.."
[ "$(id -u)" = 0 ] || { echo "This starts a Podman as root: sudo npm run test:podman" >&2; exit 1; }
store=${OMH_PODMAN_STORE:-/var/lib/omh-podman}

if ! command -v podman >/dev/null || ! command -v catatonit >/dev/null; then
  apt-get update || true
  DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends podman catatonit runc
fi

run=$(mktemp -d /tmp/omh-podman.XXXXXX)
mkdir -p "$store" "$run/no-plugins"
# With no network plugins, no bridge can be made, so the firewall and the kernel's settings stay as they are.
# Podman's own ulimits are higher than a nested machine allows.
cat >"$run/containers.conf" <<CONF
[containers]
netns = "host"
default_ulimits = ["nofile=$(ulimit -n):$(ulimit -n)", "nproc=4096:4096"]
[network]
network_backend = "cni"
cni_plugin_dirs = ["$run/no-plugins"]
network_config_dir = "$run/networks"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "runc"
CONF
export CONTAINERS_CONF="$run/containers.conf" DOCKER_HOST="unix://$run/podman.sock"
podman="podman --root $store/root --runroot $store/run --tmpdir $store/tmp"

$podman system service --time 0 "$DOCKER_HOST" >"$store/log" 2>&1 &
service=$!
trap '$podman rm --all --force --time 0 >/dev/null 2>&1; kill $service; rm -rf "$run"' EXIT
trap 'exit 130' INT TERM
until [ -S "$run/podman.sock" ]; do
  kill -0 $service || { cat "$store/log" >&2; exit 1; }
  sleep 0.1
done

OMH_HOME="$run/home" node dist/omh.cjs setup --yes
[ $# -gt 0 ] || set -- test/extended/podman.test.ts test/access test/cleanup test/session/forward.test.ts test/session/moved.test.ts
OMH_TEST_EXTENDED=1 npx vitest run --config test/vitest.config.ts --no-file-parallelism "$@"
