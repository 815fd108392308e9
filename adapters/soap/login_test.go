package soap_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"castile/adapters"
	"castile/adapters/soap"
	"castile/task"
)

// A crm hands out a ticket, a cookie and an address, and honours only the latest.
type crm struct {
	url            string
	expiry         answer
	logins, orders atomic.Int32
	valid          atomic.Int32
}

func ticket(n int32) string { return fmt.Sprintf("ticket-%016d", n) }

func newCRM(t *testing.T, expiry answer) *crm {
	c := &crm{expiry: expiry}
	c.url = serve(t, func(header http.Header, r *http.Request, body string) answer {
		if strings.Contains(body, ":Login>") {
			n := c.logins.Add(1)
			if !strings.Contains(body, "<user>ada</user><pin>4711</pin>") || len(r.Cookies()) > 0 {
				return answer{status: 500, body: fault("s:Client", "bad pin 0815")}
			}
			c.valid.Store(n)
			header.Set("Set-Cookie", "sid="+ticket(n))
			return answer{body: envelope("", "<t:LoginResponse><ticket>"+ticket(n)+"</ticket><company>Acme Ltd.</company><url>http://"+r.Host+"/live</url></t:LoginResponse>")}
		}
		current := ticket(c.valid.Load())
		if r.URL.Path != "/live" || r.Header.Get("Cookie") != "sid="+current || !strings.Contains(body, "<ticket>"+current) {
			header.Set("Set-Cookie", "sid=anonymous")
			return c.expiry
		}
		c.orders.Add(1)
		return answer{body: envelope("", ordered(fmt.Sprint(strings.Contains(body, "<company>Acme Ltd.<"), " Acme Ltd. ", current)))}
	})
	return c
}

func (c *crm) settings(pin adapters.Secret) adapters.Settings {
	return adapters.Settings{Endpoint: c.url, Login: &adapters.Login{
		Operation: "Login", Input: map[string]string{"user": "ada"}, Secrets: map[string]adapters.Secret{"pin": pin},
		Headers: map[string]string{"Session.ticket": "reply.ticket"}, Fields: map[string]string{"company": "reply.company"},
		Endpoint: "reply.url", Expired: []string{"SessionGone"},
	}}
}

func together(work func()) {
	var callers sync.WaitGroup
	for range 16 {
		callers.Go(work)
	}
	callers.Wait()
}

var sessionGone = answer{status: 500, body: fault("t:SessionGone", "log in")}

func TestLoginIsSharedAndRenewed(t *testing.T) {
	for _, expiry := range []answer{sessionGone, {status: http.StatusUnauthorized}} {
		service := newCRM(t, expiry)
		a := connect(t, service.settings("4711"))
		for round := int32(1); round <= 3; round++ {
			together(func() { keepsNo(t, order(t, a, task.Replied, "true Acme Ltd. ticket-0"), "ticket-0", "4711") })
			if logins, orders := service.logins.Load(), service.orders.Load(); logins != round || orders != 16*round {
				t.Fatalf("round %d: %d logins, %d orders", round, logins, orders)
			}
			service.valid.Store(0)
		}
	}
}

func TestSessionThatNeverHoldsIsTriedTwice(t *testing.T) {
	service := newCRM(t, sessionGone)
	// Notify declares neither the header nor the field, so it is sent without them.
	expect(t, connect(t, service.settings("4711")), callOf(t, "Notify", `{}`), task.Faulted, "log in")
	if n := service.logins.Load(); n != 2 {
		t.Errorf("%d logins", n)
	}
}

func TestRefusedLoginIsTriedOnce(t *testing.T) {
	for pin, check := range map[adapters.Secret]string{"0815": "", "4711": `reply.company == "other"`} {
		service := newCRM(t, sessionGone)
		settings := service.settings(pin)
		settings.Login.Check = check
		a := connect(t, settings)
		together(func() { keepsNo(t, order(t, a, task.Unsent, "logging in"), string(pin)) })
		if logins, orders := service.logins.Load(), service.orders.Load(); logins != 1 || orders != 0 {
			t.Errorf("%d logins, %d orders", logins, orders)
		}
	}
}

func TestLoginInDoubtLeavesTheCallUnsent(t *testing.T) {
	for _, a := range []answer{{status: 502}, {body: "<ticket>" + ticket(1) + "</ticket>"}} {
		service := &crm{url: always(t, a)}
		keepsNo(t, order(t, connect(t, service.settings("4711")), task.Unsent, "logging in"), ticket(1))
	}
}

func TestMistakesInALogin(t *testing.T) {
	settings := newCRM(t, sessionGone).settings("4711")
	settings.Login.Headers["Session.ticket"] = "reply.tikket"
	order(t, connect(t, settings), task.Refused, "login.headers.Session.ticket: the reply has no reply.tikket")
	settings.Login.Endpoint, settings.Login.Check = "replay.url", "(("
	_, err := soap.New(&settings, nil)
	contains(t, fmt.Sprint(err), "login.endpoint: ", "replay", "login.check: ")
}
