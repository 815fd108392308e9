package project

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing/fstest"
)

const (
	maxFileSize = 64 << 20
	// searchDepth is how many levels of sub-folders are searched for a WSDL or schema that is named by URL.
	searchDepth = 2
)

// files is a folder or a Bundle. Unlike most file systems it reads a name that starts with "../".
// It reads each file once, so that what is bundled is what was checked.
type files struct {
	fs.FS
	dir  string // "" for a Bundle, which has only what is already read
	read Bundle
	// draft names a castile.yaml that is among what is read, though perhaps not yet in the folder.
	draft string
}

// An opener is a file system with no rules about names.
type opener func(name string) (fs.File, error)

func (open opener) Open(name string) (fs.File, error) { return open(name) }

func folderFiles(dir string) *files {
	open := func(name string) (fs.File, error) { return os.Open(locateFile(dir, name)) }
	return &files{FS: opener(open), dir: dir, read: Bundle{}}
}

var outside = regexp.MustCompile(`^(/|(\.\.(/|$))+)`)

func bundleFiles(bundle Bundle) *files {
	// What lies outside the project's folder is listed within a hidden one.
	listed := func(name string) string {
		prefix := outside.FindString(name)
		if prefix == "" {
			return name
		}
		return path.Join(fmt.Sprintf(".up%d", strings.Count(prefix, "..")), name[len(prefix):])
	}
	listing := fstest.MapFS{}
	for name := range bundle {
		listing[listed(name)] = &fstest.MapFile{}
	}
	open := func(name string) (fs.File, error) { return listing.Open(listed(name)) }
	return &files{FS: opener(open), read: bundle}
}

// ReadFile implements fs.ReadFileFS.
func (f *files) ReadFile(name string) ([]byte, error) {
	if data, ok := f.read[name]; ok {
		return data, nil
	}
	data, err := f.readDisk(name)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f.read[name] = data
	return data, nil
}

func (f *files) readDisk(name string) ([]byte, error) {
	if f.dir == "" {
		return nil, fs.ErrNotExist
	}
	file := locateFile(f.dir, name)
	info, err := os.Stat(file)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("not a plain file")
	case info.Size() > maxFileSize:
		return nil, fmt.Errorf("larger than %d MiB", maxFileSize>>20)
	}
	return os.ReadFile(file)
}

// locateFile returns the path by which the user knows a file.
func locateFile(dir, name string) string {
	if name = filepath.FromSlash(name); filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// list returns the files in dir and in depth levels below it, nearest first, without hidden ones.
func (f *files) list(dir string, depth int) []string {
	var names, below []string
	entries, _ := fs.ReadDir(f.FS, dir) // a folder that cannot be listed has no files to offer
	for _, entry := range entries {
		switch name := path.Join(dir, entry.Name()); {
		case strings.HasPrefix(entry.Name(), "."):
		case !entry.IsDir():
			names = append(names, name)
		case depth > 0:
			below = append(below, f.list(name, depth-1)...)
		}
	}
	return append(names, below...)
}

func hasExtension(name string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(path.Ext(name)))
}

// slashed cleans a path as any platform writes it.
func slashed(name string) string { return path.Clean(strings.ReplaceAll(name, `\`, "/")) }

// stem returns a file's base name without its extension.
func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }

// baseName returns the last segment of a path or URL.
func baseName(location string) string {
	if u, err := url.Parse(location); err == nil && u.Path != "" {
		location = u.Path
	}
	return path.Base(slashed(location))
}
