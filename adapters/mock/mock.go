// Package mock stands in for any SOAP service. It answers with schema-valid samples, or as a Script says,
// and refuses what the contract does not allow.
package mock

import (
	"compress/gzip"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"castile/value"
	"castile/wsdl"
)

const (
	maxRequestSize = 64 << 20
	keptCalls      = 10_000
)

// Answer says what became of a call.
type Answer string

// The answers.
const (
	Replied Answer = "reply"
	Faulted Answer = "fault"
	Status  Answer = "status"
	Dropped Answer = "drop"
	Refused Answer = "refused" // the request does not fit the contract, or its rule could not be carried out
)

// A Call is a request that the mock saw.
type Call struct {
	Operation   string        `json:"operation,omitempty"`
	Request     *value.Object `json:"request,omitempty"`
	Headers     *value.Object `json:"headers,omitempty"`
	Attachments int           `json:"attachments,omitempty"`
	Answer      Answer        `json:"answer"`
	Problem     string        `json:"problem,omitempty"` // why it was refused
}

// A Service is an http.Handler for one contract, at any path. A GET with ?wsdl gives the contract.
type Service struct {
	// Observe, if set before serving, takes each call in place of Calls. It runs for one call at a time,
	// before any delay and before the answer is sent.
	Observe func(Call)

	contract *wsdl.Contract
	rules    map[string][]*countedRule // by operation ID

	mu    sync.Mutex // guards calls and the rules' counts
	calls []Call
}

type countedRule struct {
	Rule
	used int
}

// New returns a mock of the contract. The script may be nil; the error lists its rules that do not fit the contract.
func New(contract *wsdl.Contract, script Script) (*Service, error) {
	s := &Service{contract: contract, rules: map[string][]*countedRule{}}
	var mistakes []error
	for _, name := range slices.Sorted(maps.Keys(script)) {
		operation, unknown := contract.Operation(name, "")
		for _, rule := range script[name] {
			if unknown != nil {
				mistakes = append(mistakes, rule.blame(name, unknown))
				break
			}
			if err := rule.check(operation); err != nil {
				mistakes = append(mistakes, rule.blame(name, err))
			}
			s.rules[operation.ID] = append(s.rules[operation.ID], &countedRule{Rule: rule})
		}
	}
	if mistakes != nil {
		return nil, errors.Join(mistakes...)
	}
	return s, nil
}

// Calls returns the calls seen so far, oldest first: at least the last 10,000.
func (s *Service) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// ServeHTTP implements http.Handler.
func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		s.serveContract(w, r)
		return
	}
	body, err := readBody(w, r)
	if err != nil {
		http.Error(w, "reading the request: "+err.Error(), http.StatusBadRequest)
		return
	}
	answer, delay := s.answer(body, r.Header)
	if delay > 0 {
		select {
		case <-time.After(delay):
		case <-r.Context().Done():
			answer.answer = Dropped
		}
	}
	answer.send(w)
}

func (s *Service) serveContract(w http.ResponseWriter, r *http.Request) {
	scheme := "http://"
	if r.TLS != nil {
		scheme = "https://"
	}
	document, found := s.contract.Publish(scheme + r.Host + r.URL.EscapedPath()).Document(r.URL.RawQuery)
	if !found {
		http.Error(w, "This is a mock SOAP service. POST a request, or GET ?wsdl for the contract.", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "text/xml; charset=utf-8")
	write(w, http.StatusOK, document)
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	body := r.Body
	if strings.EqualFold(r.Header.Get("Content-Encoding"), "gzip") {
		var err error
		if body, err = gzip.NewReader(body); err != nil {
			return nil, err
		}
	}
	return io.ReadAll(http.MaxBytesReader(w, body, maxRequestSize))
}

func (s *Service) answer(body []byte, header http.Header) (answer response, delay time.Duration) {
	request, err := s.contract.ReadRequest(body, header.Get("Content-Type"), header.Get("SOAPAction"), wsdl.ReadOptions{Strict: true})
	if err == nil {
		answer, delay, err = s.follow(request)
	}
	call := Call{Request: request.Input, Headers: request.Headers, Attachments: len(request.Attachments)}
	if request.Operation != nil {
		call.Operation = request.Operation.ID
	}
	if err != nil {
		answer, call.Problem = refuse(request, err), err.Error()
	}
	call.Answer = answer.answer
	s.record(call)
	return answer, delay
}

// follow answers by the first rule that applies, or else with the sample.
func (s *Service) follow(request *wsdl.Request) (response, time.Duration, error) {
	id := request.Operation.ID
	for _, rule := range s.rules[id] {
		if rule.When != nil {
			applies, err := rule.When.Test(scope{request})
			if err != nil {
				return response{}, 0, rule.blame(id, err)
			}
			if !applies {
				continue
			}
		}
		if s.claim(rule) {
			answer, err := rule.respond(request)
			if err != nil {
				err = rule.blame(id, err)
			}
			return answer, rule.Delay, err
		}
	}
	answer, err := new(Rule).respond(request)
	return answer, 0, err
}

func (s *Service) claim(rule *countedRule) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	rule.used++
	return rule.Times == 0 || rule.used <= rule.Times
}

func (s *Service) record(call Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Observe != nil {
		s.Observe(call)
		return
	}
	if s.calls = append(s.calls, call); len(s.calls) == 2*keptCalls {
		s.calls = slices.Delete(s.calls, 0, keptCalls)
	}
}

func (r response) send(w http.ResponseWriter) {
	if r.answer == Dropped {
		panic(http.ErrAbortHandler)
	}
	var body []byte
	if r.message != nil {
		var contentType string
		body, contentType = r.message.Pack()
		w.Header().Set("Content-Type", contentType)
	}
	write(w, r.status, body)
}

// write states the length, since some SOAP clients cannot read a chunked reply.
func write(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // a caller that has gone needs no answer
}
