package project

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"castile/adapters"
	"castile/adapters/httpjson"
	"castile/adapters/sqlcall"
	"castile/project/internal/tree"
)

// A Department is a task server's own file: the services that it offers, and what the centre may ask of them.
// The zero Department offers nothing.
type Department struct {
	Services map[string]adapters.Service
	grants   map[string]grant
}

// A grant is what a department allows of one service.
type grant struct {
	kind    Kind
	all     bool
	allowed []string // as Service.request puts them
}

// LoadDepartment reads a task server's file. env looks up its variables. Nothing is contacted.
// The error lists every problem, each with its file and line.
func LoadDepartment(file string, env func(string) (string, bool)) (*Department, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	root, findings := tree.Parse(file, data)
	c := &config{Decoder: tree.Decoder{File: file, Findings: &findings}, root: root}
	c.Known(root, "", []string{"services"})
	d := &Department{Services: map[string]adapters.Service{}, grants: map[string]grant{}}
	for _, entry := range c.section("services") {
		before := len(findings)
		if d.grants[entry.Key] = c.grant(entry); len(findings) == before {
			d.Services[entry.Key] = c.offered(entry, d.grants[entry.Key].kind, env, dir)
		}
	}
	var errs []error
	for _, f := range findings.Sorted() {
		errs = append(errs, fmt.Errorf("%s: %s", f.Pos, f.Message))
	}
	return d, errors.Join(errs...)
}

func (c *config) grant(entry *tree.Node) grant {
	path, allow := servicePath(entry.Key), entry.Get("allow")
	g := grant{kind: cmp.Or(Kind(strings.ToLower(entry.Value("kind"))), SOAP), all: allow == nil || allow.Text == "any"}
	// Left to the contract, the address would be the centre's choice, and so would a statement.
	required, known := map[Kind][]string{SOAP: {"endpoint"}, HTTP: {"endpoint"}, SQL: {"database", "allow"}, Command: {"commands"}}[g.kind]
	if !known {
		c.Invalid(entry.Get("kind"), tree.Join(path, "kind"), "must be soap, http, sql or command")
		return g
	}
	c.Known(entry, path, append(slices.DeleteFunc(g.kind.keys(), func(key string) bool { return !slices.Contains(connectionKeys, key) }), "kind", "allow"))
	c.require(entry, path, required...)
	if !g.all {
		for _, item := range oneOrMore(allow) {
			if item.Kind != tree.Scalar {
				c.Invalid(item, tree.Join(path, "allow"), "must be any, or a list of texts; put a text that holds a colon in quotes")
			}
			g.allowed = append(g.allowed, strings.TrimSpace(item.Text))
		}
	}
	return g
}

func (c *config) offered(entry *tree.Node, kind Kind, env func(string) (string, bool), dir string) adapters.Service {
	connection := Connection{File: c.File, Keys: takeConnectionKeys(entry)}
	with, problems := connection.resolve(entry.Key, env)
	if len(problems) == 0 && kind == Command {
		problems = mistakes(with.Programs.Validate(nil), connection.Keys, connection.pos(entry.Key, nil, connection.Keys))
	}
	if *c.Findings = append(*c.Findings, problems...); len(problems) > 0 {
		return adapters.Service{}
	}
	with.Dir = dir
	return (&Service{Kind: kind}).reachedBy(with)
}

func takeConnectionKeys(entry *tree.Node) *tree.Node {
	return &tree.Node{Line: entry.Line, Kind: tree.Mapping, Children: entry.Take(func(n *tree.Node) bool { return slices.Contains(connectionKeys, n.Key) })}
}

// Permit returns why the department refuses an operation as the centre has defined it, or nil.
func (d *Department) Permit(s *Service, operation string) error {
	switch g := d.grants[s.Name]; {
	case g.kind != s.Kind:
		return fmt.Errorf("the service %s is of the kind %s here and %s at the centre; correct one", s.Name, g.kind, s.Kind)
	case !g.all && !slices.Contains(g.allowed, s.request(operation)):
		return fmt.Errorf("%q is not allowed here; its department can add it to %s.allow", s.request(operation), servicePath(s.Name))
	}
	return nil
}

// request says what an operation asks of its service.
func (s *Service) request(operation string) string {
	switch contract := s.Contract().(type) {
	case sqlcall.Contract:
		return strings.TrimSpace(contract[operation].Statement)
	case httpjson.Contract:
		return cmp.Or(strings.ToUpper(contract[operation].Method), "POST") + " " + cmp.Or(contract[operation].Path, "/")
	}
	return operation
}
