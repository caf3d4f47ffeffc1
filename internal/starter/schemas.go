package starter

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"

	embedded "github.com/vapmirror/vapmirror/config"
)

// SchemasFolder is hidden, so that no tool which reads a folder of manifests takes a schema for one.
const SchemasFolder = ".schemas"

// WriteSchemas writes the JSON Schemas of our files into a folder, in place of any that are there, and returns their names.
func WriteSchemas(folder string) (names []string, err error) {
	paths, err := fs.Glob(embedded.Schemas, "schemas/*")
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(folder, 0o777); err != nil { //nolint:gosec // As for any file of a repository, the umask decides.
		return nil, err
	}
	for _, from := range paths {
		data, err := embedded.Schemas.ReadFile(from)
		if err != nil {
			return nil, err
		}
		if err := os.WriteFile(filepath.Join(folder, path.Base(from)), data, 0o666); err != nil { //nolint:gosec // The same.
			return nil, err
		}
		names = append(names, path.Base(from))
	}
	return names, nil
}

// withSchema puts the comment that names a file's schema for an editor before it, if its kind has one.
func withSchema(data []byte) []byte {
	var object struct {
		Kind string `json:"kind"`
	}
	_ = yaml.Unmarshal(data, &object) // A file that is no object has no schema.
	name := strings.ToLower(object.Kind) + ".json"
	if _, err := fs.Stat(embedded.Schemas, "schemas/"+name); err != nil {
		return data
	}
	return append([]byte("# yaml-language-server: $schema="+SchemasFolder+"/"+name+"\n"), data...)
}
