package org

import (
	"fmt"
	"net/mail"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"castile/finding"
)

const (
	maxDepth = 32
	// maxFindings keeps a file that is wrong throughout quick to refuse.
	maxFindings = 100
)

// Lengths are checked apart: a counted repeat of a Unicode class takes megabytes to compile.
var (
	idPattern       = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._@ -]*$`)
	externalPattern = regexp.MustCompile(`^(` + LDAP + `|` + OIDC + `)[^\pC]+$`)
)

func validID(id string) bool { return utf8.RuneCountInString(id) <= 128 && idPattern.MatchString(id) }

// ValidName reports whether a user, local or of a directory, can have that name.
func ValidName(user string) bool {
	_, inDirectory, _ := strings.Cut(user, ":")
	return validID(user) || utf8.RuneCountInString(inDirectory) <= 255 && externalPattern.MatchString(user)
}

// Check returns what is wrong with the organisation.
func (o Organisation) Check() finding.List {
	c := &checker{Organisation: o, chart: NewChart(o, nil)}
	for _, id := range ids(o.Departments) {
		c.at(o.Departments[id].Pos, "department", id)
		c.department(id)
	}
	for _, id := range ids(o.Roles) {
		c.at(o.Roles[id].Pos, "role", id)
		c.role(id)
	}
	for _, name := range ids(o.Users) {
		c.at(o.Users[name].Pos, "user", name)
		c.user(name)
	}
	return c.findings.Sorted()
}

type checker struct {
	Organisation
	chart    *Chart
	findings finding.List
	pos      finding.Pos
	subject  string
}

func (c *checker) at(pos finding.Pos, kind, id string) {
	c.pos, c.subject = pos, fmt.Sprintf("%s %q", kind, id)
	if !validID(id) && (kind != "user" || !ValidName(id)) {
		c.fail("a name has up to 128 letters, digits, spaces and . _ @ -; choose another")
	}
}

func (c *checker) fail(format string, args ...any) {
	if len(c.findings) < maxFindings {
		c.findings.Add(finding.Error, "organisation", c.pos, "%s: %s", c.subject, fmt.Sprintf(format, args...))
	}
}

// refer reports an id that is not among the entries.
func refer[T any](c *checker, kind, id string, entries map[string]T) bool {
	if !has(entries, id) && len(c.findings) < maxFindings {
		c.fail("there is no %s %q%s; add it under %[1]ss", kind, id, finding.Suggest(id, ids(entries)))
	}
	return has(entries, id)
}

func (c *checker) within(department string) {
	if department != "" {
		refer(c, "department", department, c.Departments)
	}
}

func (c *checker) department(id string) {
	c.within(c.Departments[id].Parent)
	if line := c.lineage(id); len(line) > maxDepth {
		c.fail("it is more than %d levels deep; flatten the tree", maxDepth)
	} else if len(line) > 0 && c.Departments[line[len(line)-1]].Parent == id {
		c.fail("it lies within itself (%s); remove one parent", strings.Join(append(line, id), " in "))
	}
}

func (c *checker) role(id string) {
	role := c.Roles[id]
	c.within(role.Department)
	c.rights(role.Rights)
	for _, name := range []string{id, role.Name} {
		if other, ok := c.chart.Role(name); ok && other != id {
			c.fail("role %q also answers to %q; rename one", other, name)
		}
	}
	if role.Webhook != "" && !IsWebURL(role.Webhook) {
		c.fail("its webhook is not an http:// or https:// URL; correct it")
	}
}

// IsWebURL reports whether text is an absolute HTTP or HTTPS URL.
func IsWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// IsAddress reports whether text is a bare e-mail address.
func IsAddress(text string) bool {
	address, err := mail.ParseAddress(text)
	return err == nil && address.Address == text && len(text) <= 254
}

func (c *checker) rights(rights []Right) {
	for _, right := range rights {
		if !slices.Contains(Rights, right) {
			c.fail("%q is no right; choose from %v", right, Rights)
		}
	}
}

func (c *checker) user(name string) {
	user := c.Users[name]
	c.within(user.Department)
	c.rights(user.Rights)
	for _, role := range user.Roles {
		refer(c, "role", role, c.Roles)
	}
	if strings.HasPrefix(name, LDAP) && name != strings.ToLower(name) {
		c.fail("LDAP users are known in lower case; write %q", strings.ToLower(name))
	}
	if user.Email != "" && !IsAddress(user.Email) {
		c.fail("%q is not an e-mail address; write one such as ann@example.com", user.Email)
	}
	for _, absence := range user.Absences {
		c.pos = absence.Pos
		c.absence(name, absence)
	}
}

func (c *checker) absence(name string, absence Absence) {
	if _, err := absence.period(); err != nil {
		c.fail("an absence: %v", err)
	}
	if absence.Substitute == "" || absence.Substitute == name {
		c.fail("an absence needs a substitute; name another user")
	} else if !IsExternal(absence.Substitute) || !ValidName(absence.Substitute) {
		refer(c, "user", absence.Substitute, c.Users)
	}
}
