package build

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/ignore"
)

// chartWalk collects the files of a chart's folder. Like Helm it follows symbolic links, but only within the workspace.
type chartWalk struct {
	*workspace
	top   string
	rules *ignore.Rules
	files []*archive.BufferedFile
	size  int
}

// visit collects the files below a folder of the chart. The real paths of the folders above it are in above.
func (c *chartWalk) visit(folder string, above []string) error {
	dir, err := c.resolve(filepath.Join(c.top, folder))
	if err != nil {
		return err
	}
	if slices.Contains(above, dir) {
		return fmt.Errorf("%s is a link to a folder that holds it", filepath.Join(c.top, folder))
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if entry.Name() == ".git" || c.rules.Ignore(name, info) {
			continue
		}
		file := filepath.Join(c.top, name)
		if c.artifact != nil && (info.Mode()&os.ModeSymlink != 0 || !info.IsDir() && c.isIgnored(file)) {
			continue
		}
		if info.Mode()&os.ModeSymlink != 0 {
			if info, err = c.stat(file); err != nil {
				return err
			}
		}
		switch {
		case c.rules.Ignore(name, info):
		case info.IsDir():
			err = c.visit(name, append(above, dir))
		default:
			err = c.add(name, file)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *chartWalk) add(name, file string) error {
	data, err := c.readFile(file)
	if err != nil {
		return err
	}
	c.size += len(data)
	if c.size > maxFile {
		return fmt.Errorf("the chart is larger than the limit of %d MiB", maxFile>>20)
	}
	if path.Base(name) == "Chart.yaml" {
		c.record(&c.read.Dirs, filepath.Dir(file))
	}
	c.files = append(c.files, &archive.BufferedFile{Name: name, Data: bytes.TrimPrefix(data, []byte("\ufeff"))})
	return nil
}
