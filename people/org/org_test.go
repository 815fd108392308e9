package org

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
)

const company = `departments:
  acme: {name: Acme}
  claims: {parent: acme, server: b}
  motor: {parent: claims}
  fraud: {parent: claims, domain: yes}
roles:
  assessor: {name: Claims Assessor, department: motor}
  sleuth: {department: fraud, rights: [Work, OPERATE]}
  observer: {department: acme, rights: []}
users:
  0042: {roles: observer}
  zoë: {roles: [assessor, sleuth], rights: start}
  no:
    department: fraud
    absences:
      - {substitute: zoë, from: 2027-3-1, until: 12 March 2027}
`

func parse(t *testing.T, text string) Organisation {
	t.Helper()
	o, findings := Parse("org.yaml", []byte(text))
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	return o
}

func TestAFileGivesTheSamePeopleHoweverItIsSaved(t *testing.T) {
	windows := strings.ReplaceAll(company, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	var served Organisation
	stored, _ := json.Marshal(parse(t, company).Pruned())
	_ = json.Unmarshal(stored, &served)
	shown, _ := yaml.Marshal(served)
	want := map[string]Person{
		"0042": {Name: "0042", Rights: []Right{}, Roles: []string{"observer"}, Domains: []string{""}},
		"no":   {Name: "no", Rights: []Right{}, Domains: []string{"fraud"}},
		"zoë":  {Name: "zoë", Rights: []Right{Start, Work, Operate}, Roles: []string{"assessor", "sleuth"}, Domains: []string{"claims", "fraud"}},
	}
	for _, text := range []string{company, "\uFEFF" + windows, wide, string(shown)} {
		chart := NewChart(parse(t, text), nil)
		if diff := cmp.Diff(want, chart.people); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
		if role, _ := chart.Role("claims\n assessor"); role != "assessor" || chart.Server("claims") != "b" || chart.Server("fraud") != "" {
			t.Errorf("found the role %q and the servers %q and %q", role, chart.Server("claims"), chart.Server("fraud"))
		}
	}
}

func TestAnAbsenceIncludesItsFirstAndLastDay(t *testing.T) {
	chart := NewChart(parse(t, company), nil)
	for moment, want := range map[string]int{"2027-02-28 23:59:59": 0, "2027-03-01 00:00:00": 1, "2027-03-12 23:59:59": 1, "2027-03-13 00:00:00": 0} {
		at, _ := time.ParseInLocation(time.DateTime, moment, time.Local)
		if got := len(chart.StandsInFor("zoë", at)); got != want {
			t.Errorf("at %s she stands in for %d, want %d", moment, got, want)
		}
	}
}

func TestAMistakeIsNamedWithItsLineAndRemedy(t *testing.T) {
	for _, c := range []struct {
		from, to string
		line     int
		want     string
	}{
		{"{name: Acme}", "{parent: acme}", 2, "lies within itself"},
		{"{name: Acme}", "{parent: motor}", 2, "acme in motor in claims in acme"},
		{"department: motor", "department: moter", 7, `did you mean "motor"`},
		{"OPERATE", "root", 8, `"root" is no right`},
		{"observer: {", "observer: {name: Sleuth, ", 9, "also answers to"},
		{"{roles: observer}", "{role: observer}", 11, `did you mean "roles"`},
		{"{roles: observer}", `{email: "a@b.c\nBcc: d@e.f"}`, 11, "not an e-mail address"},
		{"0042:", "sso:ann:", 11, "a name has"},
		{"  no:", "  zoë:", 13, "already set on line 12"},
		{"substitute: zoë", "substitute: zoe", 16, `no user "zoe"`},
		{"2027-3-1", "01/03/2027", 16, "write the year first"},
		{"2027-3-1", "2027-4-1", 16, "before it starts"},
	} {
		_, findings := Parse("org.yaml", []byte(strings.Replace(company, c.from, c.to, 1)))
		if len(findings) == 0 || findings[0].Line != c.line || !strings.Contains(findings[0].Message, c.want) {
			t.Errorf("%s gave %v, want %q on line %d", c.to, findings, c.want, c.line)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(company))
	f.Fuzz(func(t *testing.T, data []byte) {
		if o, findings := Parse("org.yaml", data); len(findings) == 0 {
			if findings := NewChart(o, nil).Part("", "claims").Check(); len(findings) > 0 {
				t.Errorf("a part of a sound organisation has %v", findings)
			}
		}
	})
}
