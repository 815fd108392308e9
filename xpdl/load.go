package xpdl

import (
	"errors"
	"io/fs"

	"castile/finding"
)

// Parse reads one package. The error is set only when data is not XPDL at all.
// References into other packages stay unresolved; Load follows them.
func Parse(file string, data []byte) (*Package, finding.List, error) {
	return nil, nil, errors.ErrUnsupported
}

// Load reads the named files, and those in fsys that they import. It returns the named packages first, in order.
// Positions carry paths within fsys. The error is set only when a named file is unreadable or not XPDL at all.
func Load(fsys fs.FS, files ...string) ([]*Package, finding.List, error) {
	return nil, nil, errors.ErrUnsupported
}
