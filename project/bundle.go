package project

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"castile/project/internal/tree"
)

// ConfigFile is the name of a project's settings, in its folder and in its Bundle.
const ConfigFile = "castile.yaml"

// A Bundle is exactly the files that a definition needs, by slash path from the project's folder.
// A schema kept outside the folder has a path that starts with "../".
// The castile.yaml of a Project's Bundle has no connection keys and no comments.
type Bundle map[string][]byte

// Hash identifies the definition. It does not change when a setting only moves to another line.
func (b Bundle) Hash() string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(b)) {
		data := b[name]
		if name == ConfigFile {
			if root, _ := tree.Parse(name, data); root != nil {
				data = tree.Format(root, false)
			}
		}
		fmt.Fprintf(hash, "%q %d\n", name, len(data))
		hash.Write(data)
	}
	return hex.EncodeToString(hash.Sum(nil))
}
