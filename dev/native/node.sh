#!/usr/bin/env bash
# One Kubernetes node in new network, mount, PID, UTS and cgroup namespaces, so that the machine's
# own network, sysctls and limits stay as they are. Pods have no route out.
# node.py starts this in the node's folder and gives it its settings in the environment.
set -euo pipefail

CONTROLLERS="cpu cpuacct cpuset memory devices freezer blkio pids name=systemd"
SERVICE_RANGE=10.96.0.0/16
POD_RANGE=10.244.0.0/22
export KUBECONFIG=$PWD/kube/super-admin.conf

start() {
  local name=$1
  shift
  "$@" >"log/$name.log" 2>&1 &
}

await() {
  local deadline=$((SECONDS + 180))
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || { echo "Gave up waiting for: $*" >&2 && return 1; }
    sleep 0.3
  done
}

# Prints a cgroup controller's hierarchy, such as `cpu,cpuacct`, and the caller's cgroup in it.
hierarchy() { awk -F: -v c="$1" '("," $2 ",") ~ ("," c ",") {print $2, $3}' /proc/self/cgroup; }

# The node runs in children of the caller's cgroups, so the caller's limits apply to it.
enter_child_cgroups() {
  local controller own parent file
  for controller in $CONTROLLERS; do
    read -r _ own < <(hierarchy "$controller")
    [[ $own != */$GROUP ]] || continue # It shares a hierarchy with an earlier one.
    parent=/sys/fs/cgroup/${controller#name=}$own
    echo "$parent/$GROUP" >>cgroups
    mkdir -p "$parent/$GROUP"
    if [[ $controller == cpuset ]]; then
      for file in cpuset.cpus cpuset.mems; do cat "$parent/$file" >"$parent/$GROUP/$file"; done
    fi
    echo $$ >"$parent/$GROUP/cgroup.procs"
  done
}

isolate_mounts() {
  local controller options folder setting file
  mount -t tmpfs tmpfs /sys/fs/cgroup
  for controller in $CONTROLLERS; do
    read -r options _ < <(hierarchy "$controller")
    mkdir "/sys/fs/cgroup/${controller#name=}"
    mount -t cgroup -o "${options/name=/none,name=}" cgroup "/sys/fs/cgroup/${controller#name=}"
  done
  # The kubelet would set these three for the whole machine, so show it files that have the values it wants.
  for folder in vm kernel; do mount --bind -o ro /proc/sys/$folder /proc/sys/$folder; done
  for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
    file=sysctl-${setting//[\/=]/-}
    echo "${setting#*=}" >"$file"
    mount --bind "$file" "/proc/sys/${setting%=*}"
  done
  for folder in /run /var/lib/kubelet /var/lib/cni /var/log/pods /var/log/containers; do
    mkdir -p $folder
    mount -t tmpfs tmpfs $folder
  done
  mount --make-rshared /
}

isolate_network() {
  hostname node
  ip link set lo up
  ip link add node0 type bridge
  ip address add "$NODE_IP/24" dev node0
  ip link set node0 up
  ip route add $SERVICE_RANGE dev node0
  echo 1 >/proc/sys/net/ipv4/ip_forward
}

start_control_plane() {
  cat >kubeadm.yaml <<YAML
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: $NODE_IP}
nodeRegistration: {name: node, criSocket: "unix:///run/containerd/containerd.sock"}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $(kubeadm version -o short | cut -d- -f1)
certificatesDir: "$PWD/pki"
encryptionAlgorithm: ECDSA-P256
networking: {serviceSubnet: $SERVICE_RANGE}
apiServer: {certSANs: [127.0.0.1]}
YAML
  # Without progress notifications, watches on etcd 3.4 fail with "Too large resource version".
  start etcd etcd --data-dir etcd --experimental-watch-progress-notify-interval 1s
  kubeadm init phase certs all --config kubeadm.yaml
  kubeadm init phase kubeconfig all --config kubeadm.yaml --kubeconfig-dir "$PWD/kube"
  start apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$NODE_IP" \
    --service-cluster-ip-range $SERVICE_RANGE --authorization-mode Node,RBAC --allow-privileged \
    --client-ca-file pki/ca.crt --tls-cert-file pki/apiserver.crt --tls-private-key-file pki/apiserver.key \
    --kubelet-client-certificate pki/apiserver-kubelet-client.crt \
    --kubelet-client-key pki/apiserver-kubelet-client.key --kubelet-preferred-address-types InternalIP \
    --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file pki/sa.pub --service-account-signing-key-file pki/sa.key
  await kubectl get --raw /readyz
  kubectl create clusterrolebinding kubelet-client \
    --clusterrole system:kubelet-api-admin --user kube-apiserver-kubelet-client
  # shellcheck disable=SC2086  # a list of flags
  start controllers kube-controller-manager --kubeconfig kube/controller-manager.conf --leader-elect=false \
    --use-service-account-credentials --root-ca-file pki/ca.crt \
    --service-account-private-key-file pki/sa.key $CONTROLLER_FLAGS
}

# There is no registry to pull a pause image from.
import_sandbox_image() {
  mkdir -p pause/bin
  cp /bin/busybox pause/bin/sleep
  tar -C pause -cf pause/layer.tar bin
  cat >pause/config.json <<JSON
{"architecture": "$(dpkg --print-architecture)", "os": "linux", "config": {"Cmd": ["/bin/sleep", "inf"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum pause/layer.tar | cut -d' ' -f1)"]}}
JSON
  echo '[{"Config": "config.json", "RepoTags": ["localhost/pause:local"], "Layers": ["layer.tar"]}]' >pause/manifest.json
  tar -C pause -c config.json manifest.json layer.tar | ctr -n k8s.io images import -
}

# The settings for OOM scores, open files and conntrack keep the node within the caller's own limits.
start_node() {
  mkdir cni volumes
  cat >cni/10-pods.conflist <<JSON
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "pods0", "isDefaultGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "subnet": "$POD_RANGE"}}]}
JSON
  cat >containerd.toml <<TOML
version = 2
root = "$PWD/containerd"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:local"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/usr/lib/cni"
conf_dir = "$PWD/cni"
TOML
  cat >kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: "$PWD/pki/ca.crt"}}
cgroupDriver: cgroupfs
oomScoreAdj: 0
maxOpenFiles: $(ulimit -Hn)
failSwapOn: false
maxPods: 500
syncFrequency: 10s
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: "0%", imagefs.available: "0%"}
resolvConf: ""
clusterDNS: [$NODE_IP]
clusterDomain: cluster.local
YAML
  # Other names get "no such host" at once, and no DNS query leaves the node.
  cat >Corefile <<CONF
cluster.local {
  bind $NODE_IP
  kubernetes {
    kubeconfig "$KUBECONFIG"
  }
}
. {
  bind $NODE_IP
  template ANY ANY {
    rcode NXDOMAIN
  }
}
CONF
  start volumes "$PYTHON" -m dev.native.volumes "$PWD/volumes" "$KUBECONFIG"
  start dns coredns -conf Corefile
  start containerd containerd --config containerd.toml
  start scheduler kube-scheduler --kubeconfig kube/scheduler.conf --leader-elect=false
  await ctr version
  import_sandbox_image
  start kubelet kubelet --config kubelet.yaml --kubeconfig kube/kubelet.conf --node-ip "$NODE_IP"
  start proxy kube-proxy --kubeconfig "$KUBECONFIG" --cluster-cidr $POD_RANGE --oom-score-adj 0 \
    --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
  await kubectl wait --for condition=Ready node/node --timeout 5s
}

case $1 in
isolate)
  [[ -z $WITH_KUBELET ]] || enter_child_cgroups
  exec unshare --net --mount --pid --cgroup --uts --fork --kill-child --mount-proc bash "$0" boot
  ;;
boot)
  [[ -z $WITH_KUBELET ]] || isolate_mounts
  isolate_network
  start_control_plane
  [[ -z $WITH_KUBELET ]] || start_node
  for forward in $FORWARDS; do
    start "socket-${forward%=*}" socat "UNIX-LISTEN:${forward%=*}.sock,fork,backlog=512" "TCP:$NODE_IP:${forward#*=},nodelay"
  done
  await kubectl get serviceaccount default
  touch ready
  wait
  ;;
esac
