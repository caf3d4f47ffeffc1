package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/input/render/flux"
	"github.com/vapmirror/vapmirror/internal/report"
)

// add adds the documents of a build to the unit, changed as their deployer changes them before it applies them. variant
// is the same output from a build with other stand-ins, or nil. A value that differs between the two is unknown.
func (u *unit) add(built build.Object, variant []byte, edits []deploy.Place) {
	if !deploy.Within(u.top, built.File) {
		built.File = ""
	}
	variants := manifest.Parse("", variant)
	for i, document := range manifest.Parse(u.shown(cmp.Or(built.File, u.anchor.File)), built.YAML) {
		object := &deploy.Object{Document: document, Origin: built.File, Edits: edits}
		if built.File == "" && u.deployer != nil && u.deployer.Origin != "" {
			object.Origin = u.deployer.Origin
		}
		if strings.HasPrefix(document.Kind, sopsMark) {
			u.gaps = append(u.gaps, report.Gap{Grade: report.NotChecked, About: report.AboutFile, What: document.File, Reason: "even its kind is encrypted; encrypt only data and stringData"})
			continue
		}
		data, unknown, err := u.substituted(document)
		if err != nil {
			u.addError(deploy.Place{File: cmp.Or(built.File, u.anchor.File)}, strings.TrimPrefix(cmp.Or(describeIfNamed(document), built.Source)+": "+err.Error(), ": "))
			continue
		}
		var own, other any
		if i < len(variants) && document.Decode(&own) == nil && variants[i].Decode(&other) == nil {
			for _, path := range deploy.Differences(own, other) {
				unknown = append(unknown, manifest.Unknown{Path: path, Cause: u.unknownCause()})
			}
		}
		object.Document = u.rewritten(object, data, unknown, func(fields map[string]any) { u.addMetadata(document, fields) })
		rendered := object.Rendered
		rendered.Unit, rendered.Locate = u.name, u.locator(object, built.File, u.anchor)
		rendered.Applying = u.plan.Apply
		u.markStandIns(object)
		if u.plan.Handle != nil {
			skipped, err := u.plan.Handle(object)
			if err != nil {
				u.addError(u.placeOf(object), describe(object.Document)+": "+err.Error())
			} else if skipped != "" {
				u.gaps = append(u.gaps, report.Gap{Grade: report.LeftOut, About: report.AboutStep, What: describe(object.Document) + " in " + u.name, Reason: skipped})
				continue
			}
		}
		u.objects = append(u.objects, object)
	}
}

func describeIfNamed(document *manifest.Document) string {
	if document.Name == "" {
		return ""
	}
	return describe(document)
}

func (u *unit) substituted(document *manifest.Document) (data []byte, unknown []manifest.Unknown, err error) {
	substitute := u.plan.Substitute
	if substitute == nil && u.guessVariables {
		substitute = flux.SubstituteUnknown
	}
	data, err = document.JSON()
	if err = cmp.Or(document.Err, err); err != nil || substitute == nil || !bytes.Contains(data, []byte("$")) {
		return data, nil, err
	}
	if data, unknown, err = substitute(data); err == nil {
		data, err = yaml.YAMLToJSON(data)
	}
	return data, unknown, err
}

// rewritten returns a copy of an object's document whose content is data, after change has edited it and stand-ins have
// replaced its encrypted values.
func (r *repository) rewritten(object *deploy.Object, data []byte, unknown []manifest.Unknown, change func(fields map[string]any)) *manifest.Document {
	original := object.Document
	var fields map[string]any
	if kjson.UnmarshalCaseSensitivePreserveInts(data, &fields) == nil && fields != nil {
		change(fields)
		if mayBeEncrypted(data) {
			unknown = append(unknown, dropEncrypted(fields, original.Kind+" "+original.Name)...)
		}
		data, _ = json.Marshal(fields) // It came from JSON.
	}
	document := manifest.FromJSON(original.File, data)
	document.RepeatedKeys = original.RepeatedKeys
	document.Rendered = &manifest.Rendered{Unknown: unknown, Locate: func(path string) (string, int) {
		if original.Rendered != nil {
			return original.Rendered.Locate(path)
		}
		return original.File, original.Locate(path).Line
	}}
	return document
}

// addMetadata adds the namespace, the labels and the annotations that the deployer adds.
func (u *unit) addMetadata(document *manifest.Document, fields map[string]any) {
	metadata, isMap := fields["metadata"].(map[string]any)
	if !isMap {
		return
	}
	// Without its CRD, only a name that starts with "Cluster" hints that a custom kind has no namespace. The server
	// ignores a namespace on such a kind anyway.
	resource, _, builtin := kinds.History(document.GroupVersionKind())
	if namespaced := resource.Namespaced || !builtin && !strings.HasPrefix(document.Kind, "Cluster"); namespaced && document.Namespace == "" && u.plan.Namespace != "" {
		metadata["namespace"] = u.plan.Namespace
	}
	for field, added := range map[string]map[string]string{"labels": u.plan.Labels, "annotations": u.plan.Annotations} {
		if len(added) == 0 {
			continue
		}
		if metadata[field] == nil {
			metadata[field] = map[string]any{}
		}
		if own, isMap := metadata[field].(map[string]any); isMap {
			for key, value := range added {
				own[key] = value
			}
		}
	}
}

// markStandIns notes as unknown the stand-ins that came down from the deployer, as through its patches.
func (u *unit) markStandIns(object *deploy.Object) {
	var fields any
	if u.unknownCause() == "" || object.Decode(&fields) != nil {
		return
	}
	deploy.Rewrite(fields, func(path []string, text string) any {
		if strings.Contains(text, manifest.StandIn) && len(object.Causes(path...)) == 0 {
			object.Rendered.Unknown = append(slices.Clip(object.Rendered.Unknown), manifest.Unknown{Path: path, Cause: u.unknownCause()})
		}
		return text
	})
}
