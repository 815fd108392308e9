//go:build unix

package command

import (
	"os/exec"
	"syscall"
)

// killAsGroup makes a cancelled command take its children with it.
func killAsGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
