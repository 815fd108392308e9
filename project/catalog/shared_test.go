package catalog

import (
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"castile/internal/store"
	"castile/internal/testenv"
	"castile/project"
)

func TestEnginesDeployAtOnce(t *testing.T) {
	const engines, each = 2, 4
	ctx, url := t.Context(), testenv.Postgres(t)
	var catalogs []*Catalog
	var deploying sync.WaitGroup
	for engine := range engines {
		db, err := store.OpenShared(ctx, url)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = db.Close() })
		c, err := Open(ctx, Config{Store: db, Log: slog.New(slog.DiscardHandler)})
		if err != nil {
			t.Fatal(err)
		}
		catalogs = append(catalogs, c)
		go c.Follow(ctx, func() {})
		for n := range each {
			deploying.Go(func() {
				model := fmt.Appendf(nil, `<Package xmlns="http://www.wfmc.org/2009/XPDL2.2" Id="p"><WorkflowProcesses><WorkflowProcess Id="p%d-%d">
					<Activities><Activity Id="a"><Route/></Activity></Activities></WorkflowProcess></WorkflowProcesses></Package>`, engine, n)
				if d, err := c.Deploy(ctx, Upload{Files: project.Bundle{"p.xpdl": model}}, "ann"); err != nil || !d.Changed {
					t.Errorf("got %+v, %v", d, err)
				}
			})
		}
	}
	deploying.Wait()
	for _, c := range catalogs {
		for deadline := time.Now().Add(time.Minute); len(c.Deployed()) != engines*each; time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("an engine has only %v", c.Deployed())
			}
		}
	}
}
