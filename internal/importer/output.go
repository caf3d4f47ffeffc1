package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/importer/converted"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/yamlout"
)

// file is one file of the output. Its path is relative to the folder, with slashes.
type file struct {
	path    string
	content []byte
}

// pathOf returns where a part is written. Each has its own file, since an expected result is about one rule.
func pathOf(part converted.Part) string {
	if part.Rule != nil {
		return "policies/" + part.Rule.Metadata.Name + ".rule.yaml"
	}
	return "policies/" + part.Policy.Name + ".policy.yaml"
}

// policyFiles gives each mirror a file of its own, since kubectl applies that while a rule must be rendered.
func (r *Result) policyFiles() (files []file, err error) {
	for _, p := range r.Converted() {
		from := "From " + titleOf(p.Source) + "."
		comments := []string{from}
		for _, note := range p.Notes {
			comments = append(comments, "Note: "+note)
		}
		for _, part := range p.Parts {
			var values []any
			for _, o := range objectsOf(part) {
				path := "policies/" + o.meta.Name + ".mirror.yaml"
				if o.kind != kinds.Mirrors.Kind {
					values = append(values, o.value)
				} else if !slices.ContainsFunc(files, func(f file) bool { return f.path == path }) {
					f, err := fileOf(path, []any{o.value}, from)
					if err != nil {
						return nil, err
					}
					files = append(files, f)
				}
			}
			f, err := fileOf(pathOf(part), values, comments...)
			if err != nil {
				return nil, err
			}
			files = append(files, f)
		}
	}
	return files, nil
}

func fileOf[T any](path string, objects []T, comments ...string) (file, error) {
	var text bytes.Buffer
	for _, c := range comments {
		text.WriteString(comment(c))
	}
	err := yamlout.Write(&text, objects)
	return file{path, text.Bytes()}, err
}

// comment returns text as lines of a YAML comment, whatever it holds.
func comment(text string) string {
	const width = 120
	lines := []string{"#"}
	for word := range strings.FieldsSeq(report.Printable(text)) {
		if last := lines[len(lines)-1]; len(last) > 1 && len(last)+len(word) >= width {
			lines = append(lines, "#  ")
		}
		lines[len(lines)-1] += " " + word
	}
	return strings.Join(lines, "\n") + "\n"
}

// Write writes the converted policies as one stream of YAML.
func (r *Result) Write(w io.Writer) error {
	files, err := r.policyFiles()
	if err != nil {
		return err
	}
	var contents [][]byte
	for _, f := range files {
		contents = append(contents, f.content)
	}
	_, err = w.Write(bytes.Join(contents, []byte("---\n")))
	return err
}

// WriteFolder writes the policies into policies/ and their RuleTests into tests/. It replaces no file, since the output is
// meant to be kept and edited.
func (r *Result) WriteFolder(folder string) error {
	files, err := r.policyFiles()
	if err != nil {
		return err
	}
	if r.Proof != nil {
		files = slices.Concat(files, r.Proof.files)
	}
	for _, f := range files {
		path := filepath.Join(folder, filepath.FromSlash(f.path))
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists, so nothing was written; remove it, or choose another folder", path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, f := range files {
		path := filepath.Join(folder, filepath.FromSlash(f.path))
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil { //nolint:gosec // The umask decides.
			return err
		}
		if err := os.WriteFile(path, f.content, 0o666); err != nil { //nolint:gosec // The umask decides.
			return err
		}
	}
	return nil
}
