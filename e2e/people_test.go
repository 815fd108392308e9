package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"castile/internal/testenv"
)

// A worker runs verbs with a token of their own.
type worker struct {
	server *server
	token  string
}

func (s *server) worker(name string) worker {
	s.t.Helper()
	return worker{s, s.post("/api/v1/tokens", `{"user": "`+name+`"}`).at("secret")}
}

func (w worker) cli(args ...string) answer {
	w.server.t.Helper()
	return execute(w.server.t, []string{"CASTILE_SERVER=" + w.server.url, "CASTILE_TOKEN=" + w.token}, testenv.Binary(w.server.t), args...)
}

// sees returns the id of the one task in the worker's list, which is at that activity; for "", the list is empty.
func (w worker) sees(activity string) string {
	w.server.t.Helper()
	list := w.server.get("/api/v1/tasks", "Authorization: Bearer "+w.token)
	if activity == "" {
		equal(w.server.t, list.at("items"), "[]")
		return ""
	}
	equal(w.server.t, strings.Count(list.body, `"id"`), 1)
	equal(w.server.t, list.at("items", 0, "activity"), activity)
	return list.at("items", 0, "id")
}

func TestEachStepReachesThePersonItIsFor(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		dir := folder(t, "expenses")
		s := serve(t, dir, "--db", url, "--org", filepath.Join(dir, "org.yaml"))
		ann, bob, cat, sue := s.worker("ann"), s.worker("bob"), s.worker("cat"), s.worker("sue")
		s.addUser("shop", "start")
		contains(t, s.post("/api/v1/processes/expense/instances", "{}", as("shop")).body, "403", "takes the role employee")
		equal(t, sue.cli("instances", "start", "expense", "--input", `{"amount": 12.50, "office": "archive"}`).status, 0)
		ann.sees("")
		equal(t, sue.cli("tasks", "complete", sue.sees("describe")).status, 0)

		task := bob.sees("check")
		sue.sees("")
		contains(t, sue.cli("tasks", "show", task).body, "no open task")
		contains(t, ann.cli("tasks", "claim", task).body, "held by ann")
		contains(t, bob.cli("tasks", "complete", task).body, "ann has task")
		equal(t, ann.cli("tasks", "complete", task).status, 0)

		equal(t, bob.cli("users", "absent", "--substitute", "cat", "--from", "2020-01-01").status, 0)
		s.stop(os.Kill)
		s.start()
		task = cat.sees("approve")
		ann.sees("")
		equal(t, cat.cli("tasks", "show", task, "--json").at("data"), `{"amount":12.50,"approved":false}`)
		contains(t, cat.cli("tasks", "delegate", task, "--to", "ann").body, "someone else must do it")
		contains(t, cat.cli("tasks", "delegate", task, "--to", "sue").body, "this task's domain")
		equal(t, cat.cli("tasks", "complete", task, "--data", `{"amount": 99}`).status, 2)
		equal(t, cat.cli("tasks", "complete", task, "--data", `{"approved": true}`).status, 0)

		bob.sees("")
		equal(t, ann.cli("tasks", "complete", ann.sees("pay")).status, 0)

		unassigned := s.cli("tasks", "--view", "unassigned", "--json")
		equal(t, unassigned.at(0, "problem"), "office names no role or user")
		contains(t, s.cli("tasks", "assign", unassigned.at(0, "id"), "--role", "employee").body, "is for employee")
		equal(t, sue.cli("tasks", "complete", sue.sees("file"), "--wait", "60s", "--json").at("output"), `{"approved":true}`)
		equal(t, s.get("/api/v1/tasks").at("items"), "[]")
	})
}

func TestWithNoOrganisationAnyWorkerDoesAnyTask(t *testing.T) {
	t.Parallel()
	s := serve(t, folder(t, "claim"))
	s.addUser("joe", "work")
	joe := s.worker("joe")
	id := s.cli("instances", "start", "claim", "--input", `{"number": 7}`, "--json").at("id")
	equal(t, joe.cli("tasks", "complete", joe.sees("assess")).status, 0)
	joe.sees("decide")
	equal(t, s.cli("instances", "terminate", id).status, 0)
	joe.sees("")

	equal(t, s.cli("tokens", "revoke", s.cli("tokens", "--json").at("items", 0, "id")).status, 0)
	contains(t, joe.cli("tasks").body, "expired or revoked")
}

func TestTheOrganisationIsShownAsAFileThatApplies(t *testing.T) {
	t.Parallel()
	s, file := serve(t), filepath.Join(folder(t, "expenses"), "org.yaml")
	equal(t, s.cli("org", "apply", file).body, "departments: 2, roles: 3, users: 5\n")
	contains(t, s.cli("users", "set", "cat", "--roles", "auditor", "--rights", "").body, "cat may [operate]")
	shown := s.cli("org", "show").body
	check(t, os.WriteFile(file, []byte(shown), 0o600))
	equal(t, s.cli("org", "apply", file).status, 0)
	equal(t, s.cli("org", "show").body, shown)

	edit(t, file, "[auditor]", "[auditer]")
	contains(t, s.cli("org", "apply", file).body, "org.yaml:", `did you mean "auditor"`)
	equal(t, s.do(http.MethodPut, "/api/v1/organisation", `{"roles": {"clerk": {"department": "none"}}}`).status, http.StatusUnprocessableEntity)
	equal(t, s.cli("org", "show").body, shown)
}

func TestCheckFindsMistakesAboutPeople(t *testing.T) {
	t.Parallel()
	for mistake, want := range map[[2]string]string{
		{"  expense:", "  expanse:"}:                  `did you mean "expense"`,
		{"describe: {", "descripe: {"}:                `did you mean "describe"`,
		{"{same_as: check}", "{same_as: chek}"}:       `did you mean "check"`,
		{"show: amount", "show: amont"}:               `did you mean "amount"`,
		{"expression: office", "expression: offices"}: `did you mean "office"`,
		{"roles: auditor", "addresses: auditor"}:      "write e-mail addresses",
		{"roles: auditor", "webhook: x"}:              `unknown key "webhook"`,
		{"start: employee", "start: []"}:              "names no role",
	} {
		dir := folder(t, "expenses")
		edit(t, filepath.Join(dir, "castile.yaml"), mistake[0], mistake[1])
		checked := execute(t, nil, testenv.Binary(t), "check", dir)
		equal(t, checked.status, 1)
		contains(t, checked.body, "castile.yaml:", want)
	}
}

func TestAdministratorsAreToldOfAnIncidentDespiteACrash(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	var told output
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() || r.Header.Get("Webhook-Signature") == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		body, _ := io.ReadAll(r.Body)
		_, _ = told.Write(body)
	}))
	defer receiver.Close()
	dir := folder(t, "expenses")
	edit(t, filepath.Join(dir, "org.yaml"), "rights: operate", `rights: operate, webhook: "`+receiver.URL+`"`)
	edit(t, filepath.Join(dir, "castile.yaml"), "{form: [approved]}", "{form: [approved]}\n  expense/describe: {before: {amount: 1 / amount}}")
	s := serve(t, dir, "--org", filepath.Join(dir, "org.yaml"), "CASTILE_WEBHOOK_SECRET="+strings.Repeat("c2Vj", 8))
	incident := s.run("expense", `{"amount": 0, "office": "confidential"}`).at("incidents", 0, "id")
	s.stop(os.Kill)
	up.Store(true)
	s.start()
	eventually(t, "the webhook", func() bool { return told.String() != "" })
	contains(t, told.String(), `"process":"expense","activity":"describe","kind":"expression"`, incident)
	equal(t, strings.Contains(told.String(), "confidential"), false)
}

func TestATaskWaitsForItsRole(t *testing.T) {
	t.Parallel()
	dir := folder(t, "expenses")
	file := filepath.Join(dir, "org.yaml")
	edit(t, file, "clerk", "teller")
	s := serve(t, dir, "--org", file)
	sue, bob := s.worker("sue"), s.worker("bob")
	sue.cli("instances", "start", "expense", "--input", `{"amount": 1, "office": "confidential"}`)
	sue.cli("tasks", "complete", sue.sees("describe"))
	bob.sees("")
	edit(t, file, "teller", "clerk")
	equal(t, s.cli("org", "apply", file).status, 0)
	eventually(t, "the task to be offered", func() bool { return s.get("/api/v1/tasks?view=unassigned").at("items") == "[]" })
	// Nothing says what the step needs, and there are domains to keep apart.
	equal(t, bob.cli("tasks", "show", bob.sees("check"), "--json").at("data"), "{}")
}

func TestUsersChangeTheirOwnPassword(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.addUser("joe", "work")
	change := func(current string) int {
		return s.do(http.MethodPut, "/api/v1/me/password", `{"current": "`+current+`", "new": "next"}`, as("joe")).status
	}
	equal(t, change("a guess"), http.StatusForbidden)
	equal(t, change("joe-password"), http.StatusOK)
	equal(t, s.get("/api/v1/me", as("joe")).status, http.StatusUnauthorized)
	contains(t, execute(t, []string{"CASTILE_SERVER=" + s.url, "CASTILE_PASSWORD=next"}, testenv.Binary(t), "users", "me", "--user", "joe").body, "joe")
}
