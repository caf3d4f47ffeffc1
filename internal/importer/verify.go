package importer

import (
	"context"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/importer/converted"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// verify gives a policy a fault for each reason that the API server would refuse its output, and settles its type warnings.
// It returns the names of the policies that its rules render to.
func verify(ctx context.Context, p *converted.Policy, version kinds.Minor) (rendered []string) {
	evaluator, err := install(ctx, p.Parts, version)
	if err != nil {
		// The lines after an error's first show an excerpt of CEL that the user has never seen.
		for line := range strings.Lines(err.Error()) {
			line = strings.TrimSpace(line)
			if line != "" && !strings.HasPrefix(line, "|") {
				p.Faults = append(p.Faults, p.Source.Errorf("spec", "Kubernetes %s would refuse %s", version, line))
			}
		}
		return nil
	}
	for _, installed := range evaluator.Policies() {
		if installed.Definition.Labels[v1alpha1.RuleLabel] != "" {
			rendered = append(rendered, installed.Definition.Name)
		}
	}
	for _, part := range p.Parts {
		if part.Policy == nil {
			continue
		}
		warnings := evaluator.TypeCheck(ctx, part.Policy)
		if len(warnings) == 0 {
			continue
		}
		// The engines check no types, and neither does admission. So dyn changes no verdict, but it may hide a misspelling.
		p.Notes = append(p.Notes, part.Policy.Name+" reads dyn(object), since the type checker would warn: "+firstLine(warnings[0].Warning))
		dropTypes(&part.Policy.Spec)
		for _, warning := range evaluator.TypeCheck(ctx, part.Policy) {
			p.Notes = append(p.Notes, part.Policy.Name+" will have a type warning for "+warning.FieldRef+": "+firstLine(warning.Warning))
		}
	}
	return rendered
}

func install(ctx context.Context, parts []converted.Part, version kinds.Minor) (*preflight.Evaluator, error) {
	documents, err := documentsOf(parts)
	if err != nil {
		return nil, err
	}
	options := preflight.Options{State: cluster.Empty(time.Now()), Version: version}
	if options.Rules, options.Documents, err = rule.Extract(documents, version); err != nil {
		return nil, err
	}
	return preflight.NewUnverified(ctx, options)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}

// dropTypes writes dyn(object) for object, and the same for oldObject.
func dropTypes(spec *admissionv1.ValidatingAdmissionPolicySpec) {
	for _, source := range expressionsOf(spec) {
		tree, err := expr.Parse(*source)
		if err != nil {
			continue // It is empty.
		}
		text := []rune(*source)
		for _, reference := range slices.Backward(tree.References()) {
			name, start := reference.Path[0], reference.Offset
			if name != "object" && name != "oldObject" {
				continue
			}
			end := start + len(name)
			if !strings.HasSuffix(string(text[:start]), "dyn(") || !strings.HasPrefix(string(text[end:]), ")") {
				text = slices.Replace(text, start, end, []rune("dyn("+name+")")...)
			}
		}
		*source = layOut(string(text))
	}
}

// refuseClashes leaves every policy that has an object of another's name, since one would replace the other. Policies may
// share a mirror, if they mean the same by it.
func refuseClashes(policies []converted.Policy, rendered map[*manifest.Document][]string) {
	type claim struct {
		object
		by *converted.Policy
	}
	first := map[string]claim{}
	for i := range policies {
		p := &policies[i]
		var objects []object
		for _, part := range p.Parts {
			objects = append(objects, objectsOf(part)...)
		}
		for _, name := range rendered[p.Source] {
			objects = append(objects, object{kind: kinds.Policies.Kind, meta: &metav1.ObjectMeta{Name: name}})
		}
		for _, o := range objects {
			earlier, taken := first[o.id()]
			if !taken {
				first[o.id()] = claim{o, p}
			} else if !isSameMirror(earlier.object, o) {
				clash(p, earlier.by, o)
				clash(earlier.by, p, o)
			}
		}
	}
	for i, p := range policies {
		if len(p.Faults) > 0 {
			policies[i].Parts, policies[i].Notes = nil, nil
		}
	}
}

func clash(p, other *converted.Policy, o object) {
	if len(p.Faults) == 0 {
		p.Faults = append(p.Faults, p.Source.FieldErrorf("metadata.name", "%s (%s) also gives the %s; rename one", titleOf(other.Source), other.Source.Place(), o.id()))
	}
}

func isSameMirror(a, b object) bool {
	one, isMirror := a.value.(*v1alpha1.InventoryMirror)
	other, _ := b.value.(*v1alpha1.InventoryMirror)
	return isMirror && equality.Semantic.DeepEqual(one.Spec, other.Spec)
}
