package project

import (
	"regexp"
	"slices"

	"castile/finding"
	"castile/project/internal/tree"
)

// Two names in a list of domains stand for no one task server.
const (
	Centre    = "centre" // the process server's own
	AnyDomain = "any"    // every one that offers the service, or for a process every one
)

var domainID = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,47}$`)

// IsDomainID reports whether a task server may have the id.
func IsDomainID(id string) bool { return domainID.MatchString(id) && id != Centre && id != AnyDomain }

// DomainIDRule says what IsDomainID requires.
const DomainIDRule = "use up to 48 lower-case letters, digits, _ and -"

// Domains names the task servers that something is given to.
type Domains []string

// Include reports whether the task server is among them.
func (d Domains) Include(id string) bool {
	return slices.Contains(d, id) || id != Centre && slices.Contains(d, AnyDomain)
}

// A Placement says where a project's services are called and its processes started.
// What it does not list belongs to the centre alone.
type Placement struct {
	Services, Processes map[string]Domains
}

// Placement returns what castile.yaml says of domains.
func (p *Project) Placement() Placement {
	root, _ := tree.Parse(ConfigFile, p.Bundle[ConfigFile])
	return newConfig(ConfigFile, root, new(finding.List)).placement()
}

func (c *config) placement() Placement {
	placement := Placement{Services: map[string]Domains{}, Processes: map[string]Domains{}}
	for _, service := range c.root.Get("services").All() {
		for _, key := range []string{"domain", "domains"} {
			n, path := service.Get(key), tree.Join(servicePath(service.Key), key)
			if _, twice := placement.Services[service.Key]; n != nil && twice {
				c.Invalid(n, path, "cannot stand beside domain; keep one")
			} else if n != nil {
				placement.Services[service.Key] = c.domains(n, path)
			}
		}
	}
	for _, entry := range c.section("domains") {
		placement.Processes[entry.Key] = c.domains(entry, tree.Join("domains", entry.Key))
	}
	return placement
}

func (c *config) domains(n *tree.Node, path string) (domains Domains) {
	if n.Empty() || n.Kind == tree.Mapping || n.Kind == tree.List && len(n.Children) == 0 {
		c.Invalid(n, path, "must be a task server's id, a list of them, or any")
		return nil
	}
	for _, item := range oneOrMore(n) {
		if !domainID.MatchString(item.Text) {
			c.Invalid(item, path, "holds %q, which is not a task server's id; %s", item.Text, DomainIDRule)
		}
		domains = append(domains, item.Text)
	}
	return domains
}

func oneOrMore(n *tree.Node) []*tree.Node {
	if n.Kind == tree.List {
		return n.Children
	}
	return []*tree.Node{n}
}

// checkPlacement returns what castile.yaml says of domains, and reports its mistakes.
func (l *loader) checkPlacement() Placement {
	placement := l.placement()
	var known []string
	for _, pkg := range l.Packages {
		for _, process := range pkg.Processes {
			known = append(known, process.ID)
		}
	}
	for id := range placement.Processes {
		if !slices.Contains(known, id) {
			l.fail("unknown-process", l.Pos(l.root.Get("domains", id), tree.Join("domains", id)),
				"there is no process %q%s; name one by its id", id, finding.Suggest(id, known))
		}
	}
	return placement
}
