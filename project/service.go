package project

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"castile/engine/model"
	"castile/finding"
	"castile/project/internal/tree"
	"castile/value"
)

// Kind says how a service is spoken to.
type Kind string

// The kinds of Service.
const (
	SOAP    Kind = "soap"
	HTTP    Kind = "http"
	SQL     Kind = "sql"
	Command Kind = "command"
)

// A Service is something that processes call: an entry under `services`, or a WSDL that only the XPDL names.
type Service struct {
	Name string
	Kind Kind
	Pos  finding.Pos
	// Publish says that the gateway serves it as a SOAP service of its own.
	Publish bool

	offer    offer
	retry    retry
	policies map[string]*operationSettings
}

// An offer is what a service of some kind can do.
type offer interface {
	names() []string
	// describe gives the types and faults of one of names.
	describe(name string) (*model.Operation, error)
	// sample gives a reply that one of names could send.
	sample(name string) value.Value
	// contract is what the kind's adapter asks its Resolver for.
	contract() any
}

// retry says how long a call that was certainly not carried out is tried again. Zero leaves a setting to the level above.
type retry struct {
	Attempts            int
	Backoff, MaxBackoff time.Duration
}

// defaultRetry goes on for nine minutes, which rides out the restart of an ERP.
var defaultRetry = retry{Attempts: 15, Backoff: time.Second, MaxBackoff: time.Minute}

const defaultSettle = 5 * time.Minute

func (r retry) over(base retry) retry {
	merged := retry{cmp.Or(r.Attempts, base.Attempts), cmp.Or(r.Backoff, base.Backoff), r.MaxBackoff}
	merged.MaxBackoff = cmp.Or(r.MaxBackoff, max(base.MaxBackoff, merged.Backoff))
	return merged
}

// operationSettings are the keys that an operation of any kind of service takes.
type operationSettings struct {
	Repeatable bool
	Transient  []string
	Retry      retry
	Lookup     *lookupSettings
}

type lookupSettings struct {
	Pos                  finding.Pos
	Call                 string
	Input, Found, Result *model.Source
	Settle               *time.Duration
	Resend               bool
}

// OperationNames returns what the service offers, in the order it is declared.
func (s *Service) OperationNames() []string { return s.offer.names() }

// Contract returns what the service's adapter asks its adapters.Resolver for.
func (s *Service) Contract() any { return s.offer.contract() }

// Operation returns the types and the policy of an operation.
func (s *Service) Operation(name string) (*model.Operation, error) {
	operation, err := s.describe(name)
	if err != nil {
		return nil, err
	}
	if lookup := s.settingsOf(name).Lookup; lookup != nil {
		asked, err := s.describe(lookup.Call)
		operation.Lookup = &model.LookupSource{
			Operation: asked, Input: lookup.Input, Found: lookup.Found, Result: lookup.Result,
			Settle: *cmp.Or(lookup.Settle, new(defaultSettle)), Resend: lookup.Resend,
		}
		return operation, err
	}
	return operation, nil
}

func (s *Service) settingsOf(name string) *operationSettings {
	return cmp.Or(s.policies[name], &operationSettings{})
}

// describe is Operation without the look-up.
func (s *Service) describe(name string) (*model.Operation, error) {
	operation, err := s.offer.describe(name)
	if err != nil {
		return nil, fmt.Errorf("service %s: %w", s.Name, err)
	}
	settings := s.settingsOf(name)
	retry := settings.Retry.over(s.retry.over(defaultRetry))
	operation.Service, operation.Name = s.Name, name
	operation.Policy = model.Policy{
		Repeatable: settings.Repeatable, Transient: settings.Transient,
		Attempts: retry.Attempts, Backoff: retry.Backoff, MaxBackoff: retry.MaxBackoff,
	}
	return operation, nil
}

// Service returns the service of that name, or nil.
func (p *Project) Service(name string) *Service {
	if i := slices.IndexFunc(p.Services, func(s *Service) bool { return s.Name == name }); i >= 0 {
		return p.Services[i]
	}
	return nil
}

// serviceSettings are the versioned keys of a service.
type serviceSettings struct {
	Kind       Kind
	WSDL       string
	Port       string
	Publish    bool
	Retry      retry
	Operations *tree.Node
	// These are read with the rest of the Placement.
	Domain, Domains *tree.Node
}

// keys returns the keys that a kind of service takes.
func (k Kind) keys() []string {
	soapOnly := []string{"wsdl", "port", "ws_security", "ws_addressing", "mtom", "login", "replace_control_characters"}
	common := []string{"kind", "publish", "retry", "operations", "domain", "domains", "timeout", "concurrency", "rate_limit", "breaker", "maintenance", "max_reply_size"}
	return slices.DeleteFunc(append(tree.Keys(serviceSettings{}), connectionKeys...), func(key string) bool {
		switch {
		case key == "database":
			return k != SQL
		case key == "commands":
			return k != Command
		case key == "publish":
			return k == SOAP
		case slices.Contains(soapOnly, key):
			return k != SOAP
		}
		return k != SOAP && k != HTTP && !slices.Contains(common, key)
	})
}

// readServices reads the section, and moves the connection keys out of it.
func (l *loader) readServices(placement Placement) *catalog {
	c := newCatalog(l)
	for _, entry := range l.section("services") {
		service := c.readService(entry)
		if service == nil {
			c.broken[entry.Key] = true
		} else {
			c.configured, l.Services = append(c.configured, service), append(l.Services, service)
		}
		connection := Connection{File: ConfigFile, Keys: takeConnectionKeys(entry)}
		keys, domains := connection.Keys.Children, placement.Services[entry.Key]
		if len(keys) > 0 {
			l.Connections[entry.Key] = Connection{File: l.configFile, Keys: connection.Keys}
		}
		// A Bundle has no connection keys, so it is not missing any. Nor is a service that only task servers call.
		if len(keys) > 0 || l.Dir != "" && (domains == nil || domains.Include(Centre)) {
			l.add(connection.check(entry.Key, service))
		}
	}
	return c
}

// readService returns nil if it cannot tell what the service offers.
func (c *catalog) readService(entry *tree.Node) *Service {
	path, settings := servicePath(entry.Key), serviceSettings{}
	c.Fill(entry, path, &settings)
	s := &Service{
		Name: entry.Key, Kind: cmp.Or(Kind(strings.ToLower(string(settings.Kind))), SOAP), Pos: c.Pos(entry, path),
		Publish: settings.Publish, retry: settings.Retry, policies: map[string]*operationSettings{},
	}
	if !slices.Contains([]Kind{SOAP, HTTP, SQL, Command}, s.Kind) {
		c.Invalid(entry.Get("kind"), tree.Join(path, "kind"), "must be soap, http, sql or command")
		return nil
	}
	if settings.Kind == "" && entry.Get("wsdl") == nil {
		c.Known(entry, path, append(tree.Keys(settings), connectionKeys...))
		c.fail("missing-key", s.Pos, `%s needs "wsdl", or else "kind": http, sql or command; add one`, path)
		return nil
	}
	if notInName.MatchString(s.Name) {
		c.Invalid(entry, path, "is not a service's name; use letters, digits, _ and -")
	}
	c.Known(entry, path, s.Kind.keys())
	c.checkRetry(entry.Get("retry"), tree.Join(path, "retry"), s.retry)
	operations, operationsPath := settings.Operations, tree.Join(path, "operations")
	if s.Kind == SOAP {
		if offer := c.readWSDL(entry, path, settings.WSDL, settings.Port); offer != nil {
			s.offer = offer
		}
	} else if c.require(entry, path, "operations") {
		s.offer = c.readDeclared(s.Kind, operations, operationsPath)
	}
	if s.offer == nil {
		return nil
	}
	c.readPolicies(s, operations, operationsPath)
	return s
}

func (c *config) checkRetry(n *tree.Node, path string, r retry) {
	for _, entry := range n.All() {
		if text := entry.Text; text != "" && strings.Trim(text, "0.hmsunµ ") == "" {
			c.Invalid(entry, tree.Join(path, entry.Key), "must be more than zero; for no retry, write attempts: 1")
		}
	}
	if r.MaxBackoff > 0 && r.MaxBackoff < r.Backoff {
		c.Invalid(n.Get("max_backoff"), tree.Join(path, "max_backoff"), "is less than backoff; raise it")
	}
}

func (c *config) readPolicies(s *Service, operations *tree.Node, path string) {
	for _, entry := range c.Entries(operations, path) {
		at, settings := tree.Join(path, entry.Key), &operationSettings{}
		if _, err := s.offer.describe(entry.Key); err != nil {
			c.Findings.Add(finding.Error, "unknown-operation", c.Pos(entry, at), "service %s: %v", s.Name, err)
		}
		if s.Kind == SOAP {
			c.Known(entry, at, tree.Keys(settings))
		}
		c.Fill(entry, at, settings)
		c.checkRetry(entry.Get("retry"), tree.Join(at, "retry"), settings.Retry)
		if settings.Lookup != nil && !c.require(entry.Get("lookup"), tree.Join(at, "lookup"), "call", "input", "found") {
			settings.Lookup = nil
		}
		s.policies[entry.Key] = settings
	}
	for name, settings := range s.policies {
		if settings.Lookup != nil && !c.checkLookup(s, name, settings.Lookup) {
			settings.Lookup = nil
		}
	}
}

func (c *config) checkLookup(s *Service, name string, lookup *lookupSettings) bool {
	lookup.Call = strings.TrimPrefix(lookup.Call, s.Name+".")
	asked, err := s.describe(lookup.Call)
	switch {
	case err != nil:
		c.Findings.Add(finding.Error, "unknown-operation", lookup.Pos, "%v", err)
	case !asked.Policy.Repeatable:
		c.Findings.Add(finding.Error, "bad-lookup", lookup.Pos,
			"the look-up may call %s many times; if that is harmless, declare it `repeatable: true`", lookup.Call)
	case asked.Reply == nil:
		c.Findings.Add(finding.Error, "bad-lookup", lookup.Pos, "%s has no reply, so it cannot find anything; name an operation that reads", lookup.Call)
	case s.settingsOf(name).Repeatable:
		c.Findings.Add(finding.Warning, "unused-lookup", lookup.Pos, "%s is repeatable, so it is never in doubt; remove the look-up, or `repeatable`", name)
	default:
		return true
	}
	return false
}
