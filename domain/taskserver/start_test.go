package taskserver_test

import (
	"context"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"castile/domain"
	"castile/domain/taskserver"
	"castile/gateway"
	"castile/gateway/client"
	"castile/gateway/rest"
	"castile/internal/store"
	"castile/people/org"
	"castile/project"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

const twoProcesses = `<Package xmlns="http://www.wfmc.org/2009/XPDL2.2" Id="p"><WorkflowProcesses>
<WorkflowProcess Id="here"><Activities><Activity Id="a"><Route/></Activity></Activities></WorkflowProcess>
<WorkflowProcess Id="elsewhere"><Activities><Activity Id="a"><Route/></Activity></Activities></WorkflowProcess>
</WorkflowProcesses></Package>`

func background(t *testing.T, run func(context.Context) error) {
	ended := make(chan error)
	go func() { ended <- run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
}

func await(t *testing.T, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting")
		}
	}
}

func TestStartAtATaskServer(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	files := project.Bundle{"p.xpdl": []byte(twoProcesses), project.ConfigFile: []byte("domains: {here: a, elsewhere: [b]}")}
	staff := org.Organisation{Departments: map[string]org.Department{"sales": {Server: "a"}},
		Users: map[string]org.Profile{"ann": {Department: "sales", Rights: []org.Right{org.Start}}}}
	centre := must(gateway.Open(ctx, gateway.Config{Database: filepath.Join(dir, "centre.db"), Listen: "127.0.0.1:0",
		Project: must(project.Open(files, project.Options{})), People: gateway.PeopleConfig{AdminPassword: "correct horse", Organisation: &staff},
		Domains: gateway.DomainsConfig{Listen: "127.0.0.1:0"}}))
	background(t, centre.Serve)
	admitted := must(client.Call[rest.Admission](ctx, client.Client{Server: centre.URL, User: "admin", Password: "correct horse"},
		client.Request{Method: http.MethodPost, Path: []string{"servers", "a", "token"}}))

	db := must(store.Open(ctx, filepath.Join(dir, "a.db")))
	t.Cleanup(func() { _ = db.Close() })
	server := must(taskserver.Open(ctx, taskserver.Config{Store: db, Token: must(domain.ParseToken(admitted.Token)),
		Department: &project.Department{}, Log: slog.New(slog.DiscardHandler)}))
	allowed, refused := domain.Start{Key: "k", Process: "here", By: "ann"}, domain.Start{Key: "k", Process: "elsewhere", By: "ann"}
	for _, start := range []domain.Start{allowed, allowed, refused} { // before it has ever been connected
		if err := server.Start(ctx, start); err != nil {
			t.Fatal(err)
		}
	}
	background(t, server.Run)

	await(t, func() bool {
		return must(server.Started(ctx, allowed)) != nil && must(server.Started(ctx, refused)) != nil
	})
	if got := must(server.Started(ctx, refused)); !strings.Contains(got.Refusal, `no process "elsewhere" is deployed to a`) {
		t.Errorf("got %+v", got)
	}
	instances := must(centre.Engine().Instances(ctx, store.InstanceFilter{Limit: 10}))
	if len(instances) != 1 || instances[0].ID != must(server.Started(ctx, allowed)).Instance || instances[0].StartedBy != "ann" {
		t.Errorf("got %+v", instances)
	}
	await(t, func() bool { return len(must(server.Processes(ctx))) > 0 })
	if processes := must(server.Processes(ctx)); len(processes) != 1 || processes["here"] == nil {
		t.Errorf("got %v", processes)
	}
}
