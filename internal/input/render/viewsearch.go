package render

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// Search implements deploy.Cluster. It reads the files anew, since the scan keeps none that isn't a manifest.
func (v *view) Search(words ...string) map[string][]byte {
	starts := v.scope
	if v.inGit {
		starts = []string{v.top}
	}
	texts := map[string][]byte{}
	for _, start := range starts {
		// What can't be read has been reported by the scan, if it was asked for.
		_ = filepath.WalkDir(start, func(path string, entry fs.DirEntry, _ error) error {
			if entry == nil || entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules") {
				return filepath.SkipDir
			}
			text := v.searchable(path, entry)
			if slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) }) {
				texts[path] = text
			}
			return v.ctx.Err()
		})
	}
	return texts
}

// searchable returns the text of a YAML file, or nil for any other.
func (v *view) searchable(path string, entry fs.DirEntry) []byte {
	if extension := filepath.Ext(path); extension != ".yaml" && extension != ".yml" || !entry.Type().IsRegular() {
		return nil
	}
	if info, err := entry.Info(); err != nil || info.Size() > manifest.MaxDocumentBytes {
		return nil
	}
	text, _ := os.ReadFile(path) // An unreadable file holds no word.
	return text
}
