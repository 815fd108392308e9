package e2e

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const orderChildren = "<customer>a</customer><item>a</item><quantity>3</quantity>"

func TestABadRequestNamesItsFaultAndStartsNothing(t *testing.T) {
	t.Parallel()
	s := serve(t, orderExample, "ERP_URL="+newERP(t).url, "--max-body", "64KiB")
	const xml = "Content-Type: text/xml"
	for named, a := range map[string]answer{
		"quantity":   s.soap("order", "Run", "<customer>a</customer><item>a</item><quantity>three</quantity>"),
		"item":       s.soap("order", "Start", "<customer>a</customer><quantity>3</quantity>"),
		"customer":   s.soap("order", "Start", `<customer xmlns:i="http://www.w3.org/2001/XMLSchema-instance" i:nil="true"/><item>a</item><quantity>3</quantity>`),
		"colour":     s.soap("order", "Run", orderChildren+"<colour>red</colour>"),
		"Walk":       s.soap("order", "Walk", orderChildren),
		"instanceId": s.soap("order", "Status", ""),
		"ordr":       s.soap("ordr", "Run", orderChildren),
		"line":       s.post("/soap/order", envelope("<Run><customer></Run>"), xml),
		"DOCTYPE":    s.post("/soap/order", `<!DOCTYPE a [<!ENTITY e "x">]>`+envelope("<Run>&e;</Run>"), xml),
		"65536":      s.soap("order", "Run", strings.Repeat(" ", 65536)+orderChildren),
	} {
		contains(t, a.body, ":Client</faultcode>", named)
		if a.status < 400 {
			t.Errorf("the fault about %s has status %d", named, a.status)
		}
	}

	const start = "/api/v1/processes/order/instances"
	for named, a := range map[string]answer{
		"quantity": s.run("order", `{"customer": "a", "item": "a", "quantity": 1.5}`),
		"item":     s.run("order", `{"customer": "a", "quantity": 3}`),
		"customer": s.run("order", `{"customer": null, "item": "a", "quantity": 3}`),
		"quantiy":  s.run("order", `{"customer": "a", "item": "a", "quantity": 3, "quantiy": 3}`),
		"input":    s.run("order", `[]`),
		"inputs":   s.post(start, `{"inputs": {}}`),
		"not JSON": s.post(start, `{"input": `),
		"wait":     s.post(start+"?wait=soon", `{"input": `+order("a")+`}`),
		`"order"`:  s.run("ordr", order("a")),
		"65536":    s.post(start, strings.Repeat(" ", 65537)),
	} {
		contains(t, a.at("detail"), named)
		if a.status/100 != 4 {
			t.Errorf("the problem about %s has status %d", named, a.status)
		}
	}
	equal(t, s.get("/api/v1/instances").at("items"), "[]")
}

func TestRunFaultsWithTheInstanceWhenItCannotFinishInTime(t *testing.T) {
	t.Parallel()
	service, release := newERP(t), make(chan struct{})
	service.intercept(func(string) bool {
		<-release
		return true
	})
	s := serve(t, orderExample, "ERP_URL="+service.url, "--run-timeout", "100ms")
	fault := s.soap("order", "Run", orderChildren+"<requestId>r1</requestId>")
	close(release)
	equal(t, fault.status, http.StatusInternalServerError)
	id := element(fault.body, "instanceId")
	contains(t, element(fault.body, "faultstring"), id)
	equal(t, s.get("/api/v1/instances/"+id+"?wait=60s").at("output"), `{"status":"confirmed","total":74.70,"orderNumber":"SO-a","reason":""}`)

	again := s.soap("order", "Run", orderChildren+"<requestId>r1</requestId>")
	equal(t, element(again.body, "instanceId")+" "+element(again.body, "total"), id+" 74.70")
	equal(t, s.post("/api/v1/processes/order/instances", `{"input": `+order("a")+`}`, "Idempotency-Key: r1").at("id"), id)
	equal(t, service.count("Reserve", "a"), 1)
}

func as(user string) string {
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+user+"-password"))
}

func (s *server) addUser(name, right string) {
	s.t.Helper()
	equal(s.t, s.do(http.MethodPut, "/api/v1/users/"+name, `{"rights": ["`+right+`"], "password": "`+name+`-password"}`).status, http.StatusOK)
}

func TestEveryRouteNeedsCredentialsAndARight(t *testing.T) {
	t.Parallel()
	s := serve(t, orderExample, "ERP_URL="+newERP(t).url)
	rights := []string{"operate", "start", "work"}
	for _, right := range rights {
		s.addUser(right, right)
	}
	type operation struct {
		Rights []string `json:"x-rights"`
	}
	var api struct {
		Paths map[string]map[string]operation
	}
	check(t, json.Unmarshal([]byte(s.get("/api/v1/openapi.json").body), &api))
	equal(t, len(api.Paths) > 15, true)
	api.Paths["/metrics"] = map[string]operation{"get": {[]string{"operate"}}}
	api.Paths["/soap/order"] = map[string]operation{"post": {[]string{"start"}}}
	api.Paths["/soap/order?wsdl"] = map[string]operation{"get": {[]string{"start"}}}

	for path, methods := range api.Paths {
		path = regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "x")
		for method, operation := range methods {
			method = strings.ToUpper(method)
			if got := s.do(method, path, "", "Authorization: ").status; got != http.StatusUnauthorized {
				t.Errorf("%s %s with no credentials: %d", method, path, got)
			}
			for _, right := range rights {
				if got := s.do(method, path, "", as(right)).status; (got == http.StatusForbidden) == slices.Contains(operation.Rights, right) {
					t.Errorf("%s %s with the right to %s: %d", method, path, right, got)
				}
			}
		}
	}
	for _, path := range []string{"/", "/api/v1/openapi.json", "/soap/unknown?wsdl"} {
		equal(t, s.get(path, as("stranger")).status, http.StatusUnauthorized)
	}
	equal(t, s.get("/healthz", "Authorization: "), answer{http.StatusOK, "ok\n"})
	equal(t, s.post("/api/v1/processes/order/instances", `{"input": `+order("a")+`}`, "Sec-Fetch-Site: cross-site").status, http.StatusForbidden)
}

func TestAClientSeesOnlyItsOwnInstances(t *testing.T) {
	t.Parallel()
	s := serve(t, orderExample, "ERP_URL="+newERP(t).url)
	s.addUser("shop", "start")
	s.addUser("portal", "start")
	id := element(s.soap("order", "Start", orderChildren, as("shop")).body, "instanceId")
	equal(t, s.get("/api/v1/instances/"+id, as("shop")).status, http.StatusOK)
	equal(t, s.get("/api/v1/instances/"+id, as("portal")).status, http.StatusNotFound)
	equal(t, s.get("/api/v1/instances", as("portal")).at("items"), "[]")
	contains(t, s.soap("order", "Status", "<instanceId>"+id+"</instanceId>", as("portal")).body, "there is no instance")
}

func TestTheFirstPasswordIsPrintedOnce(t *testing.T) {
	t.Parallel()
	s := serve(t, "CASTILE_ADMIN_PASSWORD=")
	printed := regexp.MustCompile(`password: (\w+)`)
	eventually(t, "the password", func() bool { return printed.MatchString(s.log.String()) })
	generated := printed.FindStringSubmatch(s.log.String())[1]
	s.stop(os.Interrupt)
	s.start()
	credentials := "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("admin:"+generated))
	equal(t, s.get("/api/v1/users", credentials).at("items", 0, "rights"), `["administer"]`)
	equal(t, strings.Count(s.log.String(), generated), 1)
}
