package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"castile/internal/testenv"
)

func (s *server) awaitPartitions(count int) {
	s.t.Helper()
	eventually(s.t, fmt.Sprint(count, " partitions"), func() bool {
		metrics, err := s.try(http.MethodGet, "/metrics", "")
		return err == nil && strings.Contains(metrics.body, fmt.Sprintf("\ncastile_partitions %d\n", count))
	})
}

func TestEngineFailover(t *testing.T) {
	t.Parallel()
	service, args := busyOrders(t, testenv.Postgres(t))
	first, second := serve(t, args...), serve(t, args...)
	acknowledged, stop := flood(t, 20*time.Millisecond, first, second)
	shareLoad := func() {
		first.awaitPartitions(16)
		second.awaitPartitions(16)
		target := acknowledged() + 100
		eventually(t, "more instances", func() bool { return acknowledged() >= target })
	}
	takeOver := func(survivor *server, from string) {
		began := time.Now()
		survivor.awaitPartitions(32)
		t.Logf("took over from the %s engine in %s", from, time.Since(began).Round(100*time.Millisecond))
	}

	shareLoad()
	first.stop(os.Kill)
	takeOver(second, "killed")
	first.start()

	shareLoad()
	check(t, second.process.Process.Signal(syscall.SIGSTOP))
	takeOver(first, "frozen")
	check(t, second.process.Process.Signal(syscall.SIGCONT))
	eventually(t, "the stalled engine to notice", func() bool { return strings.Contains(second.log.String(), "joining them again") })

	shareLoad()
	expectEachOnce(t, first, service, stop(), 2*callsAtOnce)
}
