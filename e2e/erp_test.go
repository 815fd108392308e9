package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync"
	"testing"
)

// An erp is the example's service, written without any of Castile. It counts the writes that it is sent.
type erp struct {
	url string

	mu     sync.Mutex
	writes map[string]int // by operation and key
	// before, if set, sees each call after it has taken effect. Returning false drops the connection unanswered.
	before func(operation string) bool
}

var operationName = regexp.MustCompile(`Body><(?:\w+:)?(\w+)`)

func element(xml, name string) string {
	found := regexp.MustCompile(`<(?:\w+:)?` + name + `(?: [^>]*)?>([^<]*)<`).FindStringSubmatch(xml)
	if found == nil {
		return ""
	}
	return found[1]
}

func newERP(t *testing.T) *erp {
	e := &erp{writes: map[string]int{}}
	service := httptest.NewServer(e)
	t.Cleanup(service.Close)
	e.url = service.URL
	return e
}

func (e *erp) intercept(before func(operation string) bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.before = before
}

func (e *erp) count(operation, key string) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.writes[operation+" "+key]
}

func (e *erp) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	operation := operationName.FindStringSubmatch(string(body))[1]
	reply, before := e.carryOut(operation, string(body))
	if before != nil && !before(operation) {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "text/xml")
	fmt.Fprint(w, envelope(fmt.Sprintf(`<%sResponse xmlns="urn:example:erp">%s</%[1]sResponse>`, operation, reply)))
}

func (e *erp) carryOut(operation, request string) (reply string, before func(string) bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch reference := element(request, "reference"); operation {
	case "GetStock":
		reply = "<available>100</available><unitPrice>24.90</unitPrice>"
	case "CheckCredit":
		reply = "<approved>true</approved>"
	case "Reserve":
		e.writes["Reserve "+element(request, "sku")]++
		e.writes["reference "+reference]++
		reply = "<id>R-" + reference + "</id>"
	case "FindReservation":
		if e.writes["reference "+reference] > 0 {
			reply = "<id>R-" + reference + "</id>"
		}
	case "ConfirmOrder":
		e.writes["ConfirmOrder "+element(request, "customer")]++
		reply = "<orderNumber>SO-" + element(request, "customer") + "</orderNumber>"
	}
	return reply, e.before
}

// order is the input of an order whose writes the erp counts under name.
func order(name string) string {
	return fmt.Sprintf(`{"customer": %q, "item": %[1]q, "quantity": 3}`, name)
}
