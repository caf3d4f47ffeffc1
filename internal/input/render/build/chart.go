package build

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/ignore"
)

// chartLoader loads a chart with its dependencies. Helm's own loader follows links to anywhere, and forgets where a
// file came from.
type chartLoader struct {
	*workspace
	// origins holds the local file of each template and CRD. Helm copies a chart for each alias, but not its files.
	origins map[*common.File]string
	// loading holds the folders of the charts that depend on the one being loaded.
	loading []string
}

func (l *chartLoader) load(c Chart) (*chart.Chart, error) {
	source, isRemote := c.remote()
	if !isRemote {
		return l.loadPath(c.Path)
	}
	got, err := l.need(source)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(got.Path)
	if err != nil {
		return nil, err
	}
	return l.loadArchive(data, "")
}

func (l *chartLoader) loadPath(name string) (*chart.Chart, error) {
	info, err := l.stat(name)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		c, err := l.loadDir(name)
		return c, at(err, l.local(filepath.Join(name, chartutil.ChartfileName)))
	}
	data, err := l.readFile(name)
	if err != nil {
		return nil, err
	}
	return l.loadArchive(data, l.local(name))
}

func (l *chartLoader) loadArchive(data []byte, origin string) (*chart.Chart, error) {
	files, err := archive.LoadArchiveFiles(bytes.NewReader(data))
	if err != nil {
		return nil, at(err, origin)
	}
	return l.assemble(files, func(string) string { return origin })
}

func (l *chartLoader) loadDir(dir string) (*chart.Chart, error) {
	resolved, err := l.resolve(dir)
	if err != nil {
		return nil, err
	}
	if slices.Contains(l.loading, resolved) {
		return nil, fmt.Errorf("the chart %s depends on itself", l.describe(dir))
	}
	l.loading = append(l.loading, resolved)
	defer func() { l.loading = l.loading[:len(l.loading)-1] }()
	l.record(&l.read.Dirs, dir)

	text, err := l.readFile(filepath.Join(dir, ignore.HelmIgnore))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	rules, err := ignore.Parse(bytes.NewReader(text))
	if err != nil {
		return nil, at(err, l.local(filepath.Join(dir, ignore.HelmIgnore)))
	}
	rules.AddDefaults()
	walk := chartWalk{workspace: l.workspace, top: dir, rules: rules}
	if err := walk.visit("", nil); err != nil {
		return nil, err
	}
	c, err := l.assemble(walk.files, func(name string) string { return l.local(filepath.Join(dir, name)) })
	if err != nil {
		return nil, err
	}
	return c, l.addDependencies(c, dir)
}

// assemble makes a chart of its files. It takes the subcharts apart itself, to keep track of their origins.
func (l *chartLoader) assemble(files []*archive.BufferedFile, origin func(name string) string) (*chart.Chart, error) {
	var own []*archive.BufferedFile
	subcharts := map[string][]*archive.BufferedFile{}
	for _, file := range files {
		rest, vendored := strings.CutPrefix(file.Name, "charts/")
		name, rest, inFolder := strings.Cut(rest, "/")
		switch {
		case !vendored || path.Ext(file.Name) == ".prov":
			own = append(own, file)
		case strings.IndexAny(name, "_.") != 0 && (inFolder || path.Ext(name) == ".tgz"):
			subcharts[name] = append(subcharts[name], &archive.BufferedFile{Name: rest, Data: file.Data})
		}
	}
	c, err := loader.LoadFiles(own)
	if err != nil {
		if strings.HasPrefix(err.Error(), "cannot load "+chartutil.ValuesfileName) {
			return nil, at(err, origin(chartutil.ValuesfileName))
		}
		return nil, at(err, origin(chartutil.ChartfileName))
	}
	for _, file := range slices.Concat(c.Templates, c.Files) {
		l.origins[file] = origin(file.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(subcharts)) {
		var subchart *chart.Chart
		if files := subcharts[name]; files[0].Name == "" {
			subchart, err = l.loadArchive(files[0].Data, origin("charts/"+name))
		} else {
			subchart, err = l.assemble(files, func(file string) string { return origin(path.Join("charts", name, file)) })
		}
		if err != nil {
			return nil, fmt.Errorf("in the subchart %s: %w", name, err)
		}
		c.AddDependency(subchart)
	}
	return c, nil
}
