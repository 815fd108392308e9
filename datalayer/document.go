package datalayer

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"castile/datalayer/filter"
	"castile/datalayer/internal/table"
	"castile/datalayer/schema"
	"castile/internal/wire"
	"castile/value"
)

// MaxFile bounds the bytes of a supplied file.
const MaxFile = 1 << 30

const (
	pieceBytes = 240 << 10
	// sealPiece is stored once a file is whole, and holds its seal.
	sealPiece = -1
)

// A Document describes content that never changes, and is read with Fetch.
type Document struct {
	Data   string `json:"data"`
	ID     string `json:"id"`
	Name   string `json:"name"`
	Type   string `json:"type"` // a media type
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	// Supplied tells a file from what a template rendered.
	Supplied bool `json:"supplied"`
}

// Ref returns the document as one word, which ParseDocument reads.
func (d *Document) Ref() string { return encodeRef(documentRef, d) }

// ParseDocument reads a document's reference.
func ParseDocument(ref string) (*Document, error) {
	d := new(Document)
	return d, decodeRef(documentRef, ref, d)
}

func (d *Document) pieces() int64 { return (d.Size + pieceBytes - 1) / pieceBytes }

func (d *Document) seal() string { return fmt.Sprint(d.Size, " ", d.SHA256) }

// contentID returns the id under which the owner keeps a document. What follows it tells apart the records that share
// a file, so that a replica can drop the document of one and keep that of another.
func contentID(id string) string {
	content, _, _ := strings.Cut(id, ".")
	return content
}

func digest(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }

// documentIn returns the document in the last of some cells, or nil.
func documentIn(cells []table.Cell) (*Document, error) {
	if len(cells) == 0 || !cells[len(cells)-1].Set {
		return nil, nil
	}
	d := new(Document)
	return d, wire.Unmarshal([]byte(cells[len(cells)-1].Text), d)
}

// A rendering is a template's document that has yet to be stored.
type rendering struct {
	id      string
	content []byte
}

func (r *rendering) store(tx *table.Tx, data string) error {
	var at int64
	for piece := range slices.Chunk(r.content, pieceBytes) {
		if err := tx.PutPiece(data, r.id, at, piece); err != nil {
			return err
		}
		at++
	}
	return nil
}

// attach sets a record's document cell: to the supplied file, else to an earlier file, else to what the template renders.
func (e *entry) attach(cells []table.Cell, s Supply) (r *rendering, err error) {
	d, err := documentIn(cells)
	switch {
	case s.File != nil:
		d = new(*s.File)
		d.ID = contentID(d.ID) + "." + digest(s.Instance)
	case err != nil || d != nil && d.Supplied:
		return nil, err
	case e.renderer == nil:
		cells[len(cells)-1] = table.Cell{} // what a template since removed made of earlier values
		return nil, nil
	default:
		if d, r, err = e.render(cells, s.Instance); err != nil {
			return nil, err
		}
	}
	text, err := wire.Marshal(d)
	if err == nil {
		cells[len(cells)-1], err = table.CellOf(value.StringKind, value.String(text))
	}
	return r, err
}

func (e *entry) render(cells []table.Cell, instance string) (*Document, *rendering, error) {
	record, err := e.values(e.Names(), cells)
	if err != nil {
		return nil, nil, err
	}
	record.Set(schema.InstanceKey, value.String(instance))
	content, err := e.renderer.Render(record)
	// Named by its content, a document that a partial supply leaves as it was is stored once.
	sum := fmt.Sprintf("%x", sha256.Sum256(content))
	id := digest(sum + instance)
	d := &Document{Data: e.ID, ID: id, Name: e.ID + e.renderer.Extension, Type: e.renderer.MediaType, Size: int64(len(content)), SHA256: sum}
	return d, &rendering{id, content}, err
}

// Upload stores a file at the owner of a data id, piece by piece, for a Supply to name.
func (n *Node) Upload(ctx context.Context, data, name, mediaType string, content io.Reader) (*Document, error) {
	d := &Document{Data: data, ID: rand.Text(), Name: name, Type: mediaType}
	err := n.upload(ctx, d, content)
	if err == nil {
		return d, nil
	}
	if d.Size > 0 {
		err = errors.Join(err, n.db.Write(context.WithoutCancel(ctx), func(tx *table.Tx) error { return tx.RemoveDocuments(data, []string{d.ID}) }))
	}
	return nil, err
}

// upload stores content under the id of d, and completes d.
func (n *Node) upload(ctx context.Context, d *Document, content io.Reader) error {
	if err := n.current(ctx, func(c *catalog) error { return n.owning(c, d.Data) }); err != nil {
		return err
	}
	d.Type, d.Supplied = cmp.Or(d.Type, "application/octet-stream"), true
	put := func(at int64, piece []byte) error {
		return n.db.Write(ctx, func(tx *table.Tx) error { return tx.PutPiece(d.Data, d.ID, at, piece) })
	}
	sum := sha256.New()
	for d.Size%pieceBytes == 0 {
		piece, err := io.ReadAll(io.TeeReader(io.LimitReader(content, pieceBytes), sum))
		if err != nil {
			return err
		}
		if len(piece) == 0 {
			break
		}
		at := d.pieces()
		if d.Size += int64(len(piece)); d.Size > MaxFile {
			return refuse("the file %s is larger than %d MiB", d.Name, MaxFile>>20)
		}
		if err := put(at, piece); err != nil {
			return err
		}
	}
	d.SHA256 = hex.EncodeToString(sum.Sum(nil))
	return put(sealPiece, []byte(d.seal()))
}

// checkFile refuses a file that is not held as described, which no replica could ever copy.
func (n *Node) checkFile(data string, d *Document) error {
	if len(d.Name)+len(d.Type) > maxKey {
		return refuse("a file's name and type have up to %d bytes together", maxKey)
	}
	if d.Data == data && d.Supplied && filter.Storable(d.ID) {
		seal, err := table.Piece(n.db, data, contentID(d.ID), sealPiece)
		if err != nil || string(seal) == d.seal() {
			return err
		}
	}
	return refuse("the file %s was not uploaded for %s", d.Name, data)
}

// Fetch writes a document's content, piece by piece, from the replica if that has it and else from the owner.
// Only a nil error says that what was written is whole and unaltered.
func (n *Node) Fetch(ctx context.Context, d *Document, to io.Writer) error {
	e, err := n.catalog.Load().entry(d.Data)
	if err != nil {
		return err
	}
	if !filter.Storable(d.ID) {
		return refuse("the reference to the document is malformed")
	}
	return d.copy(to, func(at int64) ([]byte, error) {
		if e.replica != nil && e.replica.Holds.Documents {
			if piece, err := table.Piece(n.db, d.Data, d.ID, at); piece != nil || err != nil {
				return piece, err
			}
		}
		return n.fetchPiece(ctx, e, d, at)
	})
}

func (n *Node) fetchPiece(ctx context.Context, e *entry, d *Document, at int64) ([]byte, error) {
	a, err := n.askOwner(ctx, e, request{Op: opPiece, Document: contentID(d.ID), Piece: at})
	if err != nil {
		return nil, err
	}
	return a.Body, nil
}

func (d *Document) copy(to io.Writer, pieceAt func(int64) ([]byte, error)) error {
	sum := sha256.New()
	for at := range d.pieces() {
		piece, err := pieceAt(at)
		if err != nil {
			return err
		}
		if _, err := io.MultiWriter(sum, to).Write(piece); err != nil {
			return err
		}
	}
	if hex.EncodeToString(sum.Sum(nil)) != d.SHA256 {
		return refuse("the document %s of %s has been altered; if it is in a replica, repair that", d.Name, d.Data)
	}
	return nil
}
