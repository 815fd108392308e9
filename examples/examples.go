// Package examples holds the projects that ship with Castile.
package examples

import "embed"

// Files has a folder for each project.
//
//go:embed order procurement
var Files embed.FS
