package finding

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest returns ` (did you mean "x"?)` for the known name nearest to a misspelt one, or "" if none is near.
func Suggest(misspelt string, known []string) string {
	best, bestDistance := "", len(misspelt)/3+2
	for _, name := range known {
		if abs(len(name)-len(misspelt)) >= bestDistance {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(misspelt), strings.ToLower(name)); d < bestDistance && d < len(name) {
			best, bestDistance = name, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", best)
}

func abs(n int) int { return max(n, -n) }
