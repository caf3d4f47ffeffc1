package importer

import (
	"encoding/json"
	"path"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/importer/converted"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// object is one document of the output.
type object struct {
	kind  string
	meta  *metav1.ObjectMeta
	value any
}

// objectsOf returns a part's objects in the order in which they should be installed.
func objectsOf(part converted.Part) (objects []object) {
	for _, mirror := range part.Mirrors {
		objects = append(objects, object{kinds.Mirrors.Kind, &mirror.ObjectMeta, mirror})
	}
	if part.Rule != nil {
		objects = append(objects, object{"SplitRule", &part.Rule.Metadata, part.Rule})
	}
	if part.Policy != nil {
		objects = append(objects, object{kinds.Policies.Kind, &part.Policy.ObjectMeta, part.Policy})
	}
	for _, binding := range part.Bindings {
		objects = append(objects, object{kinds.Bindings.Kind, &binding.ObjectMeta, binding})
	}
	if part.Waivers != nil {
		objects = append(objects, object{"Waivers", &part.Waivers.Metadata, part.Waivers})
	}
	return objects
}

// finish gives each object its kind and its source, and lays out its CEL.
func finish(p *converted.Policy) {
	from := path.Join(p.Source.GroupVersionKind().GroupKind().String(), p.Source.Namespace, p.Source.Name)
	for _, part := range p.Parts {
		setKinds(part)
		for _, o := range objectsOf(part) {
			metav1.SetMetaDataAnnotation(o.meta, v1alpha1.ImportedFromAnnotation, from)
			if part.SourceRule != "" {
				metav1.SetMetaDataAnnotation(o.meta, v1alpha1.ImportedRuleAnnotation, part.SourceRule)
			}
		}
		if part.Policy != nil {
			for _, source := range expressionsOf(&part.Policy.Spec) {
				*source = layOut(*source)
			}
		}
	}
}

func setKinds(part converted.Part) {
	own := v1alpha1.GroupVersion.String()
	for _, mirror := range part.Mirrors {
		mirror.SetGroupVersionKind(kinds.Mirrors.GVK())
	}
	if part.Rule != nil {
		part.Rule.APIVersion, part.Rule.Kind = own, "SplitRule"
	}
	if part.Policy != nil {
		part.Policy.SetGroupVersionKind(kinds.Policies.GVK())
	}
	for _, binding := range part.Bindings {
		binding.SetGroupVersionKind(kinds.Bindings.GVK())
	}
	if part.Waivers != nil {
		part.Waivers.APIVersion, part.Waivers.Kind = own, "Waivers"
	}
}

// layOut wraps long lines, and drops the space at the ends, with which YAML could not show the text as a block.
func layOut(source string) string { return expr.Wrap(strings.TrimSpace(source)) }

// expressionsOf returns all the CEL of a policy, for editing.
func expressionsOf(spec *admissionv1.ValidatingAdmissionPolicySpec) (sources []*string) {
	for i := range spec.MatchConditions {
		sources = append(sources, &spec.MatchConditions[i].Expression)
	}
	for i := range spec.Variables {
		sources = append(sources, &spec.Variables[i].Expression)
	}
	for i := range spec.Validations {
		sources = append(sources, &spec.Validations[i].Expression, &spec.Validations[i].MessageExpression)
	}
	for i := range spec.AuditAnnotations {
		sources = append(sources, &spec.AuditAnnotations[i].ValueExpression)
	}
	return sources
}

// documentsOf returns the parts as another command would read them.
func documentsOf(parts []converted.Part) (documents []*manifest.Document, err error) {
	seen := map[string]bool{}
	for _, part := range parts {
		for _, o := range objectsOf(part) {
			if o.kind == kinds.Mirrors.Kind && seen[o.id()] {
				continue
			}
			seen[o.id()] = true
			data, err := json.Marshal(o.value)
			if err != nil {
				return nil, err
			}
			documents = append(documents, manifest.FromJSON("the output", data))
		}
	}
	return documents, nil
}

func (o object) id() string { return o.kind + " " + o.meta.Name }
