package access

import (
	"crypto/sha256"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// MaxGuesses is how many different wrong passwords one address may try on one name in a ThrottleWindow.
	MaxGuesses = 10
	// ThrottleWindow runs from the first of them.
	ThrottleWindow = time.Minute

	rememberedSources = 10_000
)

type source struct{ host, name string }

// failures counts guesses. One wrong password, however often it comes, counts once,
// so a client with a stale password does not lock out its neighbours behind the same proxy.
type failures struct {
	mu     sync.Mutex
	recent *simplelru.LRU[source, *guesses]
}

type guesses struct {
	since  time.Time
	proofs map[[sha256.Size]byte]bool
}

func newFailures() *failures {
	recent, _ := simplelru.NewLRU[source, *guesses](rememberedSources, nil) // fails only on a size below 1
	return &failures{recent: recent}
}

func (f *failures) current(from source) *guesses {
	if g, ok := f.recent.Get(from); ok && time.Since(g.since) < ThrottleWindow {
		return g
	}
	return nil
}

func (f *failures) exhausted(from source) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	g := f.current(from)
	return g != nil && len(g.proofs) >= MaxGuesses
}

func (f *failures) add(from source, proof [sha256.Size]byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	g := f.current(from)
	if g == nil {
		g = &guesses{since: time.Now(), proofs: map[[sha256.Size]byte]bool{}}
		f.recent.Add(from, g)
	}
	g.proofs[proof] = true
}
