package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"castile/engine/step"
	"castile/internal/errkind"
)

func notFound(format string, args ...any) error {
	return errkind.Errorf(ErrNotFound, format, args...)
}

// NoInstance is the error for an instance that does not exist, or that the caller may not know of.
func NoInstance(id string) error { return notFound("there is no instance %q", id) }

func unavailable(why string) error {
	return fmt.Errorf("%w: %s; try again shortly", ErrUnavailable, why)
}

// confirmWithin bounds how long a caller waits for the database, or for another engine.
const confirmWithin = 20 * time.Second

var errSlow = fmt.Errorf("%w: it was not confirmed within %s", ErrUnconfirmed, confirmWithin)

func bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, confirmWithin, errSlow)
}

// afterCommit keeps a failure to read what was done from passing for "nothing was done".
func afterCommit(instance *Instance, err error) (*Instance, error) {
	if err != nil {
		return nil, errkind.Errorf(ErrUnconfirmed, "the request was carried out, but the instance cannot be read now")
	}
	return instance, nil
}

func rejectedAs(err error, cause step.Cause) bool {
	rejection, ok := errors.AsType[*step.Rejection](err)
	return ok && rejection.Cause == cause
}
