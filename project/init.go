package project

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"castile/project/internal/tree"
	"castile/wsdl"
)

const preamble = `# What the XPDL cannot say. Exporting the model again leaves this file as it is.
# To use an entry, remove the "# " from its lines, replace each TODO, and run: castile check .
# A step takes one of: call (service.Operation), script, subflow, human: true, skip: true.
# Values under input, output and conditions are expressions, so text needs two kinds of quotes: '"EA"'.
`

// A Draft is a castile.yaml with entries added for whatever the project lacks. It keeps every line that was there.
type Draft struct {
	Path string
	Text string
	// Services, Bindings and Conditions count the entries that were added.
	Services, Bindings, Conditions int

	existing *tree.Node
}

// Init drafts the castile.yaml for a folder, or for XPDL files of one folder, and any WSDL files given among them.
// The services it adds are in force; bindings and conditions are comments.
func Init(paths ...string) (*Draft, error) {
	folder, roots, contracts, err := initInputs(paths)
	if err != nil {
		return nil, err
	}
	name := cmp.Or(append(folder.configs(), ConfigFile)...)
	d := &Draft{Path: locateFile(folder.dir, name), Text: preamble}
	if err := d.read(folder, name); err != nil {
		return nil, err
	}
	if d.Services, err = d.add("services", newServices(folder, d.existing.Get("services"), contracts), false); err != nil {
		return nil, err
	}
	folder.read[name], folder.draft = []byte(d.Text), name
	p, err := load(folder, roots, Options{Rehearsal: true, SkipSoundness: true})
	if err != nil {
		return nil, err
	}
	gaps := newScaffold(p)
	if d.Bindings, err = d.add("bindings", gaps.bindings, true); err != nil {
		return nil, err
	}
	d.Conditions, err = d.add("conditions", gaps.conditions, true)
	return d, err
}

// initInputs sorts the paths into XPDL files and WSDL files, each named from the project's folder.
func initInputs(paths []string) (folder *files, roots, contracts []string, err error) {
	var given []string
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, nil, nil, err
		}
		dir := filepath.Dir(path)
		if info.IsDir() {
			dir = filepath.Clean(path)
		} else if _, err := wsdl.Load(folderFiles(dir), filepath.Base(path)); err == nil {
			given = append(given, path)
			continue
		} else if hasExtension(path, ".wsdl") {
			return nil, nil, nil, err
		}
		if folder = cmp.Or(folder, folderFiles(dir)); relative(folder.dir, dir) != "." {
			return nil, nil, nil, fmt.Errorf("%s is not in %s, but a project is one folder; move it there", path, folder.dir)
		}
		if info.IsDir() {
			roots = append(roots, folder.packages()...)
		} else {
			roots = append(roots, filepath.Base(path))
		}
	}
	if len(roots) == 0 {
		return nil, nil, nil, errors.New("no XPDL file was found; name one, or the folder that holds it")
	}
	for _, path := range given {
		contracts = append(contracts, relative(folder.dir, path))
	}
	return folder, roots, contracts, nil
}

// relative returns the slash path from dir to path, or path itself if there is none.
func relative(dir, path string) string {
	from, errFrom := filepath.Abs(dir)
	to, errTo := filepath.Abs(path)
	if rel, err := filepath.Rel(from, to); errors.Join(err, errFrom, errTo) == nil {
		path = rel
	}
	return filepath.ToSlash(path)
}

func (d *Draft) read(folder *files, name string) error {
	data, err := folder.ReadFile(name)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	root, findings := tree.Parse(d.Path, data)
	if root == nil {
		return errors.New(findings[0].String())
	}
	if !utf8.Valid(data) {
		return fmt.Errorf("%s is UTF-16, to which nothing can be added; save it as UTF-8", d.Path)
	}
	d.Text, d.existing = string(data), root
	return nil
}

var (
	notInName     = regexp.MustCompile(`[^\pL\d_-]+`)
	notInVariable = regexp.MustCompile(`\W+`)
)

// serviceName returns a name for a WSDL file's service that is not taken.
func serviceName(file string, taken func(string) bool) string {
	base := cmp.Or(strings.Trim(notInName.ReplaceAllString(stem(file), "_"), "_-"), "service")
	name := base
	for n := 2; taken(name); n++ {
		name = base + strconv.Itoa(n)
	}
	return name
}

// newServices returns an entry for each WSDL, given or in the folder, that offers operations and is not yet in use.
func newServices(folder *files, existing *tree.Node, given []string) []*entry {
	used, names := map[string]bool{}, map[string]bool{}
	for _, service := range existing.All() {
		used[slashed(service.Value("wsdl"))], names[service.Key] = true, true
	}
	var entries []*entry
	for _, file := range slices.Concat(given, folder.contracts()) {
		if used[file] {
			continue
		}
		name := serviceName(file, func(name string) bool { return names[name] })
		used[file], names[name] = true, true
		variable := strings.ToUpper(strings.TrimLeft(notInVariable.ReplaceAllString(name+"_URL", "_"), "_0123456789"))
		entries = append(entries, &entry{key: name, lines: []string{
			name + ":",
			"  wsdl: " + yamlText(file),
			"  # endpoint: ${" + variable + "}   # without it, calls go to the address in the WSDL",
		}})
	}
	return entries
}

// add puts the entries that the text does not mention, even in a comment, at the end of a section.
func (d *Draft) add(section string, entries []*entry, commented bool) (added int, err error) {
	mentioned := map[string]bool{}
	for line := range strings.Lines(d.Text) {
		if key, _, ok := strings.Cut(strings.TrimLeft(line, " #")+" ", ": "); ok {
			mentioned[key] = true
		} else {
			mentioned[strings.TrimSuffix(strings.Trim(line, " #\r\n"), ":")] = true
		}
	}
	var lines []string
	for _, e := range entries {
		if d.existing.Get(section, e.key) != nil || commented && mentioned[yamlText(e.key)] {
			continue
		}
		if added++; commented {
			lines = append(append(lines, ""), e.commented()...)
		} else {
			lines = append(lines, e.lines...)
		}
	}
	if added == 0 {
		return 0, nil
	}
	return added, d.insert(section, lines)
}

func (d *Draft) insert(section string, added []string) error {
	newline := "\n"
	if strings.Contains(d.Text, "\r\n") {
		newline = "\r\n"
	}
	lines := strings.Split(strings.TrimSuffix(d.Text, newline), newline)
	heading := regexp.MustCompile(`^\x{feff}?` + section + `: *(#.*)?$`)
	start := slices.IndexFunc(lines, heading.MatchString)
	if start < 0 {
		lines = append(lines, "", section+":")
		start = len(lines) - 1
	}
	end, margin := sectionEnd(lines, start)
	for i, line := range added {
		if line != "" {
			added[i] = margin + line
		}
	}
	if end == start+1 && added[0] == "" {
		added = added[1:]
	}
	text := strings.Join(slices.Insert(lines, end, added...), newline) + newline
	if root, _ := tree.Parse(d.Path, []byte(text)); root == nil {
		return fmt.Errorf("%s is laid out so that nothing can be added; write `%s:` on a line of its own, with its entries below", d.Path, section)
	}
	d.Text = text
	return nil
}

// sectionEnd returns the line after the last that is indented below a heading, and the indentation of its entries.
func sectionEnd(lines []string, heading int) (end int, margin string) {
	end = heading + 1
	for i := end; i < len(lines); i++ {
		content := strings.TrimLeft(lines[i], " ")
		indented, comment := len(content) < len(lines[i]), strings.HasPrefix(content, "#")
		switch {
		case content == "":
		case indented:
			end = i + 1
			if margin == "" && !comment {
				margin = strings.TrimSuffix(lines[i], content)
			}
		case !comment:
			return end, cmp.Or(margin, "  ")
		}
	}
	return end, cmp.Or(margin, "  ")
}

// Summary says in a line what the draft adds.
func (d *Draft) Summary() string {
	return fmt.Sprintf("%s: added %s, and as comments %s and %s", d.Path, count(d.Services, "service", "services"),
		count(d.Bindings, "binding", "bindings"), count(d.Conditions, "condition", "conditions"))
}

// Save writes the draft, so that a failure leaves the old file whole.
func (d *Draft) Save() error {
	if d.existing != nil && d.Services+d.Bindings+d.Conditions == 0 {
		return nil
	}
	target, err := filepath.EvalSymlinks(d.Path)
	if errors.Is(err, os.ErrNotExist) {
		return os.WriteFile(d.Path, []byte(d.Text), 0o644)
	}
	info, errInfo := os.Stat(target)
	if err = cmp.Or(err, errInfo); err != nil {
		return err
	}
	next := target + ".new"
	if err := os.WriteFile(next, []byte(d.Text), info.Mode().Perm()); err != nil {
		return err
	}
	return os.Rename(next, target)
}
