package commit

import (
	"bytes"
	"context"
	"crypto/sha1" //nolint:gosec // Git names its objects by it.
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// checkOut writes the commit's files, byte for byte, and notes those that differ in the working tree. A file that is
// the same there is copied, which is quicker than unpacking it and needs nothing that a partial clone lacks.
func (b *Base) checkOut(ctx context.Context, r repository) error {
	entries, err := r.list(ctx, b.ID)
	if err != nil {
		return err
	}
	w := &writer{Base: b, made: map[string]bool{".": true}}
	present := b.workingFiles(entries)
	wanted, current := map[repository][]string{}, map[string][]byte{}
	var links []string
	contents := map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		e := entries[name]
		content, read := b.workingContent(name, present, e.mode == modeLink)
		isSame := read && e.holds(content)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case !isSame:
			wanted[e.from], current[name] = append(wanted[e.from], e.id), content
		case e.mode == modeLink:
			contents[e.id] = content
		default:
			w.file(name, content)
		}
		if e.mode == modeLink {
			links = append(links, name)
		}
	}
	for from, ids := range wanted {
		blobs, err := from.blobs(ctx, ids)
		if err != nil {
			return err
		}
		maps.Copy(contents, blobs)
	}
	for name := range current {
		if e := entries[name]; e.mode != modeLink {
			w.file(name, contents[e.id])
		}
	}
	// Links come last, so that no file is written through one.
	for _, name := range links {
		w.link(name, string(contents[entries[name].id]))
	}
	b.Changed = slices.AppendSeq(b.Changed, maps.Keys(withoutConverted(ctx, r, entries, current)))
	slices.Sort(b.Changed)
	return w.err
}

// workingFiles returns the types of the working tree's files that the commit has too, and notes the others as changed.
// What Git ignores is among them, since the check reads it and the change decides what is ignored.
func (b *Base) workingFiles(entries map[string]entry) map[string]fs.FileMode {
	present := map[string]fs.FileMode{}
	// The files of a folder that can't be read count as deleted. The check says so if it needs them.
	_ = filepath.WalkDir(b.Top, func(path string, file fs.DirEntry, _ error) error {
		switch name, _ := below(b.Top, path); {
		case file == nil:
		case file.IsDir() && (file.Name() == ".git" || path == b.Folder):
			return filepath.SkipDir
		case file.IsDir() || file.Name() == ".git":
		case entries[name].id == "":
			b.Changed = append(b.Changed, name)
		default:
			present[name] = file.Type()
		}
		return nil
	})
	return present
}

// workingContent returns a file's content or a link's target, and false if the working tree has no such thing.
func (b *Base) workingContent(name string, present map[string]fs.FileMode, isLink bool) ([]byte, bool) {
	path := filepath.Join(b.Top, name)
	switch mode, found := present[name]; {
	case found && isLink:
		target, err := os.Readlink(path)
		return []byte(filepath.ToSlash(target)), err == nil
	case found && mode.IsRegular():
		content, err := os.ReadFile(path)
		return content, err == nil
	default:
		return nil, false
	}
}

// holds reports whether the entry has this content.
func (e entry) holds(content []byte) bool {
	digest := sha1.New() //nolint:gosec // As above.
	if len(e.id) == 2*sha256.Size {
		digest = sha256.New()
	}
	fmt.Fprintf(digest, "blob %d\x00", len(content))
	digest.Write(content)
	return hex.EncodeToString(digest.Sum(nil)) == e.id
}

// withoutConverted leaves out the files that no commit has changed, and that differ only in the line ends which Git
// gave them on checkout, as it does on Windows.
func withoutConverted(ctx context.Context, r repository, entries map[string]entry, differing map[string][]byte) map[string][]byte {
	var head map[string]entry
	maps.DeleteFunc(differing, func(name string, content []byte) bool {
		if !bytes.Contains(content, []byte("\r\n")) || !entries[name].holds(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))) {
			return false
		}
		if head == nil {
			head, _ = r.list(ctx, "HEAD") // Without it, the file counts as changed.
		}
		return head[name] == entries[name]
	})
	return differing
}
