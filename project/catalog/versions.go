package catalog

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"castile/adapters"
	"castile/engine"
	"castile/engine/model"
	"castile/internal/store"
	"castile/project"
)

// Definition implements step.Definitions.
func (c *Catalog) Definition(version int64) (*model.Definition, error) {
	p, err := c.version(context.Background(), version)
	if err != nil {
		return nil, err
	}
	return p.Definition, nil
}

// Files returns a version's files.
func (c *Catalog) Files(ctx context.Context, version int64) (project.Bundle, error) {
	p, err := c.version(ctx, version)
	if err != nil {
		return nil, err
	}
	return p.Bundle, nil
}

func (c *Catalog) contract(ctx context.Context, version int64, service string) (any, error) {
	p, err := c.version(ctx, version)
	if errors.Is(err, engine.ErrUnavailable) {
		return nil, &adapters.Unavailable{Err: err}
	}
	if err != nil {
		return nil, err
	}
	return p.Contract(service)
}

// version compiles a stored version when it is first needed.
func (c *Catalog) version(ctx context.Context, number int64) (*project.Project, error) {
	if p, ok := c.versions.Load(number); ok {
		return p.(*project.Project), nil
	}
	p, err, _ := c.loading.Do(strconv.FormatInt(number, 10), func() (any, error) {
		packed, err := c.Store.VersionFiles(context.WithoutCancel(ctx), number)
		if errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		if err != nil {
			c.Log.Error("the database failed a read", "error", err)
			return nil, engine.ErrUnavailable
		}
		bundle, err := unpack(packed)
		if err != nil {
			return nil, err
		}
		p, err := project.Open(bundle, project.Options{SkipSoundness: true})
		if err == nil {
			c.versions.Store(number, p)
		}
		return p, err
	})
	if err != nil {
		return nil, fmt.Errorf("version %d: %w", number, err)
	}
	return p.(*project.Project), nil
}

// pack gives a bundle's stored form: a JSON object of base64 files by path, gzipped.
func pack(bundle project.Bundle) ([]byte, error) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(zipped).Encode(bundle), zipped.Close())
	return packed.Bytes(), err
}

func unpack(packed []byte) (bundle project.Bundle, err error) {
	zipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return bundle, json.NewDecoder(zipped).Decode(&bundle)
}
