package xpdl

import (
	"cmp"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"

	"castile/finding"
)

// Parse reads one package. The error is set only when data is not XPDL at all.
// References into other packages stay unresolved; Load follows them.
func Parse(file string, data []byte) (*Package, finding.List, error) {
	r, err := read(file, data)
	if err != nil {
		return nil, nil, err
	}
	return r.pkg, finish([]*reader{r}), nil
}

// Load reads the named files, and those in fsys that they import. It returns the named packages first, in order.
// Positions carry paths within fsys. The error is set only when a named file is unreadable or not XPDL at all.
//
// An import is looked for at its href, then beside the importing file and among the named files: by the href's
// base name in any letter case, and last by package id. A subflow that no import supplies may be in any file loaded.
func Load(fsys fs.FS, files ...string) ([]*Package, finding.List, error) {
	l := &loader{fsys: fsys, opened: map[string]opened{}, loaded: map[*reader]bool{}}
	for _, file := range files {
		o := l.open(path.Clean(file))
		if o.err != nil {
			return nil, nil, o.err
		}
		l.add(o.reader)
	}
	var packages []*Package
	for i := 0; i < len(l.readers); i++ {
		r := l.readers[i]
		packages = append(packages, r.pkg)
		for _, imported := range r.pkg.Imports {
			if found := l.find(imported); found != nil {
				imported.Package = found.pkg
				l.add(found)
			}
		}
	}
	return packages, finish(l.readers), nil
}

// finish links the packages to each other and collects their findings.
func finish(readers []*reader) finding.List {
	processes := subflowTargets(readers)
	for _, r := range readers {
		for _, imported := range r.pkg.Imports {
			if imported.Package == nil {
				r.findings.Add(finding.Warning, "missing-package", imported.Pos,
					"the imported package %q was not found, or is not XPDL; put its file beside this one", cmp.Or(imported.Href, imported.ID))
			}
		}
		r.link(processes)
	}
	var findings finding.List
	for _, r := range readers {
		r.breakTypeCycles()
		findings = append(findings, r.report()...)
	}
	return findings
}

// subflowTargets indexes the processes by id. A package's id also stands for its process, if only one has activities.
func subflowTargets(readers []*reader) map[string]*Process {
	targets := map[string]*Process{}
	for _, r := range readers {
		for _, p := range r.pkg.Processes {
			targets[p.ID] = cmp.Or(targets[p.ID], p)
		}
	}
	for _, r := range readers {
		drawn := slices.DeleteFunc(slices.Clone(r.pkg.Processes), func(p *Process) bool { return len(p.Activities) == 0 })
		if len(drawn) == 1 && r.pkg.ID != "" {
			targets[r.pkg.ID] = cmp.Or(targets[r.pkg.ID], drawn[0])
		}
	}
	return targets
}

type loader struct {
	fsys    fs.FS
	opened  map[string]opened // every file tried, by path
	readers []*reader         // those that are named or imported
	loaded  map[*reader]bool
}

type opened struct {
	reader *reader
	err    error
}

func (l *loader) open(file string) opened {
	o, ok := l.opened[file]
	if !ok {
		var data []byte
		if data, o.err = fs.ReadFile(l.fsys, file); o.err == nil {
			o.reader, o.err = read(file, data)
		}
		l.opened[file] = o
	}
	return o
}

func (l *loader) add(r *reader) {
	if !l.loaded[r] {
		l.loaded[r] = true
		l.readers = append(l.readers, r)
	}
}

func (l *loader) find(imported *Import) *reader {
	dir, href := path.Dir(imported.Pos.File), strings.ReplaceAll(imported.Href, `\`, "/")
	if unescaped, err := url.PathUnescape(href); err == nil {
		href = unescaped
	}
	if o := l.open(path.Join(dir, href)); o.err == nil {
		return o.reader
	}
	candidates := l.candidates(dir)
	for _, file := range candidates {
		base := path.Base(file)
		if file != imported.Pos.File && (strings.EqualFold(base, path.Base(href)) || strings.EqualFold(base, path.Base(href)+".xpdl")) {
			if o := l.open(file); o.err == nil {
				return o.reader
			}
		}
	}
	for _, file := range candidates {
		if file == imported.Pos.File || !strings.EqualFold(path.Ext(file), ".xpdl") {
			continue
		}
		if r := l.open(file).reader; r != nil && r.pkg.ID != "" && (r.pkg.ID == imported.ID || r.pkg.ID == imported.Href) {
			return r
		}
	}
	return nil
}

// candidates lists the files in dir, then those already loaded. An unreadable folder has none.
func (l *loader) candidates(dir string) []string {
	var files []string
	entries, _ := fs.ReadDir(l.fsys, dir)
	for _, entry := range entries {
		files = append(files, path.Join(dir, entry.Name()))
	}
	for _, r := range l.readers {
		files = append(files, r.pkg.Pos.File)
	}
	return files
}
