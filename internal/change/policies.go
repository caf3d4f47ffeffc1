package change

import (
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/policydoc"
	"github.com/vapmirror/vapmirror/internal/report"
)

// replacedPolicies returns the base's documents of each cluster in which the change alters a policy, a binding or
// something that may be a param.
func replacedPolicies(was, is *render.Output) map[string][]*manifest.Document {
	replaced, earlier, now := map[string][]*manifest.Document{}, documentsByCluster(was), documentsByCluster(is)
	for _, cluster := range was.Clusters {
		if !slices.ContainsFunc(cluster.Documents, policydoc.IsAdmissionPolicy) {
			continue
		}
		policies := decodeAll[admissionv1.ValidatingAdmissionPolicy](cluster.Documents, kinds.Policies)
		bearing := func(documents []*manifest.Document) []*manifest.Document {
			return slices.DeleteFunc(slices.Clone(documents), func(d *manifest.Document) bool {
				isParam := slices.ContainsFunc(policies, func(p *admissionv1.ValidatingAdmissionPolicy) bool { return policydoc.IsParam(p.Spec.ParamKind, d) })
				return !isParam && !policydoc.IsAdmissionPolicy(d) && d.GroupVersionKind().Group != v1alpha1.GroupVersion.Group
			})
		}
		for name, documents := range now {
			// A cluster that is gone may have been renamed to any that is new.
			isSuccessor := name == cluster.Name || now[cluster.Name] == nil && name != "" && earlier[name] == nil
			if isSuccessor && !slices.EqualFunc(bearing(cluster.Documents), bearing(documents), (*manifest.Document).Equal) {
				replaced[name] = append(replaced[name], cluster.Documents...)
			}
		}
	}
	return replaced
}

func documentsByCluster(output *render.Output) map[string][]*manifest.Document {
	documents := map[string][]*manifest.Document{}
	for _, cluster := range clustersOf(output) {
		documents[cluster.Name] = append(documents[cluster.Name], cluster.Documents...)
	}
	return documents
}

// decodeAll passes over a document that doesn't decode, since its own result says so.
func decodeAll[T any](documents []*manifest.Document, resource kinds.Resource) (objects []*T) {
	for _, document := range documents {
		if object := new(T); document.GroupVersionKind().GroupKind() == resource.GroupKind() && document.Decode(object) == nil {
			objects = append(objects, object)
		}
	}
	return objects
}

// denying counts the validations of each policy that has a binding with the action Deny.
type denying map[string]int

func denyingAmong(policies []*admissionv1.ValidatingAdmissionPolicy, bindings []*admissionv1.ValidatingAdmissionPolicyBinding) denying {
	validations, found := map[string]int{}, denying{}
	for _, p := range policies {
		validations[p.Name] = len(p.Spec.Validations)
	}
	for _, b := range bindings {
		if slices.Contains(b.Spec.ValidationActions, admissionv1.Deny) {
			found[packed.PlainPolicyName(b.Spec.PolicyName)] = validations[b.Spec.PolicyName]
		}
	}
	return found
}

func denyingIn(evaluator *preflight.Evaluator) denying {
	found := denying{}
	for _, p := range evaluator.Policies() {
		maps.Copy(found, denyingAmong([]*admissionv1.ValidatingAdmissionPolicy{p.Definition}, p.Bindings))
	}
	return found
}

func denyingDeployed(documents []*manifest.Document) denying {
	return denyingAmong(
		decodeAll[admissionv1.ValidatingAdmissionPolicy](documents, kinds.Policies),
		decodeAll[admissionv1.ValidatingAdmissionPolicyBinding](documents, kinds.Bindings))
}

// weakenedPolicies returns the policies that no longer deny, or have fewer validations. Whether an edited expression
// admits more can't be told in general, so that shows only in the refusals that it removes.
func (c *comparison) weakenedPolicies() []report.Loosening {
	found := weakened(denyingIn(c.before.evaluator), denyingIn(c.after.evaluator), "")
	was, is := documentsByCluster(c.before.output), documentsByCluster(c.after.output)
	// A cluster that is gone may have been renamed to any that is new.
	var inNewClusters []*manifest.Document
	for _, cluster := range c.after.output.Clusters {
		if was[cluster.Name] == nil {
			inNewClusters = append(inNewClusters, cluster.Documents...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(was)) {
		documents, where := is[name], ""
		if len(documents) == 0 {
			documents = inNewClusters
		}
		if name != "" {
			where = " in " + name
		}
		found = append(found, weakened(denyingDeployed(was[name]), denyingDeployed(documents), where)...)
	}
	return found
}

func weakened(was, is denying, where string) (found []report.Loosening) {
	for _, name := range slices.Sorted(maps.Keys(was)) {
		switch count, denies := is[name]; {
		case !denies || count == 0 && was[name] > 0:
			found = append(found, report.Loosening{What: "policy " + name + where, Reason: "it no longer denies anything"})
		case count < was[name]:
			found = append(found, report.Loosening{What: "policy " + name + where, Reason: "it loses " + report.Count(was[name]-count, "validation")})
		}
	}
	return found
}
