//go:build !linux

package bed

import (
	"errors"
	"syscall"
)

func isolated() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func tethered() *syscall.SysProcAttr { return nil }

func raiseLoopback() error { return nil }

func furnishNode() error { return errors.New(howToGetANode) }
