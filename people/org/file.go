package org

import (
	"strings"

	"castile/finding"
	"castile/project"
)

// Parse reads and checks an organisation's YAML file.
func Parse(file string, data []byte) (Organisation, finding.List) {
	var o Organisation
	if findings := project.DecodeYAML(file, data, &o); len(findings) > 0 {
		return Organisation{}, findings
	}
	for _, role := range o.Roles {
		lower(role.Rights)
	}
	for _, user := range o.Users {
		lower(user.Rights)
	}
	return o, o.Check()
}

func lower(rights []Right) {
	for i, right := range rights {
		rights[i] = Right(strings.ToLower(string(right)))
	}
}
