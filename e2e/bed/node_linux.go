package bed

import (
	"context"
	"fmt"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// fenceNode has a run start as the first process of namespaces of its own, so that every container
// and mount goes when it ends. The ids up to 65535 stay as they are, since pods run as several users.
func fenceNode(attributes *syscall.SysProcAttr) {
	attributes.Cloneflags |= syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC
	ids := []syscall.SysProcIDMap{{Size: 1 << 16}}
	attributes.UidMappings, attributes.GidMappings, attributes.GidMappingsEnableSetgroups = ids, ids, true
}

// furnishNode gives the namespaces of fenceNode what a node needs.
func furnishNode() error {
	if err := mountForNode(); err != nil {
		return err
	}
	if err := unix.Sethostname([]byte(nodeName)); err != nil {
		return fmt.Errorf("set the host name: %w", err)
	}
	for _, args := range [][]string{
		// A bridge with no address of its own takes a pod's, and loses packets when that pod goes.
		{"link", "add", bridge, "address", "02:00:00:00:00:01", "type", "bridge"},
		{"address", "add", nodeAddress + "/16", "dev", bridge},
		{"link", "set", bridge, "up"},
		// A connection to a Service needs a route before kube-proxy's rules see it. All else stays unreachable.
		{"route", "add", serviceRange, "dev", bridge},
	} {
		if output, err := exec.CommandContext(context.Background(), "ip", args...).CombinedOutput(); err != nil {
			return fmt.Errorf("ip %v: %w: %s", args, err, output)
		}
	}
	return nil
}

func mountForNode() error {
	for _, m := range []struct {
		source, target, kind string
		flags                uintptr
	}{
		{target: "/", flags: unix.MS_REC | unix.MS_PRIVATE},
		{source: "proc", target: "/proc", kind: "proc", flags: unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC},
		{source: "/proc/sys", target: "/proc/sys", flags: unix.MS_BIND},
		{source: "/proc/sys/net", target: "/proc/sys/net", flags: unix.MS_BIND},
		{source: "tmpfs", target: "/run", kind: "tmpfs"},
		{source: "tmpfs", target: "/var/lib", kind: "tmpfs"},
		{source: "tmpfs", target: "/var/log", kind: "tmpfs"},
		{target: "/", flags: unix.MS_REC | unix.MS_SHARED},
	} {
		if err := unix.Mount(m.source, m.target, m.kind, m.flags, ""); err != nil {
			return fmt.Errorf("mount %s: %w", m.target, err)
		}
	}
	// The kubelet sets kernel parameters and makes control groups, and root could do that to the machine
	// even from here. Only /proc/sys/net is the run's own.
	for path, flags := range map[string]uint{"/proc/sys": 0, "/sys": unix.AT_RECURSIVE} {
		if err := unix.MountSetattr(unix.AT_FDCWD, path, flags, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return fmt.Errorf("make %s read-only: %w", path, err)
		}
	}
	return nil
}
