package rest

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"castile/engine/step"
	"castile/gateway/access"
	"castile/internal/store"
	"castile/people/org"
	"castile/people/worklist"
)

func TestTheTaskRoutesWorkWithNoEngine(t *testing.T) {
	s, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "castile.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	committer := store.NewCommitter(s, slog.Default(), nil)
	defer committer.Close()
	add, _ := worklist.Add(worklist.Item{Entry: worklist.Entry{Instance: "i", Number: 1, Users: []string{"ann"}}})
	if err := committer.Submit(add).Wait(); err != nil {
		t.Fatal(err)
	}
	chart := org.NewChart(org.Organisation{}, nil)
	handler := NewTasks(Config{Log: slog.Default(), MaxBodyBytes: 1 << 20, People: People{
		Worklist: &worklist.Worklist{Store: s, Chart: func() *org.Chart { return chart }},
		Deliver: func(_ context.Context, item store.Item, _ step.CompleteWork) error {
			return committer.Submit(func(b *store.Batch) { b.RemoveWorkItem(item) }).Wait()
		},
	}})

	ann := access.With(t.Context(), access.User{Name: "ann", Rights: []access.Right{access.Administer}})
	for _, c := range []struct{ method, path, want string }{
		{http.MethodGet, "/tasks", `"id":"i.1"`},
		{http.MethodPost, "/tasks/i.1/claim", `"holder":"ann"`},
		{http.MethodPost, "/tasks/i.1/complete?wait=1s", `"id":"i"`},
		{http.MethodGet, "/tasks/i.1", "no open task"},
		{http.MethodGet, "/instances", "404 page not found"},
	} {
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequestWithContext(ann, c.method, Prefix+c.path, nil))
		if !strings.Contains(answer.Body.String(), c.want) {
			t.Errorf("%s %s answered %s, want %s", c.method, c.path, answer.Body, c.want)
		}
	}
}
