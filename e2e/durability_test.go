package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"castile/internal/testenv"
)

const (
	floodCallers = 8
	callsAtOnce  = 8
)

// flood starts orders from several callers, each trying the servers in turn with a request until it is acknowledged.
// stop returns the acknowledged instances by the name of their order.
func flood(t *testing.T, pause time.Duration, servers ...*server) (acknowledged func() int, stop func() map[string]string) {
	var (
		instances sync.Map
		count     atomic.Int64
		stopping  atomic.Bool
		callers   sync.WaitGroup
	)
	for caller := range floodCallers {
		callers.Go(func() {
			for n, tries := 0, caller; !stopping.Load() && t.Context().Err() == nil; tries++ {
				time.Sleep(pause)
				s := servers[tries%len(servers)]
				name := fmt.Sprintf("c%d-%d", caller, n)
				a, err := s.try(http.MethodPost, "/api/v1/processes/order/instances", `{"input": `+order(name)+`}`, "Idempotency-Key: "+name)
				if err == nil && a.status == http.StatusOK {
					instances.Store(name, a.at("id"))
					count.Add(1)
					n++
				}
			}
		})
	}
	return func() int { return int(count.Load()) }, func() map[string]string {
		stopping.Store(true)
		callers.Wait()
		all := map[string]string{}
		for name, id := range instances.Range {
			all[name.(string)] = id.(string)
		}
		return all
	}
}

// busyOrders returns an ERP whose calls take a moment, and the arguments that serve the example against it.
func busyOrders(t *testing.T, url string) (*erp, []string) {
	service := newERP(t)
	service.intercept(func(string) bool {
		time.Sleep(2 * time.Millisecond)
		return true
	})
	project := t.TempDir()
	check(t, os.CopyFS(project, os.DirFS(orderExample)))
	edit(t, filepath.Join(project, "castile.yaml"), "timeout: 30s", fmt.Sprint("concurrency: ", callsAtOnce))
	edit(t, filepath.Join(project, "castile.yaml"), "call: FindReservation", "call: FindReservation\n          settle: 1s")
	return service, []string{project, "--db", url, "ERP_URL=" + service.url}
}

const interruptions = 6

// interrupt stops and restarts a loaded server several times, at seeded moments.
func interrupt(t *testing.T, url string, signal os.Signal) (*server, *erp, map[string]string) {
	service, args := busyOrders(t, url)
	s := serve(t, args...)
	acknowledged, stop := flood(t, 2*time.Millisecond, s)
	random := rand.New(rand.NewPCG(1, 2))
	for range interruptions {
		target := acknowledged() + 5 + random.IntN(60)
		eventually(t, "more instances", func() bool { return acknowledged() >= target })
		if status := s.stop(signal); signal != os.Kill && status != 0 {
			t.Errorf("exit status %d", status)
		}
		s.start()
	}
	return s, service, stop()
}

// expectEachOnce sees every instance through, with no more calls in doubt than were underWay when servers died.
func expectEachOnce(t *testing.T, s *server, service *erp, instances map[string]string, underWay int) {
	doubts := 0
	for name, id := range instances {
		instance := s.get("/api/v1/instances/" + id + "?wait=80s")
		for instance.at("state") == "incident" {
			// The operator asks the ERP what happened, as the incident tells them to.
			doubts++
			equal(t, instance.at("incidents", 0, "kind"), "in-doubt")
			action, body := "retry", ""
			if instance.at("incidents", 0, "activity") == "confirm" && service.count("ConfirmOrder", name) > 0 {
				action, body = "complete", `{"result": {"orderNumber": "SO-`+name+`"}}`
			}
			instance = s.post("/api/v1/incidents/"+instance.at("incidents", 0, "id")+"/"+action+"?wait=80s", body)
		}
		equal(t, instance.at("output", "orderNumber"), "SO-"+name)
		equal(t, [2]int{service.count("Reserve", name), service.count("ConfirmOrder", name)}, [2]int{1, 1})
	}
	t.Logf("%d instances, %d calls in doubt", len(instances), doubts)
	if doubts > underWay {
		t.Errorf("%d calls were in doubt, but only %d can have been under way", doubts, underWay)
	}
	// Each caller's last request may have been stored and never acknowledged.
	if stored := strings.Count(s.cli("instances", "--limit", "0").body, " order "); stored < len(instances) || stored > len(instances)+floodCallers {
		t.Errorf("%d instances are stored for %d acknowledged", stored, len(instances))
	}
}

func TestKillingTheServerLosesNothingAndRepeatsNoWrite(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		t.Parallel()
		s, service, instances := interrupt(t, url, os.Kill)
		expectEachOnce(t, s, service, instances, interruptions*callsAtOnce)
	})
}

func TestSIGTERMLeavesNoCallInDoubt(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		t.Parallel()
		s, service, instances := interrupt(t, url, syscall.SIGTERM)
		expectEachOnce(t, s, service, instances, 0)
	})
}

func TestASecondServerOnOneSQLiteFileIsRefused(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "shared.db")
	second := serve(t, "--db", file).cli("serve", "--db", file, "--listen", freeAddress(t))
	equal(t, second.status, 1)
	contains(t, second.body, "another castile server is using it")
}
