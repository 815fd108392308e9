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
	story, instructions, _ := strings.Cut(demo.log.String(), "The order process is a SOAP service")
	contains(t, story, "calling    erp.Reserve", "CreditDenied at checkCredit", `"status":"confirmed","total":74.70`, `"rejected"`, `"backordered"`,
		"A2 at D1 read contracts as of version 1", `open contracts ["PC-1"]`, "A6 at D2 supplied contracts as version 3", `{"contracts":2,"outstanding":4000}`)

	var script strings.Builder
	for line := range strings.Lines(instructions) {
		if strings.HasPrefix(line, "  ") {
			script.WriteString(line)
		}
	}
	followed := execute(t, []string{"PATH=" + filepath.Dir(testenv.Binary(t)) + ":" + os.Getenv("PATH")}, "sh", "-ec", script.String())
	equal(t, followed.status, 0)
	contains(t, followed.body, "wsdl:definitions", ">174.30<", `"total":174.30`, "PROCESS", "Bolton & Sons")
	equal(t, demo.stop(os.Interrupt), 0)
}
