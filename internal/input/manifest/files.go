package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/vapmirror/vapmirror/internal/util/parallel"
)

// Stdin is the path that names standard input.
const Stdin = "-"

// Loader reads files, folders and stdin. It is safe for concurrent use.
type Loader struct {
	Stdin io.Reader

	stdinUsed atomic.Bool

	mu sync.Mutex
	// used are the files that gave documents or that the user named. skippedFiles are those in which LoadValid found no
	// manifest.
	used         []fs.FileInfo
	skippedFiles []string
}

// Input is what a Loader found.
type Input struct {
	Documents []*Document
	// Skipped are the files that gave no documents, where that isn't an error in itself.
	Skipped []Skipped
	// Empty are the paths that were named and hold nothing at all, as after a command that failed to write them.
	Empty []string

	// emptyLists counts the files that hold a List with no items. Such a file is a valid export of nothing.
	emptyLists int
}

// Skipped is a file that gave no documents.
type Skipped struct {
	File   string
	Reason SkipReason
}

// SkipReason says why a file gave no documents.
type SkipReason string

// The values of SkipReason.
const (
	SkipIgnored   SkipReason = "the path is to be ignored"
	SkipExtension SkipReason = "not YAML or JSON"
	SkipForeign   SkipReason = "no manifest in it"
	SkipEmpty     SkipReason = "the file is empty"
)

// Load reads the paths in order. A file that doesn't parse gives documents with errors; only a path
// that can't be read is an error of Load.
func (l *Loader) Load(paths ...string) (*Input, error) {
	return l.LoadExcept(func(string) bool { return false }, paths...)
}

// LoadExcept is Load without the files that are to be ignored.
func (l *Loader) LoadExcept(ignore func(path string) bool, paths ...string) (*Input, error) {
	found := &batch{Loader: l, ignore: ignore, spool: newSpool()}
	for _, path := range paths {
		if err := found.add(path); err != nil {
			return nil, err
		}
	}
	return l.parse(found)
}

// LoadFound is Load for a caller that walks folders itself. named are the paths that the user gave. found are the files
// that the walk came across, which are skipped if they hold no manifest.
func (l *Loader) LoadFound(named, found []string) (*Input, error) {
	files := &batch{Loader: l, ignore: func(string) bool { return false }, spool: newSpool()}
	for _, path := range named {
		if err := files.add(path); err != nil {
			return nil, err
		}
	}
	for _, path := range found {
		if err := files.visit(path, map[string]bool{}); err != nil {
			return nil, err
		}
	}
	return l.parse(files)
}

func (l *Loader) parse(found *batch) (*Input, error) {
	parsed, err := parallel.Try(found.files, func(f file) ([]*Document, error) { return f.parseAll(f.parts) })
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	input := &Input{}
	for i, f := range found.files {
		switch {
		case f.skip != "":
			input.Skipped = append(input.Skipped, Skipped{f.file, f.skip})
			continue
		case f.empty && f.inFolder:
			input.Skipped = append(input.Skipped, Skipped{f.file, SkipEmpty})
			continue
		case f.empty:
			input.Empty = append(input.Empty, f.file)
		case len(parsed[i]) == 0 && f.sawList.Load():
			input.emptyLists++
		case len(parsed[i]) == 0 || f.inFolder && !slices.ContainsFunc(parsed[i], func(d *Document) bool { return !d.notManifest }):
			input.Skipped = append(input.Skipped, Skipped{f.file, SkipForeign})
			if f.inFolder {
				continue
			}
		default:
			input.Documents = append(input.Documents, parsed[i]...)
		}
		if f.info != nil {
			l.used = append(l.used, f.info)
		}
	}
	return input, nil
}

// LoadValid is Load for files that a verdict depends on, such as rules or a state. A bad document is an error. So is an
// empty file, or a path that gives no document, since what it should have held would go unchecked.
func (l *Loader) LoadValid(paths ...string) (documents []*Document, err error) {
	var faults []error
	for _, path := range paths {
		input, err := l.Load(path)
		if err != nil {
			return nil, err
		}
		empty := l.recordSkipped(input)
		for _, file := range empty {
			faults = append(faults, fmt.Errorf("%s is empty", file))
		}
		if len(input.Documents)+len(empty)+input.emptyLists == 0 {
			faults = append(faults, fmt.Errorf("%s: no manifests were found", path))
		}
		for _, document := range input.Documents {
			if document.Err != nil {
				faults = append(faults, document.Errorf("", "%w", document.Err))
			}
		}
		documents = append(documents, input.Documents...)
	}
	return documents, errors.Join(faults...)
}

// recordSkipped remembers the input's files that hold no manifest, and returns the empty ones.
func (l *Loader) recordSkipped(input *Input) (empty []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, skipped := range input.Skipped {
		switch skipped.Reason {
		case SkipEmpty:
			empty = append(empty, skipped.File)
		case SkipForeign:
			l.skippedFiles = append(l.skippedFiles, skipped.File)
		}
	}
	return append(empty, input.Empty...)
}

// PassedOver returns the YAML and JSON files in which LoadValid found no manifest.
func (l *Loader) PassedOver() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.skippedFiles)
}

// Used reports whether a file was one of the inputs, under whatever name.
func (l *Loader) Used(file fs.FileInfo) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.used, func(used fs.FileInfo) bool { return os.SameFile(used, file) })
}
