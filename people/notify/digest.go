package notify

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"time"

	"castile/internal/store"
)

// A Digest is one message: incidents grouped by step and kind. It is the body of a webhook.
type Digest struct {
	Type   string   `json:"type"`
	Count  int      `json:"count"`
	Groups []*Group `json:"groups"`
}

// A Group is the incidents of one kind at one step.
type Group struct {
	Process   string    `json:"process"`
	Activity  string    `json:"activity"`
	Kind      string    `json:"kind"`
	Since     time.Time `json:"since"`
	Incidents []string  `json:"incidents"`
}

func digestOf(notices []store.Notice) *Digest {
	digest := &Digest{Type: "incidents.opened", Count: len(notices)}
	groups := map[[3]string]*Group{}
	for _, n := range notices {
		key := [3]string{n.Process, n.Activity, n.Kind}
		if groups[key] == nil {
			groups[key] = &Group{Process: n.Process, Activity: n.Activity, Kind: n.Kind, Since: n.OpenedAt}
			digest.Groups = append(digest.Groups, groups[key])
		}
		group := groups[key]
		group.Incidents = append(group.Incidents, n.Instance+"."+strconv.Itoa(n.Number))
		if n.OpenedAt.Before(group.Since) {
			group.Since = n.OpenedAt
		}
	}
	return digest
}

// id is the same whenever the same incidents are sent again.
func (d *Digest) id() string {
	hash := sha256.New()
	for _, group := range d.Groups {
		fmt.Fprintln(hash, group.Incidents)
	}
	return fmt.Sprintf("msg_%x", hash.Sum(nil)[:16])
}

func (d *Digest) subject() string {
	subject := "Castile: " + incidents(d.Count)
	for _, group := range d.Groups {
		if group.Process != d.Groups[0].Process {
			return subject
		}
	}
	return subject + " in " + plain(d.Groups[0].Process)
}

const idsInMail = 5

func (d *Digest) text() string {
	var text strings.Builder
	for _, group := range d.Groups {
		fmt.Fprintf(&text, "%s/%s: %s of the kind %s, since %s\n", plain(group.Process), plain(group.Activity),
			incidents(len(group.Incidents)), group.Kind, group.Since.Format(time.RFC3339))
		for _, id := range group.Incidents[:min(idsInMail, len(group.Incidents))] {
			fmt.Fprintf(&text, "  %s\n", id)
		}
		if more := len(group.Incidents) - idsInMail; more > 0 {
			fmt.Fprintf(&text, "  and %d more\n", more)
		}
	}
	return text.String() + "\n`castile incidents` lists those that are still open, with their causes.\n"
}

func incidents(n int) string {
	if n == 1 {
		return "1 incident"
	}
	return strconv.Itoa(n) + " incidents"
}

// plain keeps an id from a modeller's file short, and on its line.
func plain(id string) string { return fmt.Sprintf("%.100s", strings.Join(strings.Fields(id), " ")) }
