package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"castile/internal/testenv"
)

// purchasing is examples/three-domains, running.
type purchasing struct {
	*server
	dir    string
	desks  map[string]*server
	apps   map[string]*daemon
	broker *testenv.Broker // nil for the embedded one
	line   *wire           // between b and the embedded broker
}

func copyOfThreeDomains(t *testing.T) string {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(filepath.Join(testenv.Root(), "examples", "three-domains"))))
	return dir
}

// newPurchasing gives the centre and b the databases, if any are named.
func newPurchasing(t *testing.T, dir string, broker *testenv.Broker, databases ...string) *purchasing {
	c := &purchasing{dir: dir, broker: broker, desks: map[string]*server{}, apps: map[string]*daemon{}}
	args, urls := []string{filepath.Join(dir, "project"), "--org", filepath.Join(dir, "org.yaml")}, map[string]string{}
	if broker == nil {
		address := freeAddress(t)
		c.line, args = newWire(t, address), append(args, "--broker-listen", address, "--broker-dir", t.TempDir())
		urls["b"] = "tls://" + c.line.address
	} else {
		url := broker.URL(testenv.BrokerAdmin)
		args, urls = append(args, "--broker", url), map[string]string{"a": url, "b": url, "c": url}
	}
	if databases != nil {
		args = append(args, "--db", databases[0])
	}
	c.server = serve(t, args...)
	for _, user := range []string{"ann", "bob", "bea"} {
		equal(t, c.do(http.MethodPut, "/api/v1/users/"+user, `{"password": "`+user+`-password"}`).status, http.StatusOK)
	}
	for _, id := range []string{"a", "b", "c"} {
		database := filepath.Join(dir, id+".db")
		if id == "b" && databases != nil {
			database = databases[1]
		}
		c.open(id, urls[id], database)
	}
	eventually(t, "all to register", func() bool { return strings.Count(c.get("/api/v1/servers").body, `"live"`) == 3 })
	c.awaitAnswer("b", "/me", "bob", `"approver"`)
	eventually(t, "a to have the process", func() bool { return c.order(`1, "unknown": 1`).status == http.StatusUnprocessableEntity })
	return c
}

func (c *purchasing) open(id, brokerURL, database string) {
	binary, application, address := testenv.Binary(c.t), freeAddress(c.t), freeAddress(c.t)
	c.apps[id] = startDaemon(c.t, application, nil, binary, "wsdl", "mock", filepath.Join(c.dir, "project", "office.wsdl"),
		"--script", filepath.Join(c.dir, id, "mock.yaml"), "--listen", application)
	token := c.cli("servers", "add", id, "--broker-url="+brokerURL, "--json").at("token")
	c.desks[id] = &server{startDaemon(c.t, address, []string{"APP_URL=http://" + application, "CASTILE_JOIN_TOKEN=" + token},
		binary, "task-server", filepath.Join(c.dir, id, "services.yaml"), "--db", database, "--listen", address), "http://" + address}
}

// at returns a task server, or for "" the centre.
func (c *purchasing) at(id string) *server {
	if id == "" {
		return c.server
	}
	return c.desks[id]
}

func (c *purchasing) awaitAnswer(id, path, user, part string) (a answer) {
	c.t.Helper()
	var headers []string
	if user != "admin" {
		headers = []string{as(user)}
	}
	eventually(c.t, fmt.Sprintf("%s in %s at %q", part, path, id), func() bool {
		a = c.at(id).get("/api/v1"+path, headers...)
		return strings.Contains(a.body, part)
	})
	return a
}

func (c *purchasing) order(item string, headers ...string) answer {
	c.t.Helper()
	return c.desks["a"].post("/api/v1/processes/purchase/instances", `{"input": {"item": `+item+`}}`, append(headers, as("ann"))...)
}

func (c *purchasing) buy(item string) (instance string) {
	c.t.Helper()
	started := c.order(`"` + item + `"`)
	equal(c.t, started.status, http.StatusOK)
	return started.at("id")
}

// task waits until an instance's task is in bob's list at b.
func (c *purchasing) task(instance string) string {
	c.t.Helper()
	return c.awaitAnswer("b", "/tasks?instance="+instance, "bob", `"approve"`).at("items", 0, "id")
}

func (c *purchasing) approve(task, user string) answer {
	c.t.Helper()
	return c.desks["b"].post("/api/v1/tasks/"+task+"/complete", `{"data": {"approved": true}}`, as(user))
}

func (c *purchasing) output(instance string) string {
	c.t.Helper()
	return c.awaitAnswer("a", "/instances/"+instance, "ann", `"state":"completed","process"`).at("output")
}

// written returns the id of an application for each time that it was asked to do an operation for an item.
func (c *purchasing) written(operation, item string) (ids string) {
	for id, app := range c.apps {
		ids += strings.Repeat(id, strings.Count(app.log.String(), fmt.Sprintf(`{"operation":%q,"request":{"item":%q`, operation, item)))
	}
	return ids
}

func (c *purchasing) awaitPrinter(item string) string {
	c.t.Helper()
	eventually(c.t, item+" to be printed", func() bool { return c.written("Print", item) != "" })
	return c.written("Print", item)
}

func (c *purchasing) cliAt(id, user string, args ...string) answer {
	c.t.Helper()
	return execute(c.t, []string{"CASTILE_SERVER=" + c.at(id).url, "CASTILE_USER=" + user, "CASTILE_PASSWORD=" + user + "-password"}, testenv.Binary(c.t), args...)
}

func TestThreeTaskDomains(t *testing.T) {
	t.Parallel()
	dir := copyOfThreeDomains(t)
	for _, id := range []string{"a", "b", "c"} {
		edit(t, filepath.Join(dir, id, "mock.yaml"), "delay: 20s", "delay: 10m")
	}
	c := newPurchasing(t, dir, testenv.NATS(t, 1))

	// As in the README.
	instance := c.cliAt("a", "ann", "instances", "start", "purchase", "--input", `{"item": "desk"}`, "--json").at("id")
	task := c.task(instance)
	equal(t, c.written("Record", "desk")+"/"+c.written("Print", "desk"), "a/")
	contains(t, c.cliAt("a", "ann", "instances").body, instance, "waiting")
	contains(t, c.cliAt("b", "bob", "tasks").body, task, "purchase/approve")
	equal(t, c.cliAt("b", "bob", "tasks", "complete", task, "--data", `{"approved": true}`).status, 0)
	equal(t, c.output(instance), fmt.Sprintf(`{"number":"P-desk","approved":true,"printedAt":%q}`, c.awaitPrinter("desk")))

	// Posters keep two servers busy, so the third prints the rest.
	items, idle := []string{"desk", "poster1", "poster2", "pen0", "pen1", "pen2"}, "abc"
	for _, item := range items[1:3] {
		c.approve(c.task(c.buy(item)), "bob")
		idle = strings.ReplaceAll(idle, c.awaitPrinter(item), "")
	}
	eventually(t, "both to report their load", func() bool { return strings.Count(c.get("/api/v1/servers").body, `"load":1`) == 2 })
	for _, item := range items[3:] {
		instance := c.buy(item)
		c.approve(c.task(instance), "bob")
		contains(t, c.output(instance), `"printedAt":"`+idle+`"`)
	}

	c.finish(append(items, c.killEachInTurn()...))
}

// killEachInTurn kills every server and the broker while there are purchases at every step, and returns their items.
func (c *purchasing) killEachInTurn() (items []string) {
	for _, victim := range []string{"a", "b", "c", "", "broker"} {
		for i := range 8 {
			items = append(items, fmt.Sprint("chair-", victim, i))
			if i == 4 {
				c.approveAll()
			}
			c.buy(items[len(items)-1])
		}
		c.approveAll()
		if victim == "broker" {
			c.broker.Kill()
			c.approveAll()
			c.broker.Start()
		} else {
			c.at(victim).stop(os.Kill)
			c.at(victim).start()
		}
	}
	return items
}

func (c *purchasing) approveAll() {
	c.t.Helper()
	list := c.desks["b"].get("/api/v1/tasks", as("bob"))
	for i := range strings.Count(list.body, `"activity"`) {
		equal(c.t, c.approve(list.at("items", i, "id"), "bob").status, http.StatusOK)
	}
}

// finish sees every purchase to its end. An operator settles calls in doubt by the applications' own records.
func (c *purchasing) finish(items []string) {
	t := c.t
	eventually(t, "every instance to end", func() bool {
		c.approveAll()
		if doubt := c.get("/api/v1/incidents"); doubt.at("items") != "[]" {
			equal(t, doubt.at("items", 0, "kind"), "in-doubt")
			operation, result := "Print", `{"place": "unknown"}`
			if doubt.at("items", 0, "activity") == "record" {
				operation, result = "Record", `{"number": "unknown"}`
			}
			action, body := "/complete", `{"result": `+result+`}`
			if c.written(operation, c.get("/api/v1/instances/"+doubt.at("items", 0, "instance")+"/data").at("item")) == "" {
				action, body = "/retry", `{}`
			}
			equal(t, c.post("/api/v1/incidents/"+doubt.at("items", 0, "id")+action, body).status, http.StatusOK)
		}
		return strings.Count(c.get("/api/v1/instances?state=completed").body, `"id"`) == len(items)
	})
	equal(t, strings.Count(c.get("/api/v1/instances").body, `"id"`), len(items))
	for _, item := range items {
		if recorded, printed := c.written("Record", item), c.written("Print", item); recorded != "a" || len(printed) != 1 {
			t.Errorf("%s was recorded at %q and printed at %q", item, recorded, printed)
		}
	}
	c.awaitAnswer("b", "/results", "bob", `"items":[]`)
	equal(t, c.get("/api/v1/results").at("items"), "[]")
}

func TestPeopleAtATaskServer(t *testing.T) {
	t.Parallel()
	c := newPurchasing(t, copyOfThreeDomains(t), nil, testenv.Postgres(t), testenv.Postgres(t))
	a, b := c.desks["a"], c.desks["b"]

	t.Run("each department knows only its own", func(t *testing.T) {
		instance := c.buy("lamp")
		task := c.task(instance)
		equal(t, b.get("/api/v1/tasks/"+task, as("bob")).at("data"), `{"item":"lamp","approved":false}`)
		equal(t, a.get("/api/v1/tasks/"+task, as("ann")).status, http.StatusNotFound)
		equal(t, a.get("/api/v1/me", as("bob")).status, http.StatusUnauthorized)
		equal(t, b.get("/api/v1/tasks").status, http.StatusUnauthorized)
		for _, path := range []string{"/users", "/instances/" + instance, "/tasks/" + task + "/assign"} {
			contains(t, b.post("/api/v1"+path, "{}", as("bob")).body, "404", "no route POST /api/v1"+path+"; ask the process server")
		}
		equal(t, b.get("/api/v1/instances/"+instance, as("bob")).status, http.StatusForbidden)

		c.do(http.MethodPut, "/api/v1/users/al", `{"department": "purchasing", "rights": ["start"], "password": "al-password"}`)
		c.do(http.MethodPut, "/api/v1/users/bea", `{"rights": ["start"]}`)
		c.awaitAnswer("a", "/instances", "al", `"items":[]`)
		equal(t, a.get("/api/v1/instances/"+instance, as("al")).status, http.StatusNotFound)
		contains(t, a.post("/api/v1/processes/purchase/instances", "{}", as("al")).body, "403", "takes the role buyer")
		contains(t, c.soap("purchase", "Start", "<item>lamp</item>", as("al")).body, "Fault", "takes the role buyer")
		c.awaitAnswer("b", "/me", "bea", `"start"`)
		contains(t, b.post("/api/v1/processes/purchase/instances", "{}", as("bea")).body, "404", "is deployed to b")

		c.do(http.MethodDelete, "/api/v1/users/al", "")
		c.awaitAnswer("a", "/me", "al", "401")
		c.post("/api/v1/instances/"+instance+"/terminate", "")
		c.awaitAnswer("b", "/tasks", "bob", `"items":[]`)
	})
	t.Run("a repeated start is one instance", func(t *testing.T) {
		first := c.order(`"rug"`, "Idempotency-Key: k").at("id")
		equal(t, c.order(`"rug"`, "Idempotency-Key: k").at("id"), first)
		c.task(first)
		equal(t, c.written("Record", "rug"), "a")
	})
	t.Run("a claim here and one at the centre have one winner", func(t *testing.T) {
		for i := range 10 {
			instance := c.buy(fmt.Sprint("cup", i))
			task, statuses := c.task(instance), map[string]*int{"bob": new(int), "bea": new(int)}
			var claims sync.WaitGroup
			for user, at := range map[string]*server{"bob": b, "bea": c.server} {
				claims.Go(func() { *statuses[user] = at.post("/api/v1/tasks/"+task+"/claim", "", as(user)).status })
			}
			claims.Wait()
			equal(t, *statuses["bob"]+*statuses["bea"], http.StatusOK+http.StatusConflict)
			winner := b.get("/api/v1/tasks/"+task, as("bob")).at("holder")
			equal(t, *statuses[winner], http.StatusOK)
			c.awaitAnswer("", "/tasks/"+task, "admin", `"holder":"`+winner)
			equal(t, c.post("/api/v1/tasks/"+task+"/complete", "", as(winner)).status, http.StatusOK)
			c.awaitAnswer("b", "/tasks/"+task, winner, "no open task")
		}
	})
	t.Run("cut off", func(t *testing.T) {
		kept, ended, moved := c.buy("kept"), c.buy("ended"), c.buy("moved")
		tasks := []string{c.task(kept), c.task(ended), c.task(moved)}
		c.line.setCut(true)
		b.stop(os.Kill)
		b.start()
		contains(t, c.post("/api/v1/tasks/"+tasks[0]+"/claim", "", as("bea")).body, "503", "do it there")
		c.post("/api/v1/instances/"+ended+"/terminate", "")
		equal(t, c.post("/api/v1/tasks/"+tasks[2]+"/assign", `{"role": "buyer"}`).status, http.StatusOK)
		equal(t, b.post("/api/v1/tasks/"+tasks[0]+"/complete", `{"data": {"approved": "perhaps"}}`, as("bob")).status, http.StatusUnprocessableEntity)
		for _, task := range tasks {
			equal(t, c.approve(task, "bob").status, http.StatusOK)
			equal(t, c.approve(task, "bob").status, http.StatusNotFound)
		}
		equal(t, strings.Count(c.cliAt("b", "bob", "tasks", "results").body, "on its way"), 3)
		b.stop(os.Kill)
		c.line.setCut(false)
		b.start()

		contains(t, c.output(kept), `"approved":true`)
		eventually(t, "the verdicts", func() bool {
			results := b.get("/api/v1/results", as("bob")).body
			return strings.Count(results, `"id"`) == 2 && strings.Count(results, "withdrawn or reassigned") == 2
		})
		contains(t, c.get("/api/v1/results").body, ended, moved, `{"approved":true}`)
		equal(t, b.get("/api/v1/results", as("bea")).at("items"), "[]")
		c.awaitAnswer("a", "/tasks", "ann", moved)
	})
	t.Run("a task whose result is refused is offered again", func(t *testing.T) {
		c.do(http.MethodPut, "/api/v1/users/ben", `{"roles": ["approver"], "password": "ben-password"}`)
		c.awaitAnswer("b", "/me", "ben", "approver")
		instance := c.buy("leaver")
		task := c.task(instance)
		c.line.setCut(true)
		c.do(http.MethodDelete, "/api/v1/users/ben", "")
		equal(t, c.approve(task, "ben").status, http.StatusOK)
		c.line.setCut(false)
		c.awaitAnswer("", "/results", "admin", `no user \"ben\" in a domain of b`)
		equal(t, c.approve(c.task(instance), "bob").status, http.StatusOK)
		contains(t, c.output(instance), `"approved":true`)
	})
	t.Run("a start waits for the centre", func(t *testing.T) {
		c.stop(os.Kill)
		queued := c.order(`"late"`)
		equal(t, queued.at("state"), "queued")
		equal(t, a.get("/api/v1/instances/"+queued.at("id"), as("ann")).at("state"), "queued")
		equal(t, a.get("/api/v1/instances/"+queued.at("id")[:30], as("ann")).status, http.StatusNotFound)
		equal(t, c.order(`{}`).status, http.StatusUnprocessableEntity)
		c.start()
		c.awaitAnswer("a", "/instances/"+queued.at("id"), "ann", `"state":"waiting"`)
	})
	t.Run("work comes back from a server that people cannot reach", func(t *testing.T) {
		instance := c.buy("vase")
		task := c.task(instance)
		b.post("/api/v1/tasks/"+task+"/claim", "", as("bob"))
		c.awaitAnswer("", "/tasks/"+task, "bob", `"holder":"bob"`)
		b.stop(os.Kill)
		b.argv, b.address = b.argv[:len(b.argv)-2], c.address // without --listen, there is no port to wait for
		b.start()
		eventually(t, "the task to come back", func() bool { return !strings.Contains(c.get("/api/v1/tasks/"+task).body, "custody") })
		equal(t, c.post("/api/v1/tasks/"+task+"/complete", "", as("bea")).status, http.StatusConflict)
		equal(t, c.post("/api/v1/tasks/"+task+"/complete", "", as("bob")).status, http.StatusOK)
	})
}

func TestEnginesShareTheWorklistsOfTaskServers(t *testing.T) {
	t.Parallel()
	broker, shared := testenv.NATS(t, 1), testenv.Postgres(t)
	c := newPurchasing(t, copyOfThreeDomains(t), broker, shared, filepath.Join(t.TempDir(), "b.db"))
	second := serve(t, "--db", shared, "--broker", broker.URL(testenv.BrokerAdmin))
	instance := c.buy("desk")
	task := c.task(instance)
	eventually(t, "a claim at the second engine", func() bool {
		return second.post("/api/v1/tasks/"+task+"/claim", "", as("bea")).status == http.StatusOK
	})
	c.stop(os.Kill)
	equal(t, c.approve(task, "bob").status, http.StatusConflict)
	equal(t, c.approve(task, "bea").status, http.StatusOK)
	contains(t, c.output(instance), `"approved":true`)
	c.awaitAnswer("b", "/results", "bea", `"items":[]`)
}
