package project

import (
	"cmp"

	"castile/project/internal/tree"
)

// DefinedAt returns the definition node that a bundle names.
func (b Bundle) DefinedAt() string {
	root, _ := tree.Parse(ConfigFile, b[ConfigFile])
	return cmp.Or(root.Value("defined_at"), Centre)
}
