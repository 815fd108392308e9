package project

import "errors"

// Load reads a folder, or one XPDL file with the packages it imports and the castile.yaml beside it.
// The error is set only if there is no XPDL to read; every other problem is a finding.
func Load(path string, opts Options) (*Project, error) { return nil, errors.ErrUnsupported }

// Open is Load for a Bundle. It reads no other file.
func Open(bundle Bundle, opts Options) (*Project, error) { return nil, errors.ErrUnsupported }
