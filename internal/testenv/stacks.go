package testenv

import (
	"os/exec"
	"testing"
)

// PHP returns the path of a php that has the soap extension.
func PHP(t testing.TB) string {
	t.Helper()
	php := Program(t, "php")
	if exec.Command(php, "--ri", "soap").Run() != nil {
		Missing(t, "PHP's soap extension")
	}
	return php
}

// Zeep returns the path of a Python that has zeep.
func Zeep(t testing.TB) string {
	t.Helper()
	// A distribution's packages belong to its own Python, which may not be first on PATH.
	for _, python := range []string{"/usr/bin/python3", "python3"} {
		if exec.Command(python, "-c", "import zeep").Run() == nil {
			return python
		}
	}
	Missing(t, "Python with zeep")
	return ""
}
