package preflight

import (
	"context"
	"errors"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight/policydoc"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
)

// candidate is an object as the server would store it, with the document that it came from.
type candidate struct {
	object cache.Object
	origin *manifest.Document
	err    error
}

// addCandidates lays the candidates over the state, and returns them. One that the server would refuse is an error.
func (b *builder) addCandidates(ctx context.Context) ([]cache.Object, error) {
	isCRD := func(d *manifest.Document) bool { return d.GroupVersionKind() == kinds.CRDs.GVK() }
	waivers, documents, err := waiver.Extract(b.Documents)
	if err != nil {
		return nil, err
	}
	definitions, err := distinct(b.parse(ctx, slices.DeleteFunc(slices.Clone(documents), func(d *manifest.Document) bool { return !isCRD(d) })))
	if err != nil {
		return nil, err
	}
	b.Evaluator = b.With(cache.Changes{Add: definitions})

	others := slices.DeleteFunc(documents, isCRD)
	var guesses []kinds.Resource
	for _, document := range others {
		// A kind in one of Kubernetes' own groups that isn't served is a mistake, not a param without its CRD.
		if guess := cluster.Guess(document); !kinds.IsBuiltinGroup(guess.Group) {
			guesses = append(guesses, guess)
		}
	}
	// Lists were given, and the cluster or snapshot may not have their CRDs, so add their kinds.
	if len(b.fetched) > 0 {
		guesses = append(guesses, kinds.Allowlists, kinds.Denylists)
	}
	if b.Evaluator, err = b.WithKinds(guesses); err != nil {
		return nil, err
	}
	plain := b.parse(ctx, others)
	if err := b.waive(ctx, waivers, plain); err != nil {
		return nil, err
	}
	objects, err := distinct(slices.Concat(plain, b.render(ctx)))
	if err != nil {
		return nil, err
	}
	var outgrown []cache.Reference
	for _, fetched := range b.fetched {
		own, _, err := fetched.Into(fetched.Place, b.Cache().Time) // A list that is too long matters only to a policy that reads it.
		if err != nil {
			return nil, err
		}
		objects = append(slices.DeleteFunc(objects, func(o cache.Object) bool { return isAt(fetched.Place, o) }), own.Add...)
		outgrown = append(outgrown, own.Remove...)
	}
	b.Evaluator = b.With(cache.Changes{Add: objects, Remove: outgrown})
	return objects, nil
}

func (b *builder) parse(ctx context.Context, documents []*manifest.Document) []candidate {
	return parallel.Map(documents, func(document *manifest.Document) candidate {
		object, findings := b.Parse(ctx, document)
		return candidate{object, document, refusal(document, document.Kind+" "+document.Name, findings)}
	})
}

// waive matches the waivers with the rules and policies that they name. It writes them into the plain policies, which
// are those that no rule renders.
func (b *builder) waive(ctx context.Context, files []*waiver.File, plain []candidate) (err error) {
	objects, err := distinct(plain)
	if err != nil {
		return err
	}
	if b.waivers, err = waiver.NewSet(files, b.Rules, cache.As[*definition](objects)); err != nil {
		return err
	}
	for i, c := range plain {
		if d, isPolicy := c.object.(*definition); isPolicy && len(files) > 0 {
			d = &definition{TypeMeta: d.TypeMeta, ObjectMeta: metav1.ObjectMeta{Name: d.Name, Labels: d.Labels, Annotations: d.Annotations}, Spec: d.Spec}
			if err := b.waivers.WriteInto(d); err != nil {
				return err
			}
			if excuse.WaiversWereGiven(d) {
				object, findings := b.Accept(ctx, kinds.Policies, d)
				plain[i].object, plain[i].err = object, refusal(c.origin, "with its waivers, the policy "+d.Name, findings)
			}
		}
	}
	return nil
}

func (b *builder) render(ctx context.Context) []candidate {
	for _, r := range b.Rules {
		for _, l := range r.Lookups {
			if l.Enforce == v1alpha1.EnforcePipeline && !b.Rendering.Pipeline {
				b.gaps = append(b.gaps, report.Gap{Grade: report.LeftOut, About: report.AboutPolicy, What: l.String(), Reason: "it is enforced only in the pipeline"})
			}
		}
	}
	return slices.Concat(parallel.Map(b.Rules, func(r *rule.Rule) (candidates []candidate) {
		accept := func(resource kinds.Resource, rendered cache.Object) {
			object, findings := b.Accept(ctx, resource, rendered)
			for i := range findings {
				findings[i].Path = "" // It is a path in the policy, which the rule's file doesn't have.
			}
			candidates = append(candidates, candidate{object, r.Document, refusal(r.Document, resource.Kind+" "+rendered.GetName(), findings)})
		}
		halves, err := b.waivers.Render(r, b.Rendering)
		if err != nil {
			return []candidate{{err: err}}
		}
		for _, bound := range halves {
			accept(kinds.Policies, bound.Policy)
			for _, binding := range bound.Bindings {
				accept(kinds.Bindings, binding)
			}
		}
		return candidates
	})...)
}

// refusal turns the findings for which the server would refuse a document into one error, with their files and lines.
func refusal(document *manifest.Document, subject string, findings []report.Finding) error {
	var faults []error
	for _, finding := range findings {
		if finding.Hint != "" {
			finding.Message += " (" + finding.Hint + ")"
		}
		faults = append(faults, document.Errorf(finding.Path, "%s: %s", subject, finding.Message))
	}
	return errors.Join(faults...)
}

// isData reports whether a policy that runs, or a mirror, may read a document.
func (b *builder) isData(document *manifest.Document) bool {
	takesIt := func(d *definition) bool { return policydoc.IsParam(d.Spec.ParamKind, document) }
	return b.MayBeEntry(document) || slices.ContainsFunc(cache.As[*definition](b.candidates), takesIt) ||
		slices.ContainsFunc(b.inForce, func(p *policy.Policy) bool { return takesIt(p.Definition) }) ||
		slices.ContainsFunc(cache.As[*admissionv1.MutatingAdmissionPolicy](b.candidates), func(m *admissionv1.MutatingAdmissionPolicy) bool {
			return policydoc.IsParam(m.Spec.ParamKind, document)
		})
}

// distinct drops repeats. Two different objects of one name are an error, since one would silently replace the other.
func distinct(candidates []candidate) (objects []cache.Object, err error) {
	var faults []error
	first := map[kinds.Identity]candidate{}
	for _, c := range candidates {
		if c.err != nil {
			faults = append(faults, c.err)
			continue
		}
		id := cache.IdentityOf(c.object)
		c.object.SetUID("") // Validation gave it a random one.
		if earlier, repeated := first[id]; !repeated {
			first[id] = c
			objects = append(objects, c.object)
		} else if !equality.Semantic.DeepEqual(earlier.object, c.object) {
			faults = append(faults, c.origin.Errorf("", "%s %s differs from the one at %s, and one would replace the other", id.Kind.Kind, id.Name, earlier.origin.Place()))
		}
	}
	return objects, errors.Join(faults...)
}
