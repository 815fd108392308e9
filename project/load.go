package project

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"castile/engine/model"
	"castile/finding"
	"castile/project/internal/tree"
	"castile/xpdl"
)

// Load reads a folder, or one XPDL file with the packages it imports and the castile.yaml beside it.
// The error is set only if there is no XPDL to read; every other problem is a finding.
func Load(path string, opts Options) (*Project, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return load(folderFiles(filepath.Dir(path)), []string{filepath.Base(path)}, opts)
	}
	folder := folderFiles(path)
	roots := folder.packages()
	if len(roots) == 0 {
		return nil, fmt.Errorf("%s holds no XPDL file; export one from the modelling tool into it", path)
	}
	return load(folder, roots, opts)
}

// Open is Load for a Bundle. It reads no other file.
func Open(bundle Bundle, opts Options) (*Project, error) {
	stored := bundleFiles(bundle)
	roots := slices.DeleteFunc(slices.Sorted(maps.Keys(bundle)), func(name string) bool {
		return name == ConfigFile || hasExtension(name, ".wsdl", ".xsd") || !stored.isPackage(name)
	})
	if len(roots) == 0 {
		return nil, errors.New("the bundle holds no XPDL file")
	}
	return load(stored, roots, opts)
}

// packages returns the XPDL files at the top of the folder. Some tools give theirs the extension .xml.
func (f *files) packages() []string {
	return slices.DeleteFunc(f.list(".", 0), func(name string) bool { return !hasExtension(name, ".xpdl", ".xml") || !f.isPackage(name) })
}

// isPackage takes the extension .xpdl at its word, so that a damaged export is reported and not passed over.
func (f *files) isPackage(name string) bool {
	if hasExtension(name, ".xpdl") {
		return true
	}
	data, err := f.ReadFile(name)
	if err == nil {
		_, _, err = xpdl.Parse(name, data)
	}
	return err == nil
}

// configs returns the files that are castile.yaml, however they are spelt.
func (f *files) configs() []string {
	if f.draft != "" {
		return []string{f.draft}
	}
	return slices.DeleteFunc(f.list(".", 0), func(name string) bool {
		return !strings.EqualFold(stem(name), "castile") || !hasExtension(name, ".yaml", ".yml")
	})
}

// A loader fills in one Project.
type loader struct {
	*Project
	*config
	files      *files
	configFile string // as it is spelt in the folder; "" if there is none
}

func load(source *files, roots []string, opts Options) (*Project, error) {
	packages, imported, err := xpdl.Load(source, roots...)
	if err != nil {
		return nil, err
	}
	p := &Project{Packages: importersFirst(packages), Bundle: Bundle{}, Connections: Connections{}, Dir: source.dir,
		flows: flows{suppliers: map[string][]supplier{}}, understudy: new(understudy)}
	l := &loader{Project: p, files: source}
	for _, pkg := range packages {
		l.keep(pkg.Pos.File)
	}
	root, unreadable := l.readConfig()
	l.config = newConfig(ConfigFile, root, &p.Findings)
	opts.Rehearsal = opts.Rehearsal || opts.RehearseBare && l.configFile == ""
	l.readStanding()
	l.readData()
	exchanges := &exchanges{l, l.checkPlacement()}
	for _, binding := range l.dropOthersEntries() {
		exchanges.noteSuppliers(binding)
	}
	services := l.readServices(exchanges.placement)
	l.compile(services, exchanges, imported, opts)
	exchanges.checkData()
	l.add(p.checkStanding(p.Standing.Tree, exchanges.placement))
	l.report(roots, opts.SkipSoundness || len(unreadable) > 0)
	services.readEndpoints()
	l.people(p.Definition)
	if len(unreadable) > 0 { // without its settings every step is unbound, which would bury the one mistake
		p.Findings = unreadable
	}
	if root != nil {
		p.Bundle[ConfigFile] = tree.Format(root, true)
	}
	l.locateFindings()
	return p, nil
}

// importersFirst puts packages in an order that does not depend on which of them were named.
// It decides which of two processes with one id keeps it.
func importersFirst(packages []*xpdl.Package) []*xpdl.Package {
	rank := map[*xpdl.Package]int{}
	for _, pkg := range packages {
		for _, imported := range pkg.Imports {
			rank[imported.Package] = 1
		}
	}
	return slices.SortedFunc(slices.Values(packages), func(a, b *xpdl.Package) int {
		return cmp.Or(cmp.Compare(rank[a], rank[b]), cmp.Compare(a.Pos.File, b.Pos.File))
	})
}

// keep puts a file that has been read into the bundle.
func (l *loader) keep(name string) { l.Bundle[name] = l.files.read[name] }

func (l *loader) add(findings finding.List) {
	l.Findings = append(l.Findings, findings...)
}

func (l *loader) fail(code string, at finding.Pos, format string, args ...any) {
	l.Findings.Add(finding.Error, code, at, format, args...)
}

// readConfig returns nothing at all if the project has no castile.yaml.
func (l *loader) readConfig() (root *tree.Node, unreadable finding.List) {
	names, at := l.files.configs(), finding.Pos{File: ConfigFile}
	if len(names) == 0 {
		return nil, nil
	}
	l.configFile = names[0]
	data, err := l.files.ReadFile(l.configFile)
	switch {
	case len(names) > 1:
		unreadable.Add(finding.Error, "two-configs", at, "the folder has both %s; keep one", strings.Join(names, " and "))
	case err != nil:
		unreadable.Add(finding.Error, "unreadable", at, "%v; make it a readable file", err)
	default:
		return tree.Parse(ConfigFile, data)
	}
	return nil, unreadable
}

func (l *loader) compile(services *catalog, exchanges *exchanges, imported finding.List, opts Options) {
	settings := model.Settings{Bindings: l.bindings(), Conditions: l.conditions(), Services: services, Exchanges: exchanges, Rehearsal: opts.Rehearsal}
	definition, findings := model.Compile(l.Packages, settings)
	l.Definition = definition
	l.add(findings)
	l.add(definition.Unresolved(imported))
}

// locateFindings names each finding's file so that it can be opened from where the user stands.
func (l *loader) locateFindings() {
	findings := l.Findings
	for i, f := range findings {
		if f.File == ConfigFile {
			f.File = l.configFile
		}
		findings[i].File = locateFile(l.Dir, f.File)
	}
	l.Findings = findings.Sorted()
}

// dropOthersEntries removes what castile.yaml says about the folder's packages that were not loaded, and returns their bindings.
func (l *loader) dropOthersEntries() (bindings []*tree.Node) {
	if l.root == nil {
		return nil
	}
	others := map[string]bool{}
	for _, name := range l.files.packages() {
		if l.Bundle[name] != nil {
			continue
		}
		// A package that cannot be read is reported when it is checked itself.
		if packages, _, err := xpdl.Load(l.files, name); err == nil {
			markIDs(others, packages, true)
		}
	}
	markIDs(others, l.Packages, false)
	isOthers := func(key string) bool {
		id, _, _ := strings.Cut(key, "/")
		return others[id]
	}
	bindings = l.root.Get("bindings").Take(func(entry *tree.Node) bool { return isOthers(entry.Key) })
	for _, section := range []string{"conditions", "processes", "domains"} {
		l.root.Get(section).Take(func(entry *tree.Node) bool { return isOthers(entry.Key) })
	}
	l.root.Get("accept").Take(func(item *tree.Node) bool { return isOthers(item.Value("element")) })
	for _, endpoint := range l.root.Get("endpoints").All() {
		endpoint.Get("operations").Take(func(operation *tree.Node) bool { return isOthers(operation.Value("process")) })
	}
	return bindings
}

// markIDs sets each id with which a key of castile.yaml can start.
func markIDs(marks map[string]bool, packages []*xpdl.Package, mark bool) {
	for _, pkg := range packages {
		applications := pkg.Applications
		for _, process := range pkg.Processes {
			marks[process.ID] = mark
			applications = slices.Concat(applications, process.Applications)
		}
		for _, application := range applications {
			marks[application.ID] = mark
		}
	}
}
