#!/bin/sh
# cluster.sh STORE COMMAND...: runs a command beside a one-node cluster, a registry and a Docker engine. It is the
# first process of new network, mount and process namespaces, so all of them end with it.
set -eu
[ $$ = 1 ] || { echo "Start this with: npm run test:kubernetes" >&2; exit 1; }
store=$1
shift
run=/run/cluster node=10.88.0.1 service=10.89.0.1 registry=127.0.0.1:5000 logs=$store/logs
export PATH="$PATH:$store/conda/bin:$store/registry/usr/bin" KUBECONFIG=$run/admin.conf DOCKER_HOST=unix://$run/docker.sock
unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY DOCKER_CONTEXT

for folder in /run /var/log /var/lib/kubelet /var/lib/cni; do
  mkdir -p $folder
  mount -t tmpfs tmpfs $folder
done
mkdir -p $run/cni "$logs"
mount --make-rshared /
# The kubelet insists on these values. It is shown files that hold them, and cannot write the real ones.
mount --bind /proc/sys /proc/sys
mount -o remount,bind,ro /proc/sys
for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
  file=$(mktemp -p $run)
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done
ip link set lo up
ip link add pods address 02:00:00:00:00:01 type bridge
ip address add $node/16 dev pods
ip address add $service/32 dev pods
ip link set pods up

start() {
  name=$1
  shift
  "$@" >"$logs/$name.log" 2>&1 &
}
await() {
  for _ in $(seq 600); do "$@" >/dev/null 2>&1 && return || sleep 0.3; done
  echo "The cluster did not get as far as: $*. Its logs are in $logs" >&2
  exit 1
}

token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >$run/tokens.csv
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=cluster -addext "subjectAltName=IP:$node,IP:$service" \
  -keyout $run/key.pem -out $run/cert.pem 2>/dev/null
cat >"$KUBECONFIG" <<CONF
{ "apiVersion": "v1", "kind": "Config", "current-context": "test",
  "clusters": [{ "name": "test", "cluster": { "server": "https://$node:6443", "certificate-authority": "$run/cert.pem" } }],
  "users": [{ "name": "test", "user": { "token": "$token" } }],
  "contexts": [{ "name": "test", "context": { "cluster": "test", "user": "test" } }] }
CONF
cat >$run/cni/pods.conflist <<CONF
{ "cniVersion": "0.4.0", "name": "pods",
  "plugins": [{ "type": "bridge", "bridge": "pods",
    "ipam": { "type": "host-local", "subnet": "10.88.0.0/16", "routes": [{ "dst": "$service/32" }] } }] }
CONF
cat >$run/containerd.toml <<CONF
version = 2
root = "$store/containerd"
[plugins."io.containerd.internal.v1.opt"]
path = "$run/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$registry/pause:1"
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$run/cni" }
CONF
cat >$run/registry.yml <<CONF
{ version: 0.1, storage: { filesystem: { rootdirectory: "$store/pushed" } }, http: { addr: "$registry" } }
CONF
cat >$run/kubelet.yml <<CONF
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: { anonymous: { enabled: false }, webhook: { enabled: false }, x509: { clientCAFile: $run/cert.pem } }
authorization: { mode: AlwaysAllow }
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
makeIPTablesUtilChains: false
featureGates: { KubeletInUserNamespace: true }
resolvConf: ""
evictionHard: { memory.available: 1Mi }
imageGCHighThresholdPercent: 100
CONF

# A run that was killed leaves its pods here, and the node should pull its images in any case.
rm -rf "$store/containerd"
start containerd containerd --config $run/containerd.toml
start registry docker-registry serve $run/registry.yml
start etcd etcd --data-dir $run/etcd --unsafe-no-fsync
start apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address $node \
  --tls-cert-file $run/cert.pem --tls-private-key-file $run/key.pem --token-auth-file $run/tokens.csv \
  --kubelet-client-certificate $run/cert.pem --kubelet-client-key $run/key.pem \
  --kubelet-preferred-address-types InternalIP --authorization-mode RBAC --service-cluster-ip-range 10.89.0.0/24 \
  --service-account-issuer test --service-account-key-file $run/cert.pem --service-account-signing-key-file $run/key.pem
await test -S /run/containerd/containerd.sock
echo '{}' >$run/docker.json
start docker dockerd --config-file $run/docker.json --containerd /run/containerd/containerd.sock -H "$DOCKER_HOST" \
  --data-root "$store/docker" --cgroup-parent omh-kubernetes --bridge none --iptables=false --ip-forward=false --ip-masq=false
await docker info
if [ -e "$store/images.tar" ]; then
  docker load -q -i "$store/images.tar" >/dev/null
  rm "$store/images.tar"
fi
if ! docker image inspect $registry/pause:1 >/dev/null 2>&1; then
  # shellcheck disable=SC2046
  tar -chP /bin/sleep $(ldd /bin/sleep | grep -o '/[^ ]*') |
    docker import -c 'ENTRYPOINT ["/bin/sleep", "infinity"]' - $registry/pause:1 >/dev/null
  docker push -q $registry/pause:1 >/dev/null
fi

await kubectl get --raw /readyz
start controllers kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
  --root-ca-file $run/cert.pem --controllers \
  job,garbagecollector,resourcequota,namespace,serviceaccount,root-ca-cert-publisher,nodelifecycle,podgc,disruption \
  --controllers deployment,replicaset,persistentvolume-binder,pvc-protection
start scheduler kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
start kubelet kubelet --config $run/kubelet.yml --kubeconfig "$KUBECONFIG" --node-ip $node --hostname-override node
await kubectl wait --for condition=Ready node/node

OMH_TEST_NODE=$node OMH_TEST_SERVICE=$service OMH_TEST_STORE=$store OMH_TEST_REGISTRY=$registry "$@"
