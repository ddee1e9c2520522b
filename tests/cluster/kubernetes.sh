# A real control plane, one real node and cluster DNS, inside the sandbox. Pods are on a bridge with no way out.
node=10.88.0.1

start_control_plane() {
  ip link add pods type bridge
  ip address add $node/24 dev pods
  ip link set pods up
  openssl genrsa -out "$scratch/accounts.key" 2048 2>/dev/null
  local token
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >"$scratch/tokens.csv"
  daemon etcd etcd --data-dir "$scratch/etcd" --unsafe-no-fsync
  daemon api kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 --advertise-address 127.0.0.1 \
    --endpoint-reconciler-type none --cert-dir "$scratch/certs" --token-auth-file "$scratch/tokens.csv" \
    --authorization-mode RBAC --service-cluster-ip-range 10.96.0.0/24 --service-account-issuer https://127.0.0.1:6443 \
    --service-account-key-file "$scratch/accounts.key" --service-account-signing-key-file "$scratch/accounts.key" \
    --kubelet-preferred-address-types InternalIP

  export KUBECONFIG=$scratch/kubeconfig KUBECACHEDIR=$scratch/kube-cache
  {
    kubectl config set-cluster test --server https://127.0.0.1:6443 --certificate-authority "$scratch/certs/apiserver.crt"
    kubectl config set-credentials test --token "$token"
    kubectl config set-context test --cluster test --user test --namespace pictures
    kubectl config use-context test
  } >/dev/null
  eventually "the API server is ready" kubectl get --raw /readyz
  local shared=(--kubeconfig "$KUBECONFIG" --secure-port 0 --leader-elect=false)
  daemon controllers kube-controller-manager "${shared[@]}" --service-account-private-key-file "$scratch/accounts.key" \
    --root-ca-file "$scratch/certs/apiserver.crt"
  daemon scheduler kube-scheduler "${shared[@]}"
  printf 'cluster.local:53 {\n bind %s\n kubernetes {\n kubeconfig %s test\n }\n}\n' $node "$KUBECONFIG" >"$scratch/Corefile"
  daemon dns coredns -conf "$scratch/Corefile"
  use_name_server $node
}

# The kubelet and containerd write all over a machine. Here they get private copies, and only the network's sysctls are live.
shield_machine() {
  local folder setting
  for folder in /run /var/log /var/lib; do mount -t tmpfs private $folder; done
  mount --bind /proc/sys/net /proc/sys/net
  mount --rbind /proc/sys /proc/sys
  mount -o remount,bind,ro /proc/sys
  for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
    echo "${setting#*=}" >"$scratch/${setting//\//.}"
    mount --bind "$scratch/${setting//\//.}" "/proc/sys/${setting%=*}"
  done
  mount --make-rshared /
}

start_node() {
  shield_machine
  mkdir "$scratch/cni"
  cat >"$scratch/cni/pods.conflist" <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods",
 "ipam": {"type": "host-local", "subnet": "10.88.0.0/24", "rangeStart": "10.88.0.10", "gateway": "$node"}}]}
END
  cat >"$scratch/containerd.toml" <<END
version = 2
root = "$scratch/containerd"
[plugins."io.containerd.internal.v1.opt"]
path = "$scratch/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/redis:test"
restrict_oom_score_adj = true
disable_cgroup = true
disable_apparmor = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$scratch/cni" }
END
  daemon containerd containerd --config "$scratch/containerd.toml"
  for image in tiara redis; do eventually "containerd takes images" ctr -n k8s.io images import "$scratch/$image.tar"; done
  cat >"$scratch/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
clusterDNS: [$node]
clusterDomain: cluster.local
resolvConf: ""
volumePluginDir: $scratch/volume-plugins
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
failCgroupV1: false
makeIPTablesUtilChains: false
imageGCHighThresholdPercent: 100
evictionHard: { memory.available: 100Mi }
authentication: { anonymous: { enabled: true }, webhook: { enabled: false } }
authorization: { mode: AlwaysAllow }
END
  daemon kubelet kubelet --config "$scratch/kubelet.yaml" --kubeconfig "$KUBECONFIG" --root-dir /var/lib/kubelet \
    --cert-dir "$scratch/kubelet-certs" --hostname-override node --node-ip $node
  eventually "the node is ready" kubectl wait --for condition=Ready node/node --timeout 5s

  install -d -o 65532 "$scratch/volume"
  kubectl apply --filename - >/dev/null <<END
apiVersion: v1
kind: PersistentVolume
metadata: { name: store }
spec: { capacity: { storage: 8Gi }, accessModes: [ReadWriteOnce], hostPath: { path: $scratch/volume } }
END
}
