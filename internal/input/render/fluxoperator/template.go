package fluxoperator

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"text/template"

	sprig "github.com/go-task/slim-sprig/v3"
	"github.com/gosimple/slug"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// undecided says that a template's output can't be trusted, since an unknown value may have changed its shape.
type undecided string

func (u undecided) Error() string { return string(u) }

// source is one template of a ResourceSet.
type source struct {
	name, text string
	// single says that it is an entry of `resources`, which gives exactly one object.
	single bool
	// plain and watched are parsed when they are first needed. Both read current.
	plain, watched *template.Template
	current        input
}

// functions are those that the operator gives a template.
func (s *source) functions() template.FuncMap {
	all := sprig.HermeticTxtFuncMap()
	all["inputs"] = func() any { return s.current }
	all["slugify"] = func(text string) string {
		// The library has only global settings. A worker does one task at a time.
		slug.MaxLength, slug.EnableSmartTruncate = 63, true
		return slug.Make(text)
	}
	all["mustToYaml"] = func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return string(text), err
	}
	all["toYaml"] = func(value any) string {
		text, _ := yaml.Marshal(value) // It gives an empty text instead of an error.
		return string(text)
	}
	return all
}

func (s *source) execute(fields input, watching bool) (string, error) {
	parsed := &s.plain
	if watching {
		parsed = &s.watched
	}
	if *parsed == nil {
		t, err := template.New(s.name).Delims("<<", ">>").Funcs(s.functions()).Option("missingkey=error").Parse(s.text)
		if err != nil {
			return "", err
		}
		if watching {
			watch(t, s.functions())
		}
		*parsed = t
	}
	s.current = fields
	var output strings.Builder
	err := (*parsed).Execute(&output, nil)
	return output.String(), err
}

// run fills in the template for one input.
func (s *source) run(fields input) (string, error) {
	if !hasStandIn(s.text) && !holdsStandIn(fields) {
		return s.execute(fields, false)
	}
	output, err := s.execute(fields, true)
	if err == nil {
		return output, nil
	}
	if reason, found := errors.AsType[undecided](err); found {
		return "", undecided(s.name + " " + string(reason))
	}
	_, plainErr := s.execute(fields, false) // Its message quotes the template as it was written.
	if plainErr != nil && !hasStandIn(s.text) && !holdsStandIn(withoutIDs(fields)) {
		return "", plainErr
	}
	if plainErr != nil {
		err = plainErr
	}
	return "", undecided("with a stand-in, " + err.Error())
}

// withoutIDs leaves out the unknown ids. The real ones are texts too, so their stand-ins make no template fail.
func withoutIDs(fields input) input {
	kept := maps.Clone(fields)
	for key, value := range fields {
		if text, isText := value.(string); isText && key == "id" && strings.HasPrefix(text, idPrefix) {
			delete(kept, key)
		} else if nested, isMap := value.(input); isMap {
			kept[key] = withoutIDs(nested)
		}
	}
	return kept
}

// objects returns what the template gives for one input, and describes the documents that the operator drops.
func (s *source) objects(fields input) (objects []*unstructured.Unstructured, dropped []string, err error) {
	output, err := s.run(fields)
	if err != nil {
		return nil, nil, err
	}
	documents, err := s.read(output)
	if err != nil && hasStandIn(output) {
		return nil, nil, undecided(fmt.Sprintf("with a stand-in, %s gives no valid object", s.name))
	} else if err != nil {
		return nil, nil, fmt.Errorf("%s gives no valid object: %w", s.name, err)
	}
	for _, object := range documents {
		isComplete := object.GetName() != "" && object.GetAPIVersion() != ""
		switch {
		case hasStandIn(object.GetAPIVersion()+object.GetKind()) || !isComplete && holdsStandIn(object.Object):
			return nil, nil, undecided(s.name + " gives an object whose kind or name is unknown")
		case !isComplete && s.single:
			return nil, nil, fmt.Errorf("%s gives a %s that lacks a name or an apiVersion", s.name, object.GetKind())
		case !isComplete:
			dropped = append(dropped, fmt.Sprintf("a %s that lacks a name or an apiVersion, which the operator drops", object.GetKind()))
		case !s.single && object.GroupVersionKind().Group == "kustomize.config.k8s.io" && strings.EqualFold(object.GetKind(), "Kustomization"):
			dropped = append(dropped, "a kustomization of Kustomize, which the operator drops")
		default:
			objects = append(objects, object)
		}
	}
	return objects, dropped, nil
}

// read decodes a template's output. Of an entry of `resources` only the first document counts.
func (s *source) read(output string) (objects []*unstructured.Unstructured, err error) {
	decoder := utilyaml.NewYAMLOrJSONDecoder(strings.NewReader(output), 2048)
	for {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(object)
		switch {
		case s.single:
			return []*unstructured.Unstructured{object}, err
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, err
		case object.IsList():
			list, err := object.ToList()
			if err != nil {
				return nil, err
			}
			for i := range list.Items {
				objects = append(objects, &list.Items[i])
			}
		case len(object.Object) > 0:
			objects = append(objects, object)
		}
	}
}
