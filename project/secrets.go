package project

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"castile/adapters"
	"castile/finding"
	"castile/project/internal/tree"
)

// CheckUploaded reports what connections that came from outside the server's own folder may not do: hold a secret,
// name a file, command or database, or read a variable that is not among those allowed.
func (cs Connections) CheckUploaded(allowed []string) finding.List {
	var findings finding.List
	for service, c := range cs {
		secrets := c.literalSecrets()
		for path, leaf := range c.Keys.Leaves() {
			at := c.pos(service, path, leaf)
			if resource := serverResource(path); resource != "" {
				findings.Add(finding.Error, "upload-refused", at,
					"%s names %s, which an upload may not; put this service in the folder that the server itself is started on", at.Element, resource)
				continue
			}
			if secrets[leaf] || slices.Contains(c.Withheld, strings.Join(path, ".")) {
				findings.Add(finding.Error, "upload-refused", at,
					"%s holds a secret, which an upload may not; write ${NAME} and start the server with `castile serve --allow-env NAME`", at.Element)
			}
			for _, v := range variablesIn(leaf.Text) {
				if !slices.Contains(allowed, v.name) {
					findings.Add(finding.Error, "upload-refused", at,
						"%s reads the variable %s, which uploads may not; start the server with `castile serve --allow-env %[2]s`", at.Element, v.name)
				}
			}
		}
	}
	return findings.Sorted()
}

// serverResource says what the key at path reaches on the server's own machine, or "".
func serverResource(path []string) string {
	if len(path) == 0 {
		return ""
	}
	switch first := path[0]; {
	case first == "commands":
		return "a command"
	case first == "database":
		return "a database"
	case (first == "tls" || first == "ws_security") && slices.Contains([]string{"certificate", "key", "ca"}, path[len(path)-1]):
		return "a file"
	}
	return ""
}

// WithoutSecrets returns a copy that is safe to store. Variables stay; secrets that were written out are Withheld.
func (cs Connections) WithoutSecrets() Connections {
	safe := make(Connections, len(cs))
	for service, c := range cs {
		c.Keys, c.Withheld = c.Keys.Clone(), slices.Clone(c.Withheld)
		secrets := c.literalSecrets()
		for path, leaf := range c.Keys.Leaves() {
			if secrets[leaf] {
				leaf.Text, c.Withheld = "", append(c.Withheld, strings.Join(path, "."))
			}
		}
		safe[service] = c
	}
	return safe
}

// embeddedSecret finds a password within a URL, a connection string or a command's argument.
var embeddedSecret = regexp.MustCompile(`(?i)://[^/@:]*:[^/]+@|(?:passw(?:or)?d|pwd|secret|token|api[-_]?key)=[^&;\s]`)

// literalSecrets returns the values in which a secret is written out, be it only as a variable's default.
func (c Connection) literalSecrets() map[*tree.Node]bool {
	declared := map[*tree.Node]bool{}
	decoder := c.decoder(new(finding.List))
	decoder.Custom = map[reflect.Type]func(*tree.Node, string) any{
		reflect.TypeFor[adapters.Secret](): func(n *tree.Node, _ string) any {
			declared[n] = true
			return adapters.Secret("")
		},
	}
	decoder.Decode(c.Keys, "", new(settings))

	literal := map[*tree.Node]bool{}
	for path, leaf := range c.Keys.Leaves() {
		if declared[leaf] && path[0] != "proxy" && path[0] != "database" { // those two are secret only if they hold a password
			variables := variablesIn(leaf.Text)
			literal[leaf] = leaf.Text != "" && len(variables) == 0 || slices.ContainsFunc(variables, func(v variable) bool { return v.fallback != "" })
		}
		written := expand(leaf.Text, func(v variable) string { return v.fallback })
		literal[leaf] = literal[leaf] || embeddedSecret.MatchString(written)
	}
	return literal
}
