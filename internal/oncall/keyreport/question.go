package keyreport

import (
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/explain"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/oncall"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

// Question is what to ask of an object besides its verdict. Its zero value asks nothing more.
type Question struct {
	Tracing explain.Tracing
	// Keys take the place of a stored object's own, in the lookups of Mirror. That may be "" if the object has only one.
	Keys   []string
	Mirror string
	// ReadMirror, if set, tells whether a refused key awaits approval. No list shows that.
	ReadMirror func(ctx context.Context, name string) (*v1alpha1.InventoryMirror, error)
}

// scope puts the installed rules in force, with the question's keys in their lookups.
func (q Question) scope(ctx context.Context, c *cache.Cache, candidates []cache.Object) (preflight.Selection, error) {
	selected, err := preflight.RulesAndLists(ctx, c, candidates)
	if len(q.Keys) == 0 {
		return selected, err
	}
	selected.Policies = slices.Clone(selected.Policies)
	for i, d := range selected.Policies {
		readsMirror := func(bound *admissionv1.ValidatingAdmissionPolicyBinding) bool {
			return bound.Spec.PolicyName == d.Name && lint.MirrorOf(d, bound) == q.Mirror
		}
		if rendered := lookup.Read(d); rendered != nil && (q.Mirror == "" || slices.ContainsFunc(selected.Bindings, readsMirror)) {
			selected.Policies[i] = rendered.WithKeys(q.Keys)
		}
	}
	return selected, err
}

// requireAsked fails unless the keys went to just one mirror. If they went to none, "admitted" would say nothing of
// them, and if to several, an image would be refused for being no host.
func (q Question) requireAsked(object Object, target oncall.Target) error {
	if len(q.Keys) == 0 || object.Verdict == report.Error {
		return nil
	}
	var mirrors []string
	for _, l := range object.Lookups {
		mirrors = append(mirrors, l.Mirror)
	}
	slices.Sort(mirrors)
	mirrors = slices.Compact(mirrors)
	switch {
	case len(mirrors) == 0:
		return fmt.Errorf("no lookup applies to %s, so none can be asked about a key", target)
	case q.Mirror == "" && len(mirrors) > 1:
		return fmt.Errorf("%s is looked up in several mirrors; give --mirror with one of: %s", target, strings.Join(mirrors, ", "))
	case q.Mirror != "" && !slices.Contains(mirrors, q.Mirror):
		return fmt.Errorf("%s isn't looked up in the mirror %q, but in: %s", target, q.Mirror, strings.Join(mirrors, ", "))
	default:
		return nil
	}
}

// askAboutKey returns the step for someone whose change to a stored object was refused. The object doesn't have the
// key that the change would have brought in, so all that is said of it is about the old ones.
func (e *Explainer) askAboutKey(object Object) *oncall.Step {
	if len(object.Lookups) == 0 {
		return nil
	}
	words := slices.Concat([]string{"explain"}, objectWords(object.Result))
	if slices.ContainsFunc(object.Lookups, func(l Lookup) bool { return l.Mirror != object.Lookups[0].Mirror }) {
		words = append(words, "--mirror", "MIRROR")
	}
	return &oncall.Step{
		Advice:  "These are the keys that it has now. If a change was refused, as by kubectl set image, ask about the new key:",
		Command: e.commands.Own(append(words, "--key", "KEY")...),
	}
}
