package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func dropping(operation string) func(string) bool {
	return func(called string) bool { return called != operation }
}

func TestALostReplyIsSettledByItsLookUp(t *testing.T) {
	t.Parallel()
	service := newERP(t)
	service.intercept(dropping("Reserve"))
	s := serve(t, orderExample, "ERP_URL="+service.url)
	instance := s.run("order", order("a"))
	equal(t, instance.at("output", "status"), "confirmed")
	equal(t, service.count("Reserve", "a"), 1)
	contains(t, s.cli("instances", "history", instance.at("id"), "--messages").body, "in-doubt", "FindReservationResponse", ">24.90<")
}

func TestAnOperatorSettlesCallsInDoubt(t *testing.T) {
	t.Parallel()
	service := newERP(t)
	service.intercept(dropping("ConfirmOrder"))
	s := serve(t, orderExample, "ERP_URL="+service.url)
	incident := map[string]string{}
	for _, name := range []string{"retried", "completed", "failed"} {
		instance := s.run("order", order(name))
		equal(t, instance.at("incidents", 0, "kind"), "in-doubt")
		incident[name] = instance.at("incidents", 0, "id")
	}
	service.intercept(nil)
	contains(t, s.cli("incidents").body, incident["retried"], incident["failed"], "order/confirm")

	equal(t, s.cli("incidents", "retry", incident["retried"], "--wait", "60s", "--json").at("output", "orderNumber"), "SO-retried")
	equal(t, s.cli("incidents", "complete", incident["completed"], "--result", `{"orderNumber": "found"}`, "--json").at("output", "orderNumber"), "found")
	equal(t, s.cli("incidents", "fail", incident["failed"], "--json").at("state"), "failed")
	equal(t, [3]int{service.count("ConfirmOrder", "retried"), service.count("ConfirmOrder", "completed"), service.count("ConfirmOrder", "failed")}, [3]int{2, 1, 1})

	equal(t, s.cli("incidents", "retry", incident["retried"]).status, 1)
	equal(t, s.cli("incidents", "--json").body, "[]\n")
}

func TestARetryAdoptsACorrectedBindingAndTodaysEndpoint(t *testing.T) {
	t.Parallel()
	project := t.TempDir()
	check(t, os.CopyFS(project, os.DirFS(orderExample)))
	settings := filepath.Join(project, "castile.yaml")
	edit(t, settings, "amount: total", "amount: total / (quantity - 3)")
	first, second := newERP(t), newERP(t)
	s := serve(t, project, "ERP_URL="+first.url)
	instance := s.run("order", order("a"))
	incident := instance.at("incidents", 0, "id")
	equal(t, instance.at("incidents", 0, "activity"), "checkCredit")

	edit(t, settings, "amount: total / (quantity - 3)", "amount: total")
	contains(t, s.cli("deploy", project).body, "version 2")
	contains(t, s.cli("deploy", project).body, "Nothing has changed")
	s.stop(os.Interrupt)
	s.env = append(s.env, "ERP_URL="+second.url)
	s.start()

	still := s.cli("incidents", "retry", incident, "--json")
	equal(t, still.at("incidents", 0, "activity"), "checkCredit")
	done := s.cli("incidents", "retry", still.at("incidents", 0, "id"), "--adopt", "--wait", "60s", "--json")
	equal(t, done.at("output", "status")+" on version "+done.at("version"), "confirmed on version 1")
	equal(t, [2]int{first.count("ConfirmOrder", "a"), second.count("ConfirmOrder", "a")}, [2]int{0, 1})
}

func TestAnUploadReadsOnlyTheVariablesAllowed(t *testing.T) {
	t.Parallel()
	service := newERP(t)
	s := serve(t, "ERP_URL="+service.url)
	refused := s.cli("deploy", orderExample)
	equal(t, refused.status, 1)
	contains(t, refused.body, "--allow-env ERP_URL")
	equal(t, s.run("order", order("a")).status, 404)

	s.stop(os.Interrupt)
	s.argv = append(s.argv, "--allow-env", "ERP_URL")
	s.start()
	equal(t, s.cli("deploy", orderExample).status, 0)
	s.stop(os.Kill)
	s.start()
	equal(t, s.run("order", order("a")).at("output", "status"), "confirmed")
}

func TestSecretsAreNeitherStoredNorLogged(t *testing.T) {
	t.Parallel()
	project, database := t.TempDir(), filepath.Join(t.TempDir(), "castile.db")
	check(t, os.CopyFS(project, os.DirFS(orderExample)))
	edit(t, filepath.Join(project, "castile.yaml"), "timeout: 30s", "ws_security: {username_token: {username: castile, password: hunter2-in-yaml}}")
	s := serve(t, project, "--db", database, "ERP_URL="+newERP(t).url)
	history := s.cli("instances", "history", s.run("order", order("a")).at("id"), "--messages").body
	contains(t, history, "UsernameToken")
	s.stop(os.Interrupt)
	stored, err := os.ReadFile(database)
	check(t, err)
	for _, secret := range []string{"hunter2", password} {
		if strings.Contains(history+s.log.String()+string(stored), secret) {
			t.Errorf("%q is in the history, the log or the database", secret)
		}
	}
}
