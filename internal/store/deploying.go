package store

import "context"

// Deploying runs deploy while no other server that shares the database is in Deploying.
func (s *Store) Deploying(ctx context.Context, deploy func() error) error {
	if !s.postgres {
		return deploy()
	}
	holder, err := s.reads.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return err
	}
	defer func() { _ = holder.Rollback() }()
	// The time-out frees the lock of a server that has frozen.
	if _, err := holder.ExecContext(ctx, `SET LOCAL idle_in_transaction_session_timeout = '45s';
		SELECT pg_advisory_xact_lock(hashtext('castile.deploying.' || current_schema()))`); err != nil {
		return err
	}
	return deploy()
}
