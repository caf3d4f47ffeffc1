// Package schemas finds the schema of a custom kind in catalogs of JSON schemas, such as kubeconform reads,
// and turns it back into the schema of a CRD.
package schemas

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/vapmirror/vapmirror/internal/util/memo"
)

const (
	kubeconformLayout = "/{{.NormalizedKubernetesVersion}}-standalone{{.StrictSuffix}}/{{.ResourceKind}}{{.KindSuffix}}.json"
	catalogLayout     = "/{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json"

	// Public is the location of the catalog that most people use.
	Public = "https://raw.githubusercontent.com/datreeio/CRDs-catalog/main" + catalogLayout
)

// ErrMissing means that no location has a schema for the kind.
var ErrMissing = errors.New("no location has its schema")

// Options give the values of a location's variables that don't depend on the kind.
type Options struct {
	// KubernetesVersion is as the user wrote it, or "" if none was given.
	KubernetesVersion string
	Strict            bool
}

// Locations are the places in which to look for schemas, in order. They are safe for concurrent use, and
// read each schema once.
type Locations struct {
	templates []*template.Template
	options   Options
	// missingFolder is the first folder of a location that doesn't exist. It is probably a typo, so errors name it.
	missingFolder string
	found         memo.Map[schema.GroupVersionKind, *apiextensionsv1.JSONSchemaProps]
}

// New takes locations as kubeconform does: a template that ends in "json", or else a folder or a URL with
// schemas below it.
func New(locations []string, options Options) (*Locations, error) {
	l := &Locations{options: options}
	for _, location := range locations {
		texts := []string{location}
		switch {
		case location == "":
			return nil, errors.New("it is empty")
		case location == "default": // That stands for the built-in kinds, which need no schema here.
			continue
		case !strings.HasSuffix(location, "json") && !strings.Contains(location, ".json?"):
			folder := strings.TrimSuffix(location, "/")
			texts = []string{folder + kubeconformLayout, folder + catalogLayout}
		}
		fixed, _, _ := strings.Cut(texts[0], "{{")
		if _, err := os.Stat(filepath.Dir(fixed)); l.missingFolder == "" && !strings.Contains(fixed, "://") && errors.Is(err, fs.ErrNotExist) {
			l.missingFolder = filepath.Dir(fixed)
		}
		for _, text := range texts {
			parsed, err := template.New("location").Option("missingkey=error").Parse(text)
			if err == nil {
				_, err = l.expand(parsed, schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Example"})
			}
			if err != nil {
				return nil, err
			}
			l.templates = append(l.templates, parsed)
		}
	}
	return l, nil
}

// Find returns the schema of the first location that has one, or ErrMissing. Any other failure ends the search, since a
// later location's schema may not be the one that the user meant. Callers share the schema, and must not modify it.
func (l *Locations) Find(ctx context.Context, gvk schema.GroupVersionKind) (*apiextensionsv1.JSONSchemaProps, error) {
	// The names go into a path or a URL, where characters such as "/" would change its meaning. No CRD can have a name
	// that fails these checks.
	if len(slices.Concat(validation.IsDNS1123Subdomain(gvk.Group), validation.IsDNS1035Label(gvk.Version), validation.IsDNS1035Label(strings.ToLower(gvk.Kind)))) > 0 {
		return nil, ErrMissing
	}
	return l.found.Get(gvk, func() (*apiextensionsv1.JSONSchemaProps, error) {
		for _, location := range l.templates {
			place, err := l.expand(location, gvk)
			if err != nil {
				return nil, err
			}
			data, err := read(ctx, place)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			var props *apiextensionsv1.JSONSchemaProps
			if err == nil {
				props, err = Convert(data)
			}
			if err != nil {
				return nil, fmt.Errorf("the schema %s can't be used: %w", withoutCredentials(place), err)
			}
			return props, nil
		}
		if l.missingFolder != "" {
			return nil, fmt.Errorf("no location has its schema, and the folder %s doesn't exist", l.missingFolder)
		}
		return nil, ErrMissing
	})
}

func (l *Locations) expand(location *template.Template, gvk schema.GroupVersionKind) (string, error) {
	shortGroup, _, _ := strings.Cut(gvk.Group, ".")
	variables := map[string]string{
		"Group": gvk.Group, "ResourceKind": strings.ToLower(gvk.Kind), "ResourceAPIVersion": gvk.Version,
		"KindSuffix": "-" + shortGroup + "-" + gvk.Version, "NormalizedKubernetesVersion": "master", "StrictSuffix": "",
	}
	if version := strings.TrimPrefix(l.options.KubernetesVersion, "v"); version != "" && version != "master" {
		if strings.Count(version, ".") == 1 {
			version += ".0"
		}
		variables["NormalizedKubernetesVersion"] = "v" + version
	}
	if l.options.Strict {
		variables["StrictSuffix"] = "-strict"
	}
	var place strings.Builder
	err := location.Execute(&place, variables)
	return place.String(), err
}
