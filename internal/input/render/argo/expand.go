package argo

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// expandTask runs a whole ApplicationSet in a worker, since a template can take any time and memory.
const expandTask = "argo expand"

// fields is a decoded JSON object.
type fields = map[string]any

type applicationSet struct {
	GoTemplate        bool     `json:"goTemplate"`
	GoTemplateOptions []string `json:"goTemplateOptions"`
	Generators        []fields `json:"generators"`
	Template          fields   `json:"template"`
	TemplatePatch     string   `json:"templatePatch"`
	SyncPolicy        struct {
		PreserveResourcesOnDeletion bool `json:"preserveResourcesOnDeletion"`
	} `json:"syncPolicy"`
}

// expansionRequest holds a set, and what earlier rounds have asked for.
type expansionRequest struct {
	Set          applicationSet
	Namespace    string
	Repositories []repository
	NewGlobbing  bool
	Clusters     *clusterList
}

// expansion is a worker's answer. If it needs anything, the rest is incomplete.
type expansion struct {
	NeedsRepositories []revision
	NeedsClusters     bool
	Generators        []generated
	// Unchecked says why there may be other Applications.
	Unchecked []string
	Read      []string
}

// generated is what one of the set's generators gives.
type generated struct {
	Applications []json.RawMessage
	Failure      *failure
}

// expander expands one set.
type expander struct {
	expansionRequest
	*filler
	result expansion
	// names holds those of the Applications so far, and listings the content of each repository that was walked.
	names    map[string]bool
	listings map[string]*listing
	// folders holds a file of each folder that a generator matched and that no Application deploys. A change is known by
	// its files, so that file stands for the folder's being there.
	folders map[string]string
}

func expand(request expansionRequest) (*expansion, error) {
	filler, err := newFiller(request.Set.GoTemplate, request.Set.GoTemplateOptions)
	if err != nil {
		return nil, err
	}
	e := &expander{expansionRequest: request, filler: filler, names: map[string]bool{}, listings: map[string]*listing{}, folders: map[string]string{}}
	for _, generator := range request.Set.Generators {
		applications, err := e.applications(generator)
		e.result.Generators = append(e.result.Generators, generated{applications, failureOf(err)})
	}
	e.result.Read = slices.AppendSeq(e.result.Read, maps.Values(e.folders))
	slices.Sort(e.result.Read)
	e.result.Read = slices.Compact(e.result.Read)
	return &e.result, nil
}

// applications returns those that can be made, and the first reason why another can't.
func (e *expander) applications(generator fields) (applications []json.RawMessage, first error) {
	all, err := e.generate(generator, nil)
	if err != nil || e.result.NeedsClusters || len(e.result.NeedsRepositories) > 0 {
		return nil, err
	}
	template := e.Set.Template
	for _, settings := range generator {
		own, _ := settings.(fields)
		if over, has := own["template"].(fields); has {
			template = overlaid(template, over)
		}
	}
	for _, values := range all {
		application, err := e.application(template, values)
		if application != nil {
			applications = append(applications, application)
		}
		if first == nil {
			first = err
		}
	}
	return applications, first
}

// overlaid returns a set's template under a generator's own, in which an empty value overrides nothing.
func overlaid(template, over fields) fields {
	merged := fields{}
	maps.Copy(merged, template)
	for key, value := range over {
		list, isList := value.([]any)
		child, isMap := value.(fields)
		switch {
		case isMap && key != "valuesObject": // To Argo CD, a chart's values are one value.
			under, _ := merged[key].(fields)
			merged[key] = overlaid(under, child)
		case isMap, len(list) > 0, merged[key] == nil:
			merged[key] = value
		case !isList && value != nil && value != "" && value != false && value != 0.0:
			merged[key] = value
		}
	}
	return merged
}

func (e *expander) application(template fields, values parameters) (json.RawMessage, error) {
	filled, err := e.fillAll(template, values, nil)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{Object: fields{"spec": filled["spec"], "metadata": ownMetadata(filled)}}
	if len(values) > 0 && len(object.GetFinalizers()) == 0 && !e.Set.SyncPolicy.PreserveResourcesOnDeletion {
		object.SetFinalizers([]string{"resources-finalizer.argocd.argoproj.io"})
	}
	if e.Set.TemplatePatch != "" {
		if err := e.patch(object, values); err != nil {
			return nil, fmt.Errorf("templatePatch: %w", err)
		}
	}
	object.SetGroupVersionKind(Applications.WithVersion("v1alpha1"))
	object.SetNamespace(e.Namespace)
	text, err := json.Marshal(object.Object)
	name := object.GetName()
	if err == nil && e.names[name] && !strings.Contains(name, manifest.StandIn) {
		err = fmt.Errorf("it gives two Applications the name %s", name)
	}
	e.names[name] = true
	dir, _, _ := unstructured.NestedString(object.Object, "spec", "source", "path")
	delete(e.folders, dir)
	return text, err
}

// ownMetadata returns the part of a template's metadata that an Application gets.
func ownMetadata(template fields) fields {
	metadata, _ := template["metadata"].(fields)
	own := fields{}
	for _, key := range []string{"name", "labels", "annotations", "finalizers"} {
		if metadata[key] != nil {
			own[key] = metadata[key]
		}
	}
	return own
}
