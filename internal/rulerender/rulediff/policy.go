package rulediff

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rulerender"
)

// policyChanges says how a policy would change, as far as a rule has words for it. The rule is nil for a plain policy.
func policyChanges(r *rule.Rule, have, want *policy) []string {
	changes := scopeChanges(have, want)
	if have.DeletionTimestamp != nil {
		changes = append(changes, "it is being deleted")
	}
	if format, own := formatOf(have), formatOf(want); format > own {
		changes = append(changes, fmt.Sprintf("a later release rendered it, in format %d; this one writes format %d", format, own))
	}
	changes = append(changes, change("failurePolicy", string(*have.Spec.FailurePolicy), string(*want.Spec.FailurePolicy))...)
	if lookup.Is(want) {
		changes = append(changes, lookupChanges(have, want)...)
	} else if !rule.IsNoBypass(want) {
		changes = append(changes, setChanges("check", rule.Checks(have), rule.Checks(want))...)
	}
	if len(have.Spec.Validations) == len(want.Spec.Validations) && !slices.Equal(messages(have), messages(want)) {
		changes = append(changes, "messages changed")
	}
	for _, name := range authorsVariables(r, want) {
		changes = append(changes, expressionChange(name, variable(have, name), variable(want, name))...)
	}
	return append(changes, waiverChanges(have, want)...)
}

func lookupChanges(have, want *policy) (changes []string) {
	if lookup.Approval(have) != lookup.Approval(want) {
		changes = append(changes, "the lookup's expression changed")
	}
	exempt := func(p *policy) []string { return strings.Fields(p.Annotations[v1alpha1.ExemptAnnotation]) }
	if !isOlder(have) {
		changes = append(changes, setChanges("exempt user", exempt(have), exempt(want))...)
	}
	return changes
}

// authorsVariables returns the names of the variables that the author wrote, and not those that rendering adds.
func authorsVariables(r *rule.Rule, p *policy) (names []string) {
	variables := excuse.WithoutWaivers(p).Spec.Variables
	if r != nil {
		variables = append(slices.Clone(r.Spec.Variables), admissionv1.Variable{Name: "keys"})
	}
	for _, v := range variables {
		names = append(names, v.Name)
	}
	return names
}

func variable(p *policy, name string) string {
	if i := slices.IndexFunc(p.Spec.Variables, func(v admissionv1.Variable) bool { return v.Name == name }); i >= 0 {
		return p.Spec.Variables[i].Expression
	}
	return ""
}

func expressionChange(name, before, after string) []string {
	if name != "keys" {
		name = "variable " + name
	}
	return change(name, oneLine(before), oneLine(after))
}

// messages leaves out a lookup's message expressions, since waivers change them too.
func messages(p *policy) (all []string) {
	for _, validation := range excuse.WithoutWaivers(p).Spec.Validations {
		all = append(all, validation.Message)
		if !lookup.Is(p) {
			all = append(all, validation.MessageExpression)
		}
	}
	return all
}

// otherChanges compares all that counts of two policies, and names the fields that differ.
func otherChanges(have, want *policy) []string {
	if !equality.Semantic.DeepEqual(have.Spec, want.Spec) {
		return []string{"its spec differs in " + strings.Join(differingFields(have.Spec, want.Spec), ", ")}
	}
	keys := differingKeys(have, want)
	isRecord := func(key string) bool { return key == v1alpha1.SourceAnnotation || key == v1alpha1.PoliciesAnnotation }
	switch {
	case len(keys) == 0:
		return nil
	case len(slices.DeleteFunc(slices.Clone(keys), isRecord)) == 0:
		return []string{"it judges as before, and only its record of the source changes"}
	default:
		return []string{"it judges as before, and its metadata differs in " + strings.Join(keys, ", ")}
	}
}

// differingKeys names those of our own labels and annotations that differ. Deployers add and overwrite the others, and a
// change that the author makes to one shows in the source's digest.
func differingKeys(have, want metav1.Object) (keys []string) {
	compare := func(a, b map[string]string) {
		for _, key := range slices.Concat(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b))) {
			if strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/") && a[key] != b[key] {
				keys = append(keys, key)
			}
		}
	}
	compare(have.GetLabels(), want.GetLabels())
	compare(have.GetAnnotations(), want.GetAnnotations())
	slices.Sort(keys)
	return slices.Compact(keys)
}

// formatOf is 0 for a policy that names no format.
func formatOf(p *policy) int {
	format, _ := strconv.Atoi(p.Annotations[v1alpha1.FormatAnnotation])
	return format
}

func isOlder(p *policy) bool {
	own, _ := strconv.Atoi(lookup.Format)
	return isRendered(p) && (formatOf(p) < own || p.Annotations[v1alpha1.SourceAnnotation] == "")
}

func isEdited(p *policy) bool {
	recorded := p.Annotations[v1alpha1.SpecDigestAnnotation]
	return recorded != "" && p.Annotations[v1alpha1.FormatAnnotation] == lookup.Format && recorded != rulerender.SpecDigest(p)
}
