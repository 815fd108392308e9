package taskserver_test

import (
	"log/slog"
	"net/http"
	"path/filepath"
	"testing"

	"castile/domain"
	"castile/domain/taskserver"
	"castile/gateway"
	"castile/gateway/client"
	"castile/gateway/rest"
	"castile/internal/bus"
	"castile/internal/store"
	"castile/project"
)

func TestOnlyTheCentresBriefingStopsAServer(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	centre := must(gateway.Open(ctx, gateway.Config{Database: filepath.Join(dir, "centre.db"), Listen: "127.0.0.1:0",
		People: gateway.PeopleConfig{AdminPassword: "correct horse"}, Domains: gateway.DomainsConfig{Listen: "127.0.0.1:0"}}))
	background(t, centre.Serve)
	open := func(id string) *taskserver.Server {
		admitted := must(client.Call[rest.Admission](ctx, client.Client{Server: centre.URL, User: "admin", Password: "correct horse"},
			client.Request{Method: http.MethodPost, Path: []string{"servers", id, "token"}}))
		db := must(store.Open(ctx, filepath.Join(dir, id+".db")))
		t.Cleanup(func() { _ = db.Close() })
		return must(taskserver.Open(ctx, taskserver.Config{Store: db, Token: must(domain.ParseToken(admitted.Token)),
			Department: &project.Department{}, Log: slog.New(slog.DiscardHandler)}))
	}
	a, b := open("a"), open("b")
	heard := make(chan bus.Message, 1<<14)
	a.Bus.Listen("after", func(m bus.Message) { heard <- m })
	background(t, a.Run) // which fails the test if a stops by itself
	background(t, b.Run)
	await(t, func() bool {
		_ = b.Bus.Signal(domain.Write("a", domain.Address{Enrolment: a.Token.Enrolment, Journal: "another"}, &domain.Briefing{}))
		_ = b.Bus.Signal(bus.Message{To: "a", Kind: "after"})
		return len(heard) >= 5
	})
}
