package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"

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
	variants, name := manifest.Parse("", variant), u.name
	if built.OnUpgrade {
		name += ", on an upgrade"
	}
	for i, document := range documentsOf(built, u.shown(cmp.Or(built.File, u.anchor.File))) {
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
		u.rewrite(object, u.withMetadata(document, data, built.Hook), unknown)
		rendered := object.Rendered
		rendered.Unit, rendered.Locate = name, u.locator(object, built.File, u.anchor)
		rendered.Applying = u.plan.Apply
		if u.lacksParent && u.usesPatches {
			rendered.Partial = &manifest.Partial{Reason: patchesAdvice}
		}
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

func documentsOf(built build.Object, file string) []*manifest.Document {
	if built.IsJSON {
		return []*manifest.Document{manifest.FromJSON(file, built.YAML)}
	}
	return manifest.Parse(file, built.YAML)
}

func describeIfNamed(document *manifest.Document) string {
	if document.Name == "" {
		return ""
	}
	return describe(document)
}

func (u *unit) substituted(document *manifest.Document) (data []byte, unknown []manifest.Unknown, err error) {
	substitute := u.plan.Substitute
	if substitute == nil && u.lacksParent && u.usesVariables {
		substitute = flux.SubstituteUnknown
	}
	data, err = document.JSON()
	if err = cmp.Or(document.Err, err); err != nil || substitute == nil {
		return data, nil, err
	}
	return substitute(data, u.substitutions)
}

// rewrite gives an object a copy of its document whose content is data, with stand-ins for its encrypted values.
func (r *repository) rewrite(object *deploy.Object, data []byte, unknown []manifest.Unknown) {
	original := object.Document
	var fields map[string]any
	if mayBeEncrypted(data) && kjson.UnmarshalCaseSensitivePreserveInts(data, &fields) == nil && fields != nil {
		object.IsEncrypted = fields["sops"] != nil
		unknown = append(unknown, dropEncrypted(fields, original.Kind+" "+original.Name)...)
		data, _ = json.Marshal(fields) // It came from JSON.
	}
	object.Document = manifest.FromJSON(original.File, data)
	object.RepeatedKeys = original.RepeatedKeys
	object.Rendered = &manifest.Rendered{Unknown: unknown, Locate: func(path string) (string, int) {
		if original.Rendered != nil {
			return original.Rendered.Locate(path)
		}
		return original.File, original.Locate(path).Line
	}}
}

// withMetadata adds the namespace, the labels and the annotations that the deployer adds.
func (u *unit) withMetadata(document *manifest.Document, data []byte, isHook bool) []byte {
	added := metav1.ObjectMeta{Labels: u.plan.Labels, Annotations: u.plan.Annotations}
	if isHook && u.plan.OnHooks != nil {
		added = *u.plan.OnHooks
	}
	// Without its CRD, only a name that starts with "Cluster" hints that a custom kind has no namespace. The server
	// ignores a namespace on such a kind anyway.
	resource, _, builtin := kinds.History(document.GroupVersionKind())
	if namespaced := resource.Namespaced || !builtin && !strings.HasPrefix(document.Kind, "Cluster"); namespaced && document.Namespace == "" {
		added.Namespace = u.plan.Namespace
	}
	var fields map[string]json.RawMessage // The rest of the object may be large, and stays as it is.
	var metadata map[string]any
	if len(added.Namespace)+len(added.Labels)+len(added.Annotations) == 0 || json.Unmarshal(data, &fields) != nil ||
		kjson.UnmarshalCaseSensitivePreserveInts(fields["metadata"], &metadata) != nil || metadata == nil {
		return data
	}
	if added.Namespace != "" {
		metadata["namespace"] = added.Namespace
	}
	for field, entries := range map[string]map[string]string{"labels": added.Labels, "annotations": added.Annotations} {
		if metadata[field] == nil && len(entries) > 0 {
			metadata[field] = map[string]any{}
		}
		if own, isMap := metadata[field].(map[string]any); isMap {
			for key, value := range entries {
				own[key] = value
			}
		}
	}
	fields["metadata"], _ = json.Marshal(metadata) // It came from JSON.
	data, _ = json.Marshal(fields)
	return data
}

// markStandIns notes as unknown the stand-ins that came down from the deployer, as through its patches.
func (u *unit) markStandIns(object *deploy.Object) {
	var fields any
	if text, _ := object.JSON(); !bytes.Contains(text, []byte(manifest.StandIn)) || u.unknownCause() == "" || object.Decode(&fields) != nil {
		return
	}
	deploy.Rewrite(fields, func(path []string, text string) any {
		if strings.Contains(text, manifest.StandIn) && len(object.Causes(path...)) == 0 {
			object.Rendered.Unknown = append(slices.Clip(object.Rendered.Unknown), manifest.Unknown{Path: path, Cause: u.unknownCause()})
		}
		return text
	})
}
