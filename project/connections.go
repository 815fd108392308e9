package project

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"castile/adapters"
	"castile/adapters/command"
	"castile/adapters/sqlcall"
	"castile/finding"
	"castile/project/internal/tree"
)

// Connections holds the connection keys of each service that has any. It survives a round trip through JSON.
type Connections map[string]Connection

// A Connection is one service's connection keys as they were written, with ${NAME} unexpanded.
type Connection struct {
	File string     `json:"file"`
	Keys *tree.Node `json:"keys"`
	// Withheld lists the keys whose secrets WithoutSecrets removed. Such a connection cannot be made.
	Withheld []string `json:"withheld,omitempty"`
}

// Equal reports whether two connections say the same, wherever they were written.
func (c Connection) Equal(other Connection) bool {
	return c.Keys.Equal(other.Keys) && slices.Equal(c.Withheld, other.Withheld)
}

// settings is what a Connection says, whatever the kind of its service.
type settings struct {
	adapters.Settings
	SQL      sqlcall.Connection `yaml:",inline"`
	Programs command.Connection `yaml:",inline"`
}

var connectionKeys = tree.Keys(settings{})

func (c Connection) decoder(findings *finding.List) *tree.Decoder {
	return &tree.Decoder{File: c.File, Findings: findings}
}

func (c Connection) pos(service string, path []string, n *tree.Node) finding.Pos {
	return finding.Pos{File: c.File, Line: n.Line, Element: strings.Join(append([]string{servicePath(service)}, path...), ".")}
}

func servicePath(service string) string { return tree.Join("services", service) }

// check reports the mistakes that show without the environment. The service is nil if it could not be read.
func (c Connection) check(name string, service *Service) finding.List {
	var findings finding.List
	varying := map[string]bool{}
	c.Keys = c.Keys.Clone()
	for path, leaf := range c.Keys.Leaves() {
		at := c.pos(name, path, leaf)
		for _, v := range variablesIn(leaf.Text) {
			varying[at.Element] = !isArgument(path)
			if v.name == "" {
				findings.Add(finding.Error, "bad-variable", at, "%s has a ${ that starts no variable; write ${NAME}, ${NAME:-default}, or $${ for the text", at.Element)
			}
		}
		leaf.Text = expand(leaf.Text, func(v variable) string { return "$" + v.name })
	}
	s, problems := c.read(name)
	if service != nil {
		problems = append(problems, mistakes(service.suit(s), c.Keys, c.pos(name, nil, c.Keys))...)
	}
	return append(findings, slices.DeleteFunc(problems, func(f finding.Finding) bool { return varying[f.Element] && f.Code != "unknown-key" })...)
}

// read returns the settings as they stand, and what is wrong with them.
func (c Connection) read(service string) (*settings, finding.List) {
	var findings finding.List
	s := new(settings)
	c.decoder(&findings).Decode(c.Keys, servicePath(service), s)
	for _, mistake := range mistakes(s.Validate(), c.Keys, c.pos(service, nil, c.Keys)) {
		if !slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Element == mistake.Element }) {
			findings = append(findings, mistake)
		}
	}
	return s, findings
}

// mistakes puts each error that an adapter finds in the settings n, which are at that place, on its own line.
func mistakes(err error, n *tree.Node, at finding.Pos) finding.List {
	var findings finding.List
	joined, several := err.(interface{ Unwrap() []error })
	switch mistake, placed := errors.AsType[*adapters.SettingError](err); {
	case several:
		for _, err := range joined.Unwrap() {
			findings = append(findings, mistakes(err, n, at)...)
		}
	case placed:
		written, path := locate(n, mistake.Key)
		place := finding.Pos{File: at.File, Line: written.Line, Element: strings.Join(append([]string{at.Element}, path...), ".")}
		findings.Add(finding.Error, "config-value", place, "%s.%v", at.Element, mistake)
	case err != nil:
		findings.Add(finding.Error, "config-value", at, "%s: %v", at.Element, err)
	}
	return findings
}

// locate follows a dotted path of keys and list indexes as far as it is written, and returns the keys it passed.
func locate(n *tree.Node, dotted string) (*tree.Node, []string) {
	var path []string
	for key := range strings.SplitSeq(dotted, ".") {
		index, err := strconv.Atoi(key)
		switch next := n.Get(key); {
		case next != nil:
			n, path = next, append(path, key)
		case err != nil:
			return n, path
		case n.Kind == tree.List && index < len(n.Children):
			n = n.Children[index]
		}
	}
	return n, path
}

func isArgument(path []string) bool {
	return len(path) == 3 && path[0] == "commands" && path[2] == "argv"
}

// argvBraces keeps a variable's value from naming an input field.
var argvBraces = strings.NewReplacer("{", "{{", "}", "}}")

// resolve returns the settings with every variable replaced by its value.
func (c Connection) resolve(service string, env func(string) (string, bool)) (*settings, finding.List) {
	var findings finding.List
	for _, key := range c.Withheld {
		at := c.pos(service, []string{key}, c.Keys)
		findings.Add(finding.Error, "secret-withheld", at, "%s was written out, so it was not stored; write ${NAME} in its place and deploy again", at.Element)
	}
	c.Keys = c.Keys.Clone()
	for path, leaf := range c.Keys.Leaves() {
		leaf.Text = expand(leaf.Text, func(v variable) string {
			text, set := env(v.name)
			switch at := c.pos(service, path, leaf); {
			case text != "" && isArgument(path):
				return argvBraces.Replace(text)
			case text != "":
				return text
			case !v.optional && set:
				findings.Add(finding.Error, "unset-variable", at, "%s needs the variable %s, which is empty; set it, or write ${%[2]s:-} to allow that", at.Element, v.name)
			case !v.optional:
				findings.Add(finding.Error, "unset-variable", at, "%s needs the variable %s, which is not set; set it, or write ${%[2]s:-default}", at.Element, v.name)
			}
			return v.fallback
		})
	}
	if len(findings) > 0 {
		return nil, findings
	}
	return c.read(service)
}
