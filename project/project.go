// Package project turns a folder of XPDL, WSDL and castile.yaml into one checked, deployable definition.
//
// Loading reads neither the environment nor the network. It parts what a project says in two: the [Bundle], which an
// instance keeps for life, and the [Connections], which say where services are today and how to sign in to them.
package project

import (
	"castile/engine/model"
	"castile/finding"
	"castile/xpdl"
)

// Options adjusts the checks of Load and Open.
type Options struct {
	// Rehearsal makes a warning of what a rehearsal can pass through, such as a step with no binding.
	Rehearsal bool
	// RehearseBare sets Rehearsal if there is no castile.yaml, since nobody has tried to bind such an export yet.
	RehearseBare bool
	// SkipSoundness leaves every process undecided. It suits a Bundle that was checked before it was stored.
	SkipSoundness bool
}

// A Project is a definition with all that is known about it. It can be deployed if Findings has no errors.
type Project struct {
	Definition *model.Definition // never nil
	Findings   finding.List      // sorted
	Processes  []ProcessReport   // of a single file, only its own
	Packages   []*xpdl.Package
	Services   []*Service
	Endpoints  []*Endpoint
	Data       []*Data
	Standing   Standing

	Bundle      Bundle
	Connections Connections
	// Dir is the folder that Load read, from which paths in Connections start. It is "" after Open.
	Dir string

	flows
	understudy *understudy
}
