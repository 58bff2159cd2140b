#!/bin/sh
# Runs the tests of this folder, or the files named, on a one-node cluster that it starts and stops. It needs root
# on Debian and micromamba, and keeps programs and images in $OMH_KUBERNETES_STORE so that a second run is quick.
set -eu
cd "$(dirname "$0")/../../.."
here=test/extended/kubernetes
[ "$(id -u)" = 0 ] || { echo "This starts a cluster as root: sudo npm run test:kubernetes" >&2; exit 1; }
store=${OMH_KUBERNETES_STORE:-/var/lib/omh-kubernetes}
mkdir -p "$store"

if ! command -v dockerd >/dev/null || ! command -v nft >/dev/null || ! command -v ip >/dev/null ||
  [ ! -x /usr/lib/cni/bridge ] || [ ! -d "$store/registry" ]; then
  apt-get update || true
  DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
    docker.io containerd containernetworking-plugins iproute2 nftables openssl
  # Unpacked, because installing it would start a registry on the machine's own network.
  (cd "$store" && apt-get download docker-registry && dpkg -x docker-registry_*.deb registry && rm docker-registry_*.deb)
fi
if [ ! -x "$store/conda/bin/kubelet" ]; then
  command -v micromamba >/dev/null || { echo "Kubernetes comes from conda-forge: install micromamba" >&2; exit 1; }
  micromamba create -y -q -p "$store/conda" --override-channels -c conda-forge \
    kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34 etcd
fi

# Nothing inside can reach a package registry, so what needs one is built here and carried in.
npx tsx "$here/images.ts" "$store"

[ $# -gt 0 ] || set -- "$here"
export OMH_TEST_EXTENDED=1 OMH_TEST_CLUSTER=1
exec unshare --net --mount --pid --fork --mount-proc --kill-child sh "$here/cluster.sh" "$store" \
  npx vitest run --config test/vitest.config.ts --no-file-parallelism "$@"
