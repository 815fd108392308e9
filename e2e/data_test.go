package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"castile/internal/testenv"
	"castile/value"
)

// buy starts a procurement of 10 at a price, and returns its id.
func (c *business) buy(number, supplier, price string) string {
	c.t.Helper()
	return c.post("/api/v1/processes/procurement/instances",
		fmt.Sprintf(`{"input": {"number": %q, "supplier": %q, "item": "bolts", "quantity": 10, "price": %s}}`, number, supplier, price)).at("id")
}

// after waits until an instance has completed an activity.
func (s *server) after(instance, activity string) (a answer) {
	s.t.Helper()
	eventually(s.t, activity+" of "+instance, func() bool {
		if a = s.get("/api/v1/instances/" + instance); a.at("state") == "incident" {
			s.t.Fatal(a.body)
		}
		return strings.Contains(a.at("trace"), `"`+activity+`"`)
	})
	return a
}

func (c *business) deliver(number, instance string) {
	c.t.Helper()
	equal(c.t, c.cli("send", "Delivered", "--key", number).status, 0)
	equal(c.t, c.after(instance, "A7").at("state"), "completed")
}

// procure takes three contracts through all four kinds of flow, and leaves PC-2 and PC-3 open.
func (c *business) procure() {
	t := c.t
	first := c.buy("PC-1", "Smith & <Sons>", "2.50")
	got := c.after(first, "A5")
	equal(t, got.at("output", "approved"), "25.00")
	equal(t, got.at("output", "openContracts"), "[]")

	got = c.after(c.buy("PC-2", "Jones", "4"), "A5")
	equal(t, got.at("output", "approved"), "40")
	equal(t, got.at("output", "openContracts"), `["PC-1"]`)
	document := got.at("output", "openDocuments", 0)
	contains(t, c.cli("instances", "history", got.at("id")).body, "read contracts as of version 1", "read requests as of version 2", "supplied contracts as version 2")
	equal(t, c.run("audit", "{}").at("output"), `{"contracts":2,"outstanding":65.00}`)

	c.deliver("PC-1", first)
	equal(t, c.after(c.buy("PC-3", "Brown", "1"), "A5").at("output", "openContracts"), `["PC-2"]`)
	equal(t, c.run("audit", "{}").at("output"), `{"contracts":3,"outstanding":50}`)
	contains(t, c.cli("data", "document", document, "--node", "D1").body, "contract PC-1", "Smith &amp; &lt;Sons&gt; delivers bolts for 25.00", "Awaiting delivery")

	c.awaitReplicas(1)
	equal(t, fmt.Sprint(c.sql("D2", "SELECT concat_ws(' ', number, finish, version) FROM data_contracts ORDER BY number")), "[PC-1 1 3 PC-2 0 2 PC-3 0 4]")
	equal(t, fmt.Sprint(c.sql("D1", "SELECT amount::text FROM data_requests ORDER BY version")), "[25.00 40 10]")
	equal(t, fmt.Sprint(c.sql("D1", "SELECT number FROM replica_contracts ORDER BY number")), "[PC-2 PC-3]")
	equal(t, fmt.Sprint(c.sql("D0", "SELECT tablename FROM pg_tables WHERE tablename LIKE '%contracts'")), "[]")
}

func TestProcurementAcrossDepartments(t *testing.T) {
	t.Parallel()
	t.Run("undisturbed", func(t *testing.T) {
		t.Parallel()
		c := newBusiness(t, procurementExample, "--broker-listen", freeAddress(t))
		c.taskServer("purchasing", "D1", "")
		c.taskServer("contracts", "D2", "")
		c.procure()
		c.operate()
	})
	t.Run("with messages duplicated", func(t *testing.T) {
		t.Parallel()
		broker := testenv.NATS(t, 1).URL(testenv.BrokerAdmin)
		copies := duplicate(t, broker)
		c := newBusiness(t, procurementExample, "--broker", broker)
		c.taskServer("purchasing", "D1", broker)
		c.taskServer("contracts", "D2", broker)
		c.procure()
		equal(t, c.cli("data", "verify", "contracts", "--node", "D1").status, 0)
		equal(t, copies.Load() > 50, true)
	})
	t.Run("with two engines", func(t *testing.T) {
		t.Parallel()
		broker := testenv.NATS(t, 1).URL(testenv.BrokerAdmin)
		shared := []string{"--broker", broker, "--db", testenv.Postgres(t)}
		c := newBusiness(t, procurementExample, shared...)
		c.taskServer("purchasing", "D1", broker)
		c.taskServer("contracts", "D2", broker)
		first := c.server
		c.server = serve(t, append(shared, procurementExample, "CASTILE_DATA_NODES=D0="+c.databases["D0"])...)
		c.procure()
		c.server = first
		equal(t, c.run("audit", "{}").at("output"), `{"contracts":3,"outstanding":50}`)
		equal(t, c.cli("data", "verify", "contracts", "--node", "D1").status, 0)
	})
	t.Run("with D2 killed mid-transfer", func(t *testing.T) {
		t.Parallel()
		broker := testenv.NATS(t, 1).URL(testenv.BrokerAdmin)
		c, line := newBusiness(t, procurementExample, "--broker", broker), newValve(t, broker)
		c.taskServer("purchasing", "D1", broker)
		d2 := c.dataNode("D2", line.url)
		c.procure()

		var bulky strings.Builder
		for bulky.Len() < 200<<10 {
			bulky.WriteString(rand.Text())
		}
		line.allowed.Store(64 << 10) // a part of the document that D2 is about to push to D1
		fourth := c.buy("PC-4", bulky.String(), "1")
		eventually(t, "the transfer", line.stalled.Load)
		d2.stop(os.Kill)
		equal(t, fmt.Sprint(c.sql("D1", "SELECT number FROM replica_contracts ORDER BY number")), "[PC-2 PC-3]")

		fifth := c.buy("PC-5", "Green", "1")
		eventually(t, "A2 to find that D2 is away", func() bool { return strings.Contains(c.cli("instances", "history", fifth).body, "does not answer") })
		equal(t, c.get("/api/v1/instances/"+fifth).at("trace"), `[{"activity":"A1","state":"completed"}]`)
		d2.start()
		got := c.after(fifth, "A5")
		equal(t, got.at("output", "openContracts"), `["PC-2","PC-3","PC-4"]`)
		equal(t, strings.Contains(c.cli("data", "document", got.at("output", "openDocuments", 2), "--node", "D1").body, bulky.String()), true)
		c.deliver("PC-4", fourth)
		c.awaitReplicas(1)
		equal(t, fmt.Sprint(c.sql("D2", "SELECT max(version)::text FROM data_contracts")), "[7]")
		contains(t, c.cli("data", "verify", "contracts", "--node", "D1").body, "agrees with its owner as of version 7. Records: 3.")
	})
}

// operate tries the operator's verbs and the rights on what procure has left.
func (c *business) operate() {
	t := c.t
	stubs := strings.Join(strings.Fields(c.cli("data", "stubs", "--node", "D1").body), " ")
	contains(t, stubs, "contracts no D2 contracts D0 number, supplier", "requests yes D1 purchasing D0")
	contains(t, strings.Join(strings.Fields(c.cli("data", "lag").body), " "), "D1 contracts D2 4 0", "following")
	contains(t, c.cli("data", "query", "contracts", "--where", "finish == 1").body, "SUPPLIER", "Smith & <Sons>")
	equal(t, c.cli("data", "query", "contracts", "--as-of", "1", "--json").at("items", 0, "finish"), "0")
	refused := c.cli("data", "query", "contracts", "--node", "D1", "--fields", "amount")
	equal(t, refused.status, 2)
	contains(t, refused.body, "amount")

	c.sql("D1", "UPDATE replica_contracts SET number = 'forged' WHERE number = 'PC-2' RETURNING number")
	verdict := c.cli("data", "verify", "contracts", "--node", "D1")
	equal(t, verdict.status, 1)
	contains(t, verdict.body, "0 missing, 1 altered")
	equal(t, c.cli("data", "repair", "contracts", "--node", "D1").status, 0)
	equal(t, fmt.Sprint(c.sql("D1", "SELECT number FROM replica_contracts ORDER BY number")), "[PC-2 PC-3]")

	c.addUser("starter", "start")
	c.addUser("operator", "operate")
	equal(t, c.get("/api/v1/data/contracts/records", as("starter")).status, http.StatusForbidden)
	equal(t, c.get("/api/v1/data/contracts/records?node=D2", as("operator")).status, http.StatusForbidden)
	equal(t, c.get("/api/v1/data/contracts/records", as("operator")).status, http.StatusUnprocessableEntity)
	equal(t, c.get("/api/v1/replicas", as("operator")).status, http.StatusOK)
}

func TestNineReplicationModes(t *testing.T) {
	t.Parallel()
	dir := folder(t, "modes")
	c := newBusiness(t, dir, "--broker-listen", freeAddress(t))
	c.taskServer("owner", "D2", "")
	supply := func(from, to int) {
		for n := from; n < to; n++ {
			equal(t, c.run("file", fmt.Sprintf(`{"n": %d}`, n)).at("state"), "completed")
		}
	}
	supply(0, 6)
	c.taskServer("subscriber", "D1", "") // late, so that it begins with a snapshot
	c.awaitReplicas(2)
	supply(6, 12)
	survey := c.run("survey", "{}")
	equal(t, survey.at("state"), "completed")
	own := survey.at("id")

	const content = `(SELECT string_agg(convert_from(bytes, 'UTF8'), '' ORDER BY piece) FROM castile_pieces p WHERE p.data = '%s' AND position(p.document IN d.document) > 0)`
	for i, scope := range []struct {
		name        string
		data, flags []string
		condition   string
	}{
		{"one instance's", []string{"orders"}, []string{"--instance", own}, "instance = '" + own + "'"},
		{"one data id", []string{"orders"}, []string{"--where", "n >= 3 && !settled"}, "n >= 3 AND NOT settled"},
		{"several", []string{"invoices", "orders"}, []string{"--where", "n < 9 && settled"}, "n < 9 AND settled"},
	} {
		for j, part := range []struct {
			name    string
			flags   []string
			columns string
		}{
			{"documents", []string{"--documents"}, content},
			{"whole records", nil, "n, title, settled::text"},
			{"chosen fields", []string{"--fields", "title"}, "title"},
		} {
			var want []string
			for _, data := range scope.data {
				columns := strings.ReplaceAll(part.columns, "%s", data)
				want = append(want, c.sql("D2", fmt.Sprintf("SELECT concat_ws('|', '%s', instance, version, %s) FROM data_%[1]s d WHERE %[3]s ORDER BY version",
					data, columns, scope.condition))...)
			}
			for k, replicas := range []string{"[]", `["` + strings.Join(scope.data, `","`) + `"]`} {
				node := fmt.Sprint("D", k)
				if got := c.flatten(survey.at("output", "seen", 9*k+3*i+j), node); fmt.Sprint(got) != fmt.Sprint(want) {
					t.Errorf("%s, %s, received by a step at %s:\ngot  %v\nwant %v", scope.name, part.name, node, got, want)
				}
				args := append(append(append([]string{"data", "query", "--json", "--node", node, "--max-age", "1m"}, scope.data...), scope.flags...), part.flags...)
				read := c.cli(args...)
				if got := c.flatten(read.at("items"), node); len(want) == 0 || fmt.Sprint(got) != fmt.Sprint(want) || read.at("replicas") != replicas {
					t.Errorf("%s, %s, at %s from the replicas %s:\ngot  %v\nwant %v", scope.name, part.name, node, read.at("replicas"), got, want)
				}
			}
		}
	}
}

// flatten joins the values of each record that was read, with its document's content in the place of its ref.
func (c *business) flatten(records, node string) (rows []string) {
	items, err := value.ParseJSON([]byte(records))
	check(c.t, err)
	for _, item := range items.(value.List) {
		var cells []string
		for key, v := range item.(*value.Object).All() {
			text, _ := value.Text(v)
			if key == "document" {
				ref, _ := value.Text(v.(*value.Object).Get("ref"))
				text = c.get("/api/v1/documents/" + ref + "?node=" + node).body
			}
			cells = append(cells, text)
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	return rows
}

func TestDataOnOneServer(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		dir := folder(t, "notes")
		for _, mode := range [][]string{{}, {"--mock"}} {
			ran := execute(t, nil, testenv.Binary(t), append([]string{"run", dir, "--json", "--input", `{"text": "hello", "score": 3}`}, mode...)...)
			equal(t, ran.at("output"), `{"echo":"hello","rivals":0}`)
		}
		s := serve(t, "--db", url)
		equal(t, s.cli("data").body, "None.\n")
		equal(t, s.cli("deploy", dir).status, 0)
		equal(t, s.run("note", `{"text": "=1+1", "score": -5}`).at("output"), `{"echo":"=1+1","rivals":0}`)
		equal(t, s.run("note", `{"text": "b", "score": -7}`).at("output"), `{"echo":"b","rivals":1}`)
		contains(t, s.cli("data", "query", "notes", "--csv").body, "data,instance,version,text,score\n", ",1,'=1+1,-5\n")

		refused := s.run("note", `{"text": "kept", "score": 1.5}`)
		equal(t, refused.at("incidents", 0, "kind"), "refused")
		contains(t, s.get("/api/v1/instances/"+refused.at("id")+"/history?messages=true").body, `\"text\":\"kept\",\"score\":1.5`)

		config := filepath.Join(dir, "castile.yaml")
		edit(t, config, "      score: integer\n", "      score: integer\n      author: string\n")
		edit(t, config, "score: score}", `score: score, author: '"ann"'}`)
		contains(t, s.cli("deploy", dir).body, "castile.yaml:3", "optional author")
		edit(t, config, "author: string", "optional author: string")
		equal(t, s.cli("deploy", dir).status, 0)
		equal(t, s.run("note", `{"text": "c", "score": 0}`).at("state"), "completed")
		s.stop(os.Kill)
		s.start()
		read := s.cli("data", "query", "notes", "--fields", "author", "--json")
		equal(t, read.at("items", 0, "author")+" "+read.at("items", 2, "author"), "null ann")
	})
}

func TestAServerRestartsAfterADeploymentOfDataFailed(t *testing.T) {
	t.Parallel()
	dir, s := folder(t, "notes"), serve(t, "--allow-env", "UNSET")
	equal(t, s.cli("deploy", dir).status, 0)
	config := filepath.Join(dir, "castile.yaml")
	edit(t, config, "score: integer\n", "score: integer\n      optional author: string\n")
	edit(t, config, "bindings:", "services: {s: {kind: http, endpoint: '${UNSET}', operations: {Get: {}}}}\nbindings:")
	contains(t, s.cli("deploy", dir).body, "bad-connection")
	equal(t, strings.Contains(s.cli("data", "stubs", "--json").body, "author"), false)
	s.stop(os.Kill)
	s.start()
	equal(t, s.run("note", `{"text": "a", "score": 1}`).at("output"), `{"echo":"a","rivals":0}`)
}

func TestALargeResultStaysOutOfTheInstance(t *testing.T) {
	t.Parallel()
	for output, want := range map[string]string{"reply.records?.length ?? 0": "incident", "reply.ref === undefined ? 0 : 1": "completed"} {
		dir := folder(t, "notes")
		edit(t, filepath.Join(dir, "castile.yaml"), "reply.records.length", `"`+output+`"`)
		s := serve(t, dir)
		var last answer
		for i := range 4 {
			last = s.run("note", fmt.Sprintf(`{"text": %q, "score": %d}`, strings.Repeat("x", 100<<10), -i))
		}
		equal(t, last.at("state"), want)
		equal(t, strings.Contains(last.at("incidents"), "too large for reply.records"), want == "incident")
		contains(t, s.cli("instances", "history", last.at("id")).body, "read notes as of version 4, by reference")
	}
}

func TestAnUploadedFileIsSuppliedByReference(t *testing.T) {
	t.Parallel()
	dir, content := folder(t, "notes"), strings.Repeat("a scanned page\n", 50_000)
	config, scan := filepath.Join(dir, "castile.yaml"), filepath.Join(t.TempDir(), "scan.pdf")
	check(t, os.WriteFile(scan, []byte(content), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "org.yaml"), []byte("departments: {D2: {server: archive}}"), 0o600))
	edit(t, config, "bindings:", "organisation: org.yaml\ndefined_at: D2\nbindings:")
	edit(t, config, "score: score}", "score: score}\n      file: {ref: text}")
	c := &business{serve(t, dir, "--broker-listen", freeAddress(t), "--max-body", "1MB"), t.TempDir(), map[string]string{"D2": testenv.Postgres(t)}}
	c.taskServer("archive", "D2", "")

	ref := c.cli("data", "upload", "notes", scan, "--json").at("ref")
	equal(t, c.run("note", `{"text": "`+ref+`", "score": 1}`).at("state"), "completed")
	read := c.cli("data", "query", "notes", "--documents", "--json")
	equal(t, read.at("items", 0, "document", "name")+" "+read.at("items", 0, "document", "type"), "scan.pdf application/pdf")
	equal(t, c.get("/api/v1/documents/"+read.at("items", 0, "document", "ref")).body == content, true)

	equal(t, c.post("/api/v1/data/notes/files?name=long", content+content).status, http.StatusRequestEntityTooLarge)
	c.addUser("outsider", "work")
	equal(t, c.post("/api/v1/data/notes/files?name=a", "a", as("outsider")).status, http.StatusForbidden)
	equal(t, fmt.Sprint(c.sql("D2", "SELECT count(*)::text FROM castile_pieces WHERE piece < 0")), "[1]") // only one file is whole
}

func TestADefinitionNodeGivesTasksOnlyToItsOwnPeople(t *testing.T) {
	t.Parallel()
	dir := folder(t, "notes")
	config, orgFile := filepath.Join(dir, "castile.yaml"), filepath.Join(dir, "org.yaml")
	check(t, os.WriteFile(orgFile, []byte(`
departments: {left: {domain: true}, desk: {parent: left}, right: {domain: true}}
roles: {clerk: {department: desk}, judge: {department: right, name: Chief judge}}
users: {rita: {roles: judge}}`), 0o600))
	edit(t, config, "bindings:", "organisation: org.yaml\ndefined_at: left\nbindings:")
	edit(t, config, "    supply:", "    human: true\n    performer: chief judge\n    supply:")
	s := serve(t, "--org", orgFile)
	contains(t, s.cli("deploy", dir).body, "note/write is given to judge, who works in right, which takes no definitions from left")
	edit(t, config, "chief judge", "rita")
	contains(t, s.cli("deploy", dir).body, "note/write is given to rita, who works in right")
	equal(t, s.cli("data").body, "None.\n")
	edit(t, config, "rita", "clerk")
	equal(t, s.cli("deploy", dir).status, 0)
	edit(t, config, "clerk", "judge")
	edit(t, config, "defined_at: left", "defined_at: centre")
	edit(t, config, "    supply:", "    at: left\n    supply:")
	edit(t, config, "    receive:", "    at: left\n    receive:")
	equal(t, s.cli("deploy", dir).status, 0)
}

func TestDefinitionNodesKeepToTheirSubtrees(t *testing.T) {
	t.Parallel()
	dir, organisation := folder(t, "notes"), "departments:\n  top: {}\n  left: {parent: top, domain: true}\n  right: {parent: top, domain: true}\n"
	config, orgFile := filepath.Join(dir, "castile.yaml"), filepath.Join(dir, "org.yaml")
	check(t, os.WriteFile(orgFile, []byte(organisation), 0o600))
	edit(t, config, "bindings:", "organisation: org.yaml\ndefined_at: left\nbindings:")
	s := serve(t)
	contains(t, s.cli("deploy", dir).body, "lacks the department left")
	equal(t, s.cli("org", "apply", orgFile).status, 0)
	equal(t, s.do(http.MethodPut, "/api/v1/users/rita", `{"department": "right", "rights": ["administer"], "password": "`+password+`"}`).status, http.StatusOK)
	contains(t, s.cli("deploy", dir, "--user", "rita").body, "rita belongs to right, and cannot define at left")
	equal(t, s.cli("deploy", dir).status, 0)
	equal(t, s.run("note", `{"text": "a", "score": 1}`).at("state"), "completed")

	edit(t, config, "defined_at: left", "defined_at: right")
	contains(t, s.cli("deploy", dir, "--user", "rita").body, "the process note is defined at left, which right cannot override", "the data notes is defined at left")
	edit(t, config, "defined_at: right", "defined_at: top")
	contains(t, s.cli("deploy", dir).body, "held by left and cannot move")
	edit(t, config, "    supply:", "    at: left\n    supply:")
	edit(t, config, "    receive:", "    at: left\n    receive:")
	equal(t, s.cli("deploy", dir).status, 0)
	edit(t, config, "defined_at: top", "defined_at: left")
	contains(t, s.cli("deploy", dir).body, "is defined at top, which left cannot override")
}
