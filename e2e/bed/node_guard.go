package bed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The ports of the shipped container.
const (
	podGuardPort   = "10250"
	podMetricsPort = "8080"
	podProbesPort  = "8081"
)

// guardPods is a guard's Deployment on a real node, which a story handles as it would a process.
type guardPods struct {
	bed        *Bed
	deployment *appsv1.Deployment
	ended      chan struct{}
}

// runPods creates the guard's Deployment, and waits until its pods are Ready.
func (g *Guard) runPods(ctx context.Context) (*Controller, error) {
	d := g.pod.DeepCopy()
	container := &d.Spec.Template.Spec.Containers[0]
	container.Image, container.Args = HookImage, append(container.Args, g.extra...)
	if slices.ContainsFunc(g.extra, func(arg string) bool { return strings.HasPrefix(arg, "--server=") }) {
		if err := g.bed.giveKubeconfig(ctx, d); err != nil {
			return nil, err
		}
	}
	if err := g.bed.Client.Create(ctx, d); err != nil {
		return nil, err
	}
	p := &guardPods{bed: g.bed, deployment: d, ended: make(chan struct{})}
	if err := p.forward(ctx, g.Port); err != nil {
		return nil, err
	}
	return p.controller(ctx)
}

// GuardInPods returns a guard that something else has installed on the real node, once it is in force.
func (b *Bed) GuardInPods(ctx context.Context, d *appsv1.Deployment, name string) (g *Guard, err error) {
	g = b.GuardOf(d, name, "")
	p := &guardPods{bed: b, deployment: d, ended: make(chan struct{})}
	if g.Controller, err = p.controller(ctx); err != nil {
		return g, err
	}
	return g, g.awaitInForce(ctx)
}

// controller waits until the pods are Ready.
func (p *guardPods) controller(ctx context.Context) (*Controller, error) {
	c := &Controller{Runner: p, hosts: p.addresses, metricsPort: podMetricsPort, probesPort: podProbesPort}
	p.bed.controllers.add(p.deployment.Namespace, c)
	return c, patiently(ctx, func() error {
		pods, err := p.pods(ctx)
		ready := slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !Serving(&pod) })
		if err == nil && len(ready) < int(*p.deployment.Spec.Replicas) {
			err = fmt.Errorf("%d of the guard's pods are ready; their log:\n%s", len(ready), p.Log())
		}
		return err
	})
}

// giveKubeconfig is for a pod with --server, which does not use its ServiceAccount by itself.
func (b *Bed) giveKubeconfig(ctx context.Context, d *appsv1.Deployment) error {
	const name = "kubeconfig"
	pod := &d.Spec.Template.Spec
	path, err := b.KubeconfigFor(ctx, d.Namespace, pod.ServiceAccountName)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	container := &pod.Containers[0]
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name}}})
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: "/" + name})
	container.Env = append(container.Env, corev1.EnvVar{Name: "KUBECONFIG", Value: "/" + name + "/config"})
	return b.Client.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: name}, Data: map[string][]byte{"config": content}})
}

// forward leads a port on loopback to one of the pods.
func (p *guardPods) forward(ctx context.Context, port string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", Loopback(port))
	if err != nil {
		return err
	}
	p.bed.onStop(func() { _ = listener.Close() })
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(caller)
		}
	}()
	return nil
}

// relay shows the caller any failure as a closed connection.
func (p *guardPods) relay(caller net.Conn) {
	defer caller.Close()
	addresses, err := p.addresses(p.bed.life)
	if err != nil {
		return
	}
	pod, err := new(net.Dialer).DialContext(p.bed.life, "tcp", net.JoinHostPort(addresses[0], podGuardPort))
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(pod, caller)
		_ = pod.Close()
	}()
	_, _ = io.Copy(caller, pod)
}

func (p *guardPods) pods(ctx context.Context) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := p.bed.Client.List(ctx, &list, client.InNamespace(p.deployment.Namespace), client.MatchingLabels(p.deployment.Spec.Selector.MatchLabels))
	return list.Items, err
}

func (p *guardPods) addresses(ctx context.Context) (addresses []string, err error) {
	pods, err := p.pods(ctx)
	for _, pod := range pods {
		if pod.Status.PodIP != "" && pod.DeletionTimestamp == nil {
			addresses = append(addresses, pod.Status.PodIP)
		}
	}
	if err == nil && len(addresses) == 0 {
		err = errors.New("the guard has no pod")
	}
	return addresses, err
}

func (p *guardPods) scale(replicas int32) error {
	patch := fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas)
	_, err := p.bed.Clientset.AppsV1().Deployments(p.deployment.Namespace).Patch(p.bed.life, p.deployment.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "scale")
	return err
}

func (p *guardPods) Start() error {
	p.ended = make(chan struct{})
	return p.scale(*p.deployment.Spec.Replicas)
}

func (p *guardPods) Ended() <-chan struct{} { return p.ended }

func (p *guardPods) Kill() { p.Signal(os.Kill) }

// Signal deletes the pods first, so that the kubelet does not start them again, and does not wait for their preStop hook.
func (p *guardPods) Signal(signal os.Signal) (code int) {
	ctx, ended := p.bed.life, p.ended
	number, _ := signal.(syscall.Signal)
	signalled := map[types.UID]bool{}
	err := patiently(ctx, func() error {
		if err := p.scale(0); err != nil {
			return err
		}
		pods, err := p.pods(ctx)
		for _, pod := range pods {
			if pod.DeletionTimestamp != nil && !signalled[pod.UID] {
				signalled[pod.UID] = p.bed.SignalPod(ctx, &pod, number) == nil
			}
			err = fmt.Errorf("the pod %s is still there", pod.Name)
		}
		return err
	})
	if err != nil && ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, "bed: stop the guard:", err)
		return -1
	}
	for uid := range signalled {
		if end := ending(p.bed.node.lastSeen(uid)); end != nil {
			code = max(code, int(end.ExitCode))
		}
	}
	select {
	case <-ended:
	default:
		close(ended)
	}
	return code
}

func (p *guardPods) Log() string { return p.bed.node.logs(p.deployment.Namespace, "*") }

func (p *guardPods) PeakMemory() (int64, error) {
	return 0, errors.New("memory is measured only with the pretend kubelet")
}

// SignalPod sends a signal to a pod's container on a real node, behind the kubelet's back.
func (b *Bed) SignalPod(ctx context.Context, pod *corev1.Pod, signal syscall.Signal) error {
	if len(pod.Status.ContainerStatuses) == 0 {
		return fmt.Errorf("the pod %s has no container yet", pod.Name)
	}
	id := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
	return b.ctr(ctx, "tasks", "kill", "--signal="+strconv.Itoa(int(signal)), id)
}
