// Package chore has what background loops wait and are woken with.
package chore

import (
	"context"
	"time"
)

// Sleep reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Nudge makes a channel with room for one ready, without blocking. Nudges that come together count as one.
func Nudge(ready chan<- struct{}) {
	select {
	case ready <- struct{}{}:
	default:
	}
}
