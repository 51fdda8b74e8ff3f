package bed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/standdown/standdown/e2e/tools"
)

// The node's network is a bridge that leads nowhere else.
const (
	nodeName    = "node"
	nodeAddress = "10.88.0.1"
	podRange    = "10.88.0.0/16"
	bridge      = "cni0"
)

// Address is where both tests and pods reach a server of the test's.
func Address() string {
	if OnNode {
		return nodeAddress
	}
	return "127.0.0.1"
}

const howToGetANode = "a real node needs Linux, root, and on Debian or Ubuntu " +
	"`apt-get install containerd runc containernetworking-plugins nftables iproute2`"

// checkNodePrograms fails unless the machine has what a node needs.
func checkNodePrograms() error {
	_, err := cniPlugins()
	for _, program := range []string{"containerd", "ctr", "runc", "nft", "ip"} {
		_, missing := exec.LookPath(program)
		err = errors.Join(err, missing)
	}
	if os.Geteuid() != 0 {
		err = errors.Join(err, errors.New("this user is not root"))
	}
	if err != nil {
		return fmt.Errorf("%s:\n%w", howToGetANode, err)
	}
	return nil
}

func cniPlugins() (string, error) {
	folders := []string{"/usr/lib/cni", "/usr/libexec/cni", "/opt/cni/bin"}
	for _, folder := range folders {
		if _, err := os.Stat(filepath.Join(folder, "bridge")); err == nil {
			return folder, nil
		}
	}
	return "", fmt.Errorf("the CNI plugins are in none of %v", folders)
}

const cniConfig = `{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "` + bridge + `", "isGateway": true,
	"ipam": {"type": "host-local", "subnet": "` + podRange + `", "routes": [{"dst": "0.0.0.0/0"}]}}]}`

// The control groups are the machine's, and read-only here, so pods have no limits.
const containerdConfig = `version = 2
[plugins."io.containerd.internal.v1.opt"]
path = "/var/lib/containerd-opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = %q
disable_cgroup = true
disable_apparmor = true
disable_hugetlb_controller = true
restrict_oom_score_adj = true
cni = {bin_dir = %q, conf_dir = %q}
`

const kubeletConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
featureGates: {KubeletInUserNamespace: true}
cgroupsPerQOS: false
enforceNodeAllocatable: []
failCgroupV1: false
failSwapOn: false
evictionHard: {memory.available: "0%%", nodefs.available: "0%%", imagefs.available: "0%%"}
imageGCHighThresholdPercent: 100
maxPods: 250
resolvConf: ""
volumePluginDir: /var/lib/volume-plugins
podLogsDir: %q
enableServer: false
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
`

// nodeTaken is there since a run has one network, with room for one kube-proxy.
var nodeTaken atomic.Bool

// startNode runs containerd, a kubelet, the scheduler and kube-proxy, and waits until pods can run.
func (b *Bed) startNode(ctx context.Context) error {
	if nodeTaken.Swap(true) {
		return errors.New("a run has only one real node, so run a story that has a bed of its own by itself")
	}
	if err := b.startContainerd(ctx); err != nil {
		return err
	}
	if err := b.write("kubelet.yaml", fmt.Sprintf(kubeletConfig, b.podLogs())); err != nil {
		return err
	}
	for _, program := range []struct {
		tools.Program
		args []string
	}{
		{tools.Kubelet, []string{"--config=kubelet.yaml", "--node-ip=" + nodeAddress}},
		{tools.Scheduler, []string{"--leader-elect=false", "--secure-port=0"}},
		// The settings of connection tracking are the machine's, and 0 leaves them alone.
		{tools.Proxy, []string{"--proxy-mode=nftables", "--cluster-cidr=" + podRange,
			"--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0s", "--conntrack-tcp-timeout-close-wait=0s"}},
	} {
		if _, err := b.spawnTool(program.Program, program.Name, nil, append(program.args, "--kubeconfig="+b.Kubeconfig)...); err != nil {
			return err
		}
	}
	if err := b.fitAppPodsToNode(ctx); err != nil {
		return err
	}
	return Await(ctx, func() error { return b.nodeReady(ctx) })
}

func (b *Bed) startContainerd(ctx context.Context) error {
	plugins, err := cniPlugins()
	if err != nil {
		return err
	}
	config := fmt.Sprintf(containerdConfig, sandboxImage, plugins, filepath.Join(b.Dir, "cni"))
	if err := errors.Join(b.write("cni/pods.conflist", cniConfig), b.write("containerd.toml", config)); err != nil {
		return err
	}
	// With this, the pull of an image that is not here fails at once, and looks no name up.
	noRegistry := []string{"HTTPS_PROXY=http://" + Loopback(FreePort())}
	if _, err := b.Spawn("containerd", "containerd", noRegistry, "--config=containerd.toml", "--log-level=warn"); err != nil {
		return err
	}
	if err := awaitListener(ctx, "unix", "/run/containerd/containerd.sock"); err != nil {
		return err
	}
	return b.importImages(ctx)
}

// ctr runs containerd's client on what the kubelet sees.
func (b *Bed) ctr(ctx context.Context, args ...string) error {
	if output, err := b.Command(ctx, "ctr", append([]string{"--namespace=k8s.io"}, args...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("ctr %v: %w: %s", args, err, output)
	}
	return nil
}

func (b *Bed) nodeReady(ctx context.Context) error {
	var node corev1.Node
	if err := b.Client.Get(ctx, client.ObjectKey{Name: nodeName}, &node); err != nil {
		return err
	}
	ready := func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}
	if !slices.ContainsFunc(node.Status.Conditions, ready) {
		return fmt.Errorf("the node is not ready: %+v", node.Status.Conditions)
	}
	return nil
}
