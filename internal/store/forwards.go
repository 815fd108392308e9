package store

import "context"

// A Forward is a request on its way to the engine that holds a partition, or the answer on its way back.
type Forward struct {
	ID        string
	Requester int64 // a Writer
	Partition int
	Consumes  bool // carrying it out consumes a message
	Body      []byte
}

var (
	addForward = newBulk(5, `INSERT INTO forwards (id, requester, part, consumes, body) VALUES ?`)
	// The first answer stands: a request that is carried out twice finds nothing to do the second time.
	addAnswer     = newBulk(3, `INSERT INTO answers (id, requester, body) VALUES ? ON CONFLICT (id) DO NOTHING`)
	removeForward = newBulk(1, `DELETE FROM forwards WHERE id IN (?)`)
	removeAnswer  = newBulk(1, `DELETE FROM answers WHERE id IN (?)`)
)

// AddForward asks the holder of a partition for something.
func (b *Batch) AddForward(f Forward) {
	b.add(addForward, f.ID, f.Requester, f.Partition, f.Consumes, f.Body)
	b.bytes += len(f.Body)
}

// Answer replaces a request with its answer.
func (b *Batch) Answer(request Forward, answer []byte) {
	b.add(addAnswer, request.ID, request.Requester, answer)
	b.add(removeForward, request.ID)
}

// RemoveAnswer drops an answer that has been read.
func (b *Batch) RemoveAnswer(id string) { b.add(removeAnswer, id) }

// Forwards returns the oldest unanswered requests for some partitions.
func (s *Store) Forwards(ctx context.Context, held Partitions, limit int) ([]Forward, error) {
	return query(ctx, s, func(f *Forward) []any { return []any{&f.ID, &f.Requester, &f.Partition, &f.Consumes, &f.Body} },
		`SELECT id, requester, part, consumes, body FROM forwards WHERE `+inPartitions(1)+` ORDER BY id LIMIT $2`, held, limit)
}

// HasConsumingForward reports whether a message is on its way to an instance.
func (s *Store) HasConsumingForward(ctx context.Context) (bool, error) {
	return exists(queryOne(ctx, s, itself[int], `SELECT 1 FROM forwards WHERE consumes LIMIT 1`))
}

// Answers returns the ID and Body of the answers to this writer's requests.
func (s *Store) Answers(ctx context.Context) ([]Forward, error) {
	return query(ctx, s, func(f *Forward) []any { return []any{&f.ID, &f.Body} }, `SELECT id, body FROM answers WHERE requester = $1`, s.id)
}

// DropUnwantedAnswers removes the answers whose requesters are gone.
func (s *Store) DropUnwantedAnswers(ctx context.Context) error {
	return s.exec(ctx, `DELETE FROM answers WHERE requester NOT IN (SELECT id FROM writers)`)
}
