//go:build !unix

package command

import "os/exec"

// killAsGroup does nothing where there are no process groups: only the program itself is killed.
func killAsGroup(*exec.Cmd) {}
