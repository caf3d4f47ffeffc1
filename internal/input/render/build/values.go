package build

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"
)

func (w *workspace) mergeValues(c *chart.Chart, sources []Values) (map[string]any, error) {
	merged := map[string]any{}
	for _, source := range sources {
		var err error
		switch {
		case source.Set != "":
			err = strvals.ParseInto(source.Set, merged)
		case source.SetString != "":
			err = strvals.ParseIntoString(source.SetString, merged)
		case source.SetLiteral != "":
			err = strvals.ParseLiteralInto(source.SetLiteral, merged)
		default:
			var values map[string]any
			values, err = w.loadValues(c, source)
			merged = loader.MergeMaps(merged, values)
		}
		if err != nil && (!source.Optional || !errors.Is(err, fs.ErrNotExist)) {
			if errors.Is(err, fs.ErrNotExist) {
				err = &Error{Message: err.Error(), OfValues: true}
			}
			return nil, fmt.Errorf("can't read the values: %w", err)
		}
	}
	return merged, nil
}

func (w *workspace) loadValues(c *chart.Chart, source Values) (map[string]any, error) {
	text := []byte(source.YAML)
	var err error
	switch {
	case source.Flux != nil:
		return source.Flux.merge()
	case source.ChartFile != "":
		text, err = chartFile(c, source.ChartFile)
	case source.File != "" && source.Root == "":
		text, err = os.ReadFile(source.File)
	case source.File != "":
		if _, err = w.allow(source.Root, ""); err == nil {
			text, err = w.readFile(source.File)
		}
	}
	if err != nil {
		return nil, err
	}
	values, err := loader.LoadValues(bytes.NewReader(text))
	return values, at(err, source.File)
}

func chartFile(c *chart.Chart, name string) ([]byte, error) {
	for _, file := range c.Raw {
		if file.Name == path.Clean(name) {
			return file.Data, nil
		}
	}
	return nil, fmt.Errorf("%s in the chart %s: %w", name, c.Name(), fs.ErrNotExist)
}

// validateValues checks values against the values.schema.json of a chart and its subcharts. Helm's own check would
// follow a $ref to any file or URL.
func (w *workspace) validateValues(c *chart.Chart, values map[string]any) error {
	if c.Schema != nil {
		if err := w.validateAgainst(c.Schema, values); err != nil {
			return &Error{Message: fmt.Sprintf("the values don't meet the schema of the chart %s: %v", c.Name(), err), OfValues: true}
		}
	}
	for _, subchart := range c.Dependencies() {
		// Helm has already refused a subchart's values that aren't a map.
		if own, ok := values[subchart.Name()].(map[string]any); ok {
			if err := w.validateValues(subchart, own); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *workspace) validateAgainst(text []byte, values map[string]any) error {
	const location = "file:///values.schema.json"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(schemaLoader{w})
	if err := compiler.AddResource(location, document); err != nil {
		return err
	}
	schema, err := compiler.Compile(location)
	if err != nil {
		return err
	}
	if err := schema.Validate(values); err != nil {
		_, details, _ := strings.Cut(err.Error(), "\n") // The first line names the made-up location.
		return errors.New(details)
	}
	return nil
}

// schemaLoader loads what a schema refers to.
type schemaLoader struct{ *workspace }

func (l schemaLoader) Load(address string) (any, error) {
	if strings.HasPrefix(address, "urn:") {
		return true, nil // Helm lets any value pass.
	}
	if !isHTTP(address) {
		return nil, errors.New("a chart's schema can refer only to itself, and to http and https URLs")
	}
	got, err := l.need(remote{URL: address})
	if err != nil {
		return nil, err
	}
	return jsonschema.UnmarshalJSON(bytes.NewReader(got.Data))
}
