package e2e

import (
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"castile/gateway/access/ldaptest"
)

// Each process but hurry has two tasks at once, which take two people.
const errands = `<Package xmlns="http://www.wfmc.org/2009/XPDL2.2" Id="errands"><WorkflowProcesses>
<WorkflowProcess Id="hurry"><Activities>
  <Activity Id="sign"><Implementation><Task><TaskUser/></Task></Implementation></Activity>
  <Activity Id="chase"><Implementation><Task><TaskUser/></Task></Implementation></Activity>
</Activities><Transitions><Transition Id="late" From="sign" To="chase"/></Transitions></WorkflowProcess>
<WorkflowProcess Id="apart">` + twoAtOnce + `</WorkflowProcess>
<WorkflowProcess Id="together">` + twoAtOnce + `</WorkflowProcess>
</WorkflowProcesses></Package>`

const twoAtOnce = `<Activities><Activity Id="fork"><Route GatewayType="Parallel"/></Activity>
  <Activity Id="check"><Implementation><Task><TaskUser/></Task></Implementation></Activity>
  <Activity Id="sign"><Implementation><Task><TaskUser/></Task></Implementation></Activity>
</Activities><Transitions><Transition Id="c" From="fork" To="check"/><Transition Id="s" From="fork" To="sign"/></Transitions>`

func newErrands(t *testing.T) *purchasing {
	dir := copyOfThreeDomains(t)
	config := filepath.Join(dir, "project", "castile.yaml")
	check(t, os.WriteFile(filepath.Join(dir, "project", "errands.xpdl"), []byte(errands), 0o600))
	edit(t, config, "bindings:\n", "conditions:\n  hurry/late: exception Late\nbindings:\n  hurry/sign: {deadlines: {Late: 3 seconds}}\n")
	edit(t, config, "processes:\n", `processes:
  hurry: {performers: {sign: approver, chase: buyer}}
  apart: {performers: {check: buyer, sign: {role: approver, not_same_as: check}}}
  together: {performers: {check: approver, sign: {role: approver, not_same_as: check}}}
`)
	return newPurchasing(t, dir, nil)
}

// errand waits until a step of an instance is in a user's list at a server.
func (c *purchasing) errand(id, user, instance, activity string) string {
	c.t.Helper()
	return c.awaitAnswer(id, "/tasks?instance="+instance+"&activity="+activity, user, instance).at("items", 0, "id")
}

func (c *purchasing) complete(id, user, task string) int {
	c.t.Helper()
	return c.at(id).post("/api/v1/tasks/"+task+"/complete", "", as(user)).status
}

func TestDeadlinesAndTiesReachTaskServers(t *testing.T) {
	t.Parallel()
	c := newErrands(t)
	begin := func(process string) string { return c.post("/api/v1/processes/"+process+"/instances", "{}").at("id") }

	t.Run("a deadline withdraws a task", func(t *testing.T) {
		instance := begin("hurry")
		c.errand("a", "ann", instance, "chase")
		c.awaitAnswer("b", "/tasks", "bob", `"items":[]`)
		equal(t, c.complete("b", "bob", instance+".1"), http.StatusNotFound)
	})
	t.Run("one person cannot do both steps at two servers", func(t *testing.T) {
		c.do(http.MethodPut, "/api/v1/users/dua", `{"roles": ["buyer", "approver"], "password": "dua-password"}`)
		instance := begin("apart")
		sign := c.errand("b", "dua", instance, "sign")
		equal(t, c.complete("a", "dua", c.errand("a", "dua", instance, "check")), http.StatusOK)
		c.awaitAnswer("a", "/results", "dua", `"items":[]`)
		equal(t, c.complete("b", "dua", sign), http.StatusOK)
		c.awaitAnswer("b", "/results", "dua", "must not be done by the same person")

		equal(t, c.errand("b", "bob", instance, "sign"), sign)
		equal(t, c.desks["b"].get("/api/v1/tasks", as("dua")).at("items"), "[]")
		equal(t, c.complete("b", "dua", sign), http.StatusConflict)
		equal(t, c.complete("b", "bob", sign), http.StatusOK)
		c.awaitAnswer("", "/instances/"+instance, "admin", `"state":"completed","process"`)
	})
	t.Run("a refused result bars its author from nothing", func(t *testing.T) {
		instance := begin("together")
		first, second := c.errand("b", "bob", instance, "check"), c.errand("b", "bob", instance, "sign")
		c.line.setCut(true)
		equal(t, c.complete("b", "bob", first), http.StatusOK)
		equal(t, c.complete("b", "bob", second), http.StatusConflict)
		equal(t, c.post("/api/v1/tasks/"+first+"/assign", `{"user": "bea"}`).status, http.StatusOK)
		c.line.setCut(false)
		c.awaitAnswer("b", "/results", "bob", "withdrawn or reassigned")
		equal(t, c.complete("b", "bob", second), http.StatusOK)
		equal(t, c.complete("b", "bea", c.errand("b", "bea", instance, "check")), http.StatusOK)
		c.awaitAnswer("", "/instances/"+instance, "admin", `"state":"completed","process"`)
	})
	t.Run("a right lost while cut off counts", func(t *testing.T) {
		c.do(http.MethodPut, "/api/v1/users/ben", `{"department": "finance", "rights": ["work"], "password": "ben-password"}`)
		c.awaitAnswer("b", "/me", "ben", "work")
		instance := c.buy("lamp")
		task := c.task(instance)
		equal(t, c.desks["b"].post("/api/v1/tasks/"+task+"/delegate", `{"to": "ben"}`, as("bob")).status, http.StatusOK)
		c.line.setCut(true)
		c.do(http.MethodPut, "/api/v1/users/ben", `{"rights": []}`)
		equal(t, c.approve(task, "ben").status, http.StatusOK)
		c.line.setCut(false)
		c.awaitAnswer("", "/results", "admin", "lacks the right to work")
		equal(t, c.task(instance), task)
	})
	t.Run("a token works at its owner's server until it is revoked", func(t *testing.T) {
		token := c.cli("tokens", "create", "bob", "--json")
		status := func(id string) int {
			return c.at(id).get("/api/v1/me", "Authorization: Bearer "+token.at("secret")).status
		}
		eventually(t, "the token to work", func() bool { return status("b") == http.StatusOK })
		equal(t, status("a"), http.StatusUnauthorized)
		equal(t, c.cli("tokens", "revoke", token.at("id")).status, 0)
		eventually(t, "the token to end", func() bool { return status("b") == http.StatusUnauthorized })
	})
}

func TestLDAPAtATaskServer(t *testing.T) {
	t.Parallel()
	url, _ := ldaptest.Start(t)
	dir, group := copyOfThreeDomains(t), `groups: ["cn=assessors,ou=groups,dc=example,dc=com"]`
	edit(t, filepath.Join(dir, "org.yaml"), "buyer: {", "buyer: {"+group+", ")
	edit(t, filepath.Join(dir, "org.yaml"), "approver: {", "approver: {rights: [start, work], "+group+", ")
	c := newPurchasing(t, dir, nil)
	a, b := c.desks["a"], c.desks["b"]
	for _, desk := range []*server{a, b} {
		desk.stop(os.Kill)
		desk.argv = append(desk.argv, "--ldap", url, "--ldap-base", "dc=example,dc=com", "--ldap-bind-dn", "uid=search,dc=example,dc=com")
		desk.env = append(desk.env, "CASTILE_LDAP_PASSWORD=search-pw")
		desk.start()
	}
	basic := func(pair string) string {
		return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(pair))
	}
	lena := basic("lena:Lena-pw")
	equal(t, b.get("/api/v1/me", lena).at("roles"), `["approver"]`)
	equal(t, b.get("/api/v1/tasks", basic("admin:admin-pw")).status, http.StatusForbidden)

	started := a.post("/api/v1/processes/purchase/instances", `{"input": {"item": "desk"}}`, lena)
	var instance string
	eventually(t, "the start to be answered", func() bool {
		instance = a.get("/api/v1/instances/"+started.at("id"), lena).body
		return strings.Contains(instance, `"waiting"`)
	})
	instance = answer{body: instance}.at("id")
	equal(t, b.post("/api/v1/tasks/"+c.task(instance)+"/complete", `{"data": {"approved": true}}`, lena).status, http.StatusOK)
	contains(t, c.awaitAnswer("", "/instances/"+instance, "admin", `"state":"completed","process"`).body, `"ldap:lena"`, `"approved":true`)

	// The centre has only the servers' word for her, so what she started at one does not reach the other.
	equal(t, a.get("/api/v1/instances", lena).at("items", 0, "id"), instance)
	equal(t, a.get("/api/v1/instances?process=other", lena).at("items"), "[]")
	equal(t, b.get("/api/v1/instances", lena).at("items"), "[]")
	equal(t, b.get("/api/v1/instances/"+instance, lena).status, http.StatusNotFound)
}
