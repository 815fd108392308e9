package e2e

import (
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"castile/domain"
	"castile/domain/taskserver"
	"castile/internal/store"
	"castile/project"
	"castile/value"
)

// deskless returns a task server with no desk, so that nothing but the centre checks its starts.
func deskless(t *testing.T, centre *server, id string) *taskserver.Server {
	token, err := domain.ParseToken(centre.cli("servers", "add", id, "--json").at("token"))
	check(t, err)
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), id+".db"))
	check(t, err)
	s, err := taskserver.Open(t.Context(), taskserver.Config{Store: db, Token: token, Department: &project.Department{}, Log: slog.New(slog.DiscardHandler)})
	check(t, err)
	ended := make(chan error)
	go func() { ended <- s.Run(t.Context()) }()
	t.Cleanup(func() {
		check(t, <-ended)
		check(t, db.Close())
	})
	return s
}

func TestTheCentreChecksWhoStartsAtATaskServer(t *testing.T) {
	t.Parallel()
	dir := copyOfThreeDomains(t)
	edit(t, filepath.Join(dir, "org.yaml"), "users:\n", `users:
  al: {department: purchasing, rights: start}
  wes: {department: purchasing, rights: work}
  fay: {department: finance, rights: administer}
  ldap:boss: {rights: administer}
`)
	centre := serve(t, filepath.Join(dir, "project"), "--org", filepath.Join(dir, "org.yaml"), "--broker-listen", freeAddress(t), "--broker-dir", t.TempDir())
	a, input := deskless(t, centre, "a"), value.NewObject(1)
	input.Set("item", value.String("desk"))
	start := func(by, key string) (started *domain.Started) {
		request := domain.Start{Process: "purchase", By: by, Key: key, Input: input}
		check(t, a.Start(t.Context(), request))
		eventually(t, "an answer", func() bool {
			var err error
			started, err = a.Started(t.Context(), request)
			check(t, err)
			return started != nil
		})
		return started
	}

	for _, stranger := range []string{"admin", "fay", "bob", "nobody", "ldap:boss", "ldap:nobody"} {
		equal(t, start(stranger, "1").Refusal, `the process server knows of no user "`+stranger+`" in a domain of a`)
	}
	contains(t, start("wes", "1").Refusal, "lacks the right to start")
	contains(t, start("al", "1").Refusal, "takes the role buyer")
	instance := start("ann", "1").Instance
	centre.do(http.MethodDelete, "/api/v1/users/ann", "")
	contains(t, start("ann", "2").Refusal, `no user "ann"`)

	all := centre.get("/api/v1/instances")
	equal(t, strings.Count(all.body, `"id"`), 1)
	equal(t, all.at("items", 0, "id")+" by "+all.at("items", 0, "startedBy"), instance+" by ann")
}
