package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"castile/internal/testenv"
)

func TestTheDemosOwnInstructionsWork(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "curl")
	address := freeAddress(t)
	demo := startDaemon(t, address, []string{"CASTILE_ADMIN_PASSWORD="}, testenv.Binary(t), "demo", "--listen", address)
	eventually(t, "the instructions", func() bool { return strings.Contains(demo.log.String(), "Ctrl-C") })
	story, instructions, _ := strings.Cut(demo.log.String(), "The process is a SOAP service")
	contains(t, story, "calling    erp.Reserve", "CreditDenied at checkCredit", `"status":"confirmed","total":74.70`, `"rejected"`, `"backordered"`)

	var script strings.Builder
	for line := range strings.Lines(instructions) {
		if strings.HasPrefix(line, "  ") {
			script.WriteString(line)
		}
	}
	followed := execute(t, []string{"PATH=" + filepath.Dir(testenv.Binary(t)) + ":" + os.Getenv("PATH")}, "sh", "-ec", script.String())
	equal(t, followed.status, 0)
	contains(t, followed.body, "wsdl:definitions", ">174.30<", `"total":174.30`, "PROCESS")
	equal(t, demo.stop(os.Interrupt), 0)
}
