package render

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
)

// This file has the charts that nothing deploys, and the files of values for each environment that lie in their folders.

var environmentValues = regexp.MustCompile(`^(values[-._/].+|.+[-._]values)\.ya?ml$`)

// valuesOf returns a chart's files of values, other than values.yaml: those that are named like one, and any other YAML
// file without manifests that the user has named.
func (r *repository) valuesOf(chart string) (files []string) {
	for _, dir := range []string{chart, filepath.Join(chart, "values")} {
		entries, _ := os.ReadDir(dir) // An archive has none.
		for _, entry := range entries {
			if file := filepath.Join(dir, entry.Name()); environmentValues.MatchString(strings.TrimPrefix(r.name(file), r.name(chart)+"/")) {
				files = append(files, file)
			}
		}
	}
	for _, file := range r.scope {
		isYAML := slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(file)) && exists(file)
		isHelms := slices.Contains([]string{chartFile, "values.yaml", "requirements.yaml"}, filepath.Base(file)) || r.isChartPart(file)
		if isYAML && !isHelms && r.chartAround(file) == chart && len(r.raw[file]) == 0 && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return slices.DeleteFunc(files, func(file string) bool { return r.Ignore(r.shown(file)) })
}

func (r *repository) givesValuesFile() bool {
	return slices.ContainsFunc(r.Values, func(values build.Values) bool { return values.File != "" })
}

// followAll follows a root and, if it is a chart that the user gave no file for, a variant of it for each of its files of values.
func (r *repository) followAll(t *root) {
	if e := t.entries[0]; e.kind == chartEntry && e.values == "" && !r.givesValuesFile() {
		for _, file := range r.valuesOf(e.path) {
			t.variants = append(t.variants, &root{entries: t.entries, dir: t.dir, values: file})
		}
	}
	parallel.Each(append([]*root{t}, t.variants...), r.follow)
	for _, variant := range t.variants {
		maps.Copy(t.consumed, variant.consumed)
	}
	if t.values != "" { // Otherwise it would count as what deploys the chart.
		delete(t.consumed, t.dir)
	}
}

const valuesAdvice = "its chart may need values that weren't given; name the chart with --values or --set"

// excuseLackOfValues keeps a chart that was given no values from being refused for what it lacks. If it has files of values
// for environments, those renderings count in place of the one without any.
func (t *root) excuseLackOfValues() {
	partial := &manifest.Partial{Reason: valuesAdvice}
	if len(t.variants) > 0 {
		partial = &manifest.Partial{Reason: "it needs more than values.yaml, and its chart was checked with each other file of values", IsLeftOut: true}
	}
	for _, object := range t.units[0].objects {
		object.Rendered.Partial = partial
	}
	for _, u := range t.units {
		if u.needsValues && partial.IsLeftOut {
			u.gaps = []report.Gap{{Grade: report.LeftOut, About: report.AboutStep, What: u.name, Reason: partial.Reason}}
		}
	}
}

// lacksValues reports whether a root is a chart that the user gave no values for.
func (r *repository) lacksValues(t *root) bool {
	return t.entries[0].kind == chartEntry && (len(r.Values) == 0 || len(t.variants) > 0)
}

// unusedValues returns a gap for each file of values that was asked for, and that no unit was rendered with.
func (r *repository) unusedValues(consumed map[string]bool) (gaps []report.Gap) {
	for _, chart := range r.charts {
		for _, file := range slices.DeleteFunc(r.valuesOf(chart), func(file string) bool { return consumed[file] || !consumed[chart] || !r.inScope(file) }) {
			gaps = append(gaps, report.Gap{
				Grade: report.LeftOut, About: report.AboutFile, What: r.shown(file),
				Reason: "its chart was rendered without these values; name the file to render it with them",
			})
		}
	}
	return gaps
}

func (r *repository) isLibrary(dir string) bool {
	var chart struct{ Type string }
	file, err := deploy.Resolve(r.top, filepath.Join(dir, chartFile))
	return err == nil && yaml.Unmarshal([]byte(strings.Join(r.lines(file), "\n")), &chart) == nil && chart.Type == "library"
}
