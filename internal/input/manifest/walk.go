package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/util/spool"
)

// batch holds the files of one Load. They are read one after another, and then parsed on all cores.
type batch struct {
	*Loader
	ignore func(path string) bool
	spool  *spool.Spool
	files  []file
}

type file struct {
	*parser
	parts []part
	info  fs.FileInfo
	// inFolder is set if the file was found by walking a folder. Unlike one that the user named, it need not hold a
	// manifest.
	inFolder, empty bool
	skip            SkipReason
}

func (b *batch) add(path string) error {
	if path == Stdin {
		if b.stdinUsed.Swap(true) {
			return errors.New("stdin (-) can be read only once")
		}
		f := file{parser: &parser{file: "stdin"}}
		if redirected, ok := b.Stdin.(*os.File); ok {
			f.info, _ = redirected.Stat() // If this fails, Used can't tell that a file was redirected to stdin.
		}
		return b.read(f, b.Stdin)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return b.walk(path, map[string]bool{})
	case b.ignore(path):
		b.skip(path, SkipIgnored)
		return nil
	default:
		return b.open(file{parser: &parser{file: path}, info: info})
	}
}

// walk follows links. seen holds the folders' real paths, so that none is read twice and a cycle ends.
func (b *batch) walk(folder string, seen map[string]bool) error {
	resolved, err := filepath.EvalSymlinks(folder)
	if err == nil {
		resolved, err = filepath.Abs(resolved)
	}
	if err != nil || seen[resolved] {
		return err
	}
	seen[resolved] = true
	entries, err := os.ReadDir(folder)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = b.visit(filepath.Join(folder, entries[i].Name()), seen)
	}
	return err
}

func (b *batch) visit(path string, seen map[string]bool) error {
	name := filepath.Base(path)
	extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(name), gzipExtension))
	isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, extension)
	switch info, err := os.Stat(path); {
	case name == ".git" || strings.HasPrefix(name, ".."): // A mounted ConfigMap keeps a second copy of its files under "..data".
	case err == nil && info.IsDir():
		return b.walk(path, seen)
	case b.ignore(path):
		b.skip(path, SkipIgnored)
	case err != nil && (isManifest || extension == "" || extension == ".d"): // A broken link may have been one to a folder.
		return err
	case !isManifest:
		b.skip(path, SkipExtension)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is a pipe, a socket or a device, and reading it could wait for ever; name it by itself to read it", path)
	default:
		return b.open(file{parser: &parser{file: path}, info: info, inFolder: true})
	}
	return nil
}

func (b *batch) skip(path string, reason SkipReason) {
	b.files = append(b.files, file{parser: &parser{file: path}, skip: reason})
}

const gzipExtension = ".gz"

func (b *batch) open(f file) error {
	if f.info.Size() > MaxFileBytes {
		f.parts, f.inFolder = []part{badPart(0, errFileTooLarge)}, false
		b.files = append(b.files, f)
		return nil
	}
	content, err := os.Open(f.file)
	if err != nil {
		return err
	}
	defer content.Close()
	if !strings.EqualFold(filepath.Ext(f.file), gzipExtension) {
		return b.read(f, content)
	}
	unzipped, err := newUnzipper(content)
	if err != nil {
		return fmt.Errorf("reading %s as gzip: %w", f.file, err)
	}
	return b.read(f, unzipped)
}

func (b *batch) read(f file, content io.Reader) (err error) {
	before := b.spool.Size()
	f.spool = b.spool
	f.parts, err = f.split(content)
	// A read that fails before it gives any text leaves the spool as it was, too.
	f.empty = b.spool.Size() == before && !slices.ContainsFunc(f.parts, func(p part) bool { return p.err != nil })
	b.files = append(b.files, f)
	return err
}
