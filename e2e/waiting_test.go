package e2e

import (
	"os"
	"testing"

	"castile/internal/testenv"
)

func TestPeopleAndMessagesMoveAnInstanceAcrossRestarts(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		s := serve(t, folder(t, "claim"), "--db", url)
		id := s.cli("instances", "start", "claim", "--input", `{"number": 7}`, "--json").at("id")
		paid := "<message>Paid</message><key>7</key><payload><amount>80.10</amount></payload><requestId>p1</requestId>"
		equal(t, element(s.soap("claim", "Send", paid).body, "duplicate"), "false")
		equal(t, element(s.soap("claim", "Send", paid).body, "duplicate"), "true")
		s.stop(os.Kill)
		s.start()

		task := s.cli("tasks", "--performer", "assessor", "--json").at(0, "id")
		mistyped := s.cli("tasks", "complete", task, "--data", `{"assessed": "much"}`)
		equal(t, mistyped.status, 2)
		contains(t, mistyped.body, "assessed")
		equal(t, s.cli("tasks", "complete", task, "--data", `{"assessed": 80.10}`, "--json").at("state"), "waiting")
		equal(t, s.cli("tasks", "complete", task).status, 1)

		decision := s.cli("tasks", "--json").at(0, "id")
		contains(t, s.cli("tasks", "show", decision).body, "Refuse", "Pay")
		equal(t, s.cli("tasks", "complete", decision, "--choose", "pay", "--wait", "60s", "--json").at("output"), `{"assessed":80.10,"paid":80.10}`)
		contains(t, s.cli("instances", "history", id).body, "work-completed", "by admin", "message-received")
	})
}

func TestAMessageSentByRESTReachesOnlyItsInstance(t *testing.T) {
	t.Parallel()
	s := serve(t, folder(t, "claim"))
	ids := map[string]string{}
	for _, number := range []string{"1", "2"} {
		ids[number] = s.cli("instances", "start", "claim", "--input", `{"number": `+number+`}`, "--json").at("id")
		s.cli("tasks", "complete", s.cli("tasks", "--json").at(0, "id"))
		s.cli("tasks", "complete", s.cli("tasks", "--json").at(0, "id"), "--choose", "t3")
	}
	equal(t, s.cli("send", "Paid", "--key", "2", "--payload", `{"amount": 5}`).body, "Accepted.\n")
	equal(t, s.cli("instances", "show", ids["2"], "--wait", "60s", "--json").at("output", "paid"), "5")
	equal(t, s.cli("instances", "data", ids["1"]).at("paid"), "0")
	equal(t, s.cli("instances", "terminate", ids["1"], "--reason", "withdrawn", "--json").at("state"), "terminated")
	contains(t, s.cli("send", "Payd", "--key", "1").body, `did you mean "Paid"`)
}

func TestRunStopsWhenAPersonIsNeeded(t *testing.T) {
	t.Parallel()
	run := execute(t, nil, testenv.Binary(t), "run", folder(t, "claim"), "--input", `{"number": 7}`, "--json")
	equal(t, run.status, 1)
	equal(t, run.at("state"), "waiting")
}
