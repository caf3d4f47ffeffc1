// Package rulerender turns files of rules and waivers into policies and bindings that are ready to install.
package rulerender

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/load"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/bundle"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
)

// Options say what to render, and how.
type Options struct {
	Rendering rule.Options
	// Version is the oldest that must accept the output. It defaults to the oldest that the rules allow.
	Version kinds.Minor
	// Half, if set, leaves out the policies of the other half.
	Half v1alpha1.Half
	// SplitRulesOnly says that the user chose an action, namespaces or a half, none of which applies to a plain policy.
	SplitRulesOnly bool
	// Note is called with each sentence that the user should read beside the output.
	Note func(string)
}

// Run renders the rules in files, folders and bundles. If there are waivers or a bundle among them, it also returns
// their plain policies and bindings.
func Run(ctx context.Context, loader *manifest.Loader, sources []string, options Options) ([]runtime.Object, error) {
	documents, err := load.Policies(loader, sources)
	if err != nil {
		return nil, err
	}
	oldest := cmp.Or(options.Version, rule.OldestVersion(documents))
	if options.Version == 0 && oldest > kinds.Oldest {
		options.Note(fmt.Sprintf("These policies need Kubernetes %s or later, for the function cidr.", oldest))
	}
	rules, others, err := rule.Extract(documents, oldest)
	if err != nil {
		return nil, err
	}
	withPlain := slices.ContainsFunc(others, waiver.Is) || slices.ContainsFunc(sources, func(source string) bool { return strings.HasPrefix(source, bundle.Prefix) })
	others = slices.DeleteFunc(others, func(d *manifest.Document) bool {
		return !withPlain || !waiver.Is(d) && d.Kind != kinds.Policies.Kind && d.Kind != kinds.Bindings.Kind
	})
	if len(rules)+len(others) == 0 {
		return nil, fmt.Errorf("there is no SplitRule in %s", strings.Join(sources, ", "))
	}
	// Building an evaluator validates the policies, so that what a server would refuse is never returned.
	evaluator, err := preflight.New(ctx, preflight.Options{State: cluster.Empty(time.Now()), Version: oldest, Rules: rules, Documents: others, Rendering: options.Rendering})
	if err != nil {
		return nil, err
	}
	objects, err := plainPolicies(others)
	if err != nil {
		return nil, err
	}
	if len(objects) > 0 && options.SplitRulesOnly {
		return nil, errors.New("--action, --namespaces and --half are for split rules; a plain policy keeps its own bindings")
	}
	for _, object := range objects {
		if p, isPolicy := object.(*admissionv1.ValidatingAdmissionPolicy); isPolicy {
			if err := evaluator.Waivers().WriteInto(p); err != nil {
				return nil, err
			}
		}
	}
	for _, r := range rules {
		rendered, err := render(r, evaluator.Waivers(), options)
		if err != nil {
			return nil, err
		}
		objects = append(objects, rendered...)
	}
	for _, object := range objects {
		if p, isPolicy := object.(*admissionv1.ValidatingAdmissionPolicy); isPolicy {
			// A client-side apply keeps a copy of the object in an annotation.
			if text, err := json.Marshal(p); err == nil && len(text) > apivalidation.TotalAnnotationSizeLimitB*9/10 {
				options.Note(fmt.Sprintf("The policy %s is large; install it with kubectl apply --server-side.", p.Name))
			}
		}
	}
	return objects, nil
}

func render(r *rule.Rule, waivers *waiver.Set, options Options) (objects []runtime.Object, err error) {
	halves, err := waivers.Render(r, options.Rendering)
	if err != nil {
		return nil, err
	}
	for _, bound := range halves {
		if options.Half == "" || string(options.Half) == bound.Policy.Labels[v1alpha1.HalfLabel] {
			objects = append(objects, bound.Policy)
			for _, binding := range bound.Bindings {
				objects = append(objects, binding)
			}
		}
	}
	for _, l := range r.Lookups {
		if l.Enforce == v1alpha1.EnforcePipeline {
			options.Note(fmt.Sprintf("Not rendered: %s is enforced only in the pipeline.", l))
		}
	}
	return objects, nil
}

// plainPolicies returns the policies and bindings among the documents, as they were written.
func plainPolicies(documents []*manifest.Document) (objects []runtime.Object, err error) {
	for _, document := range slices.DeleteFunc(slices.Clone(documents), waiver.Is) {
		var object runtime.Object = &admissionv1.ValidatingAdmissionPolicy{}
		if document.Kind == kinds.Bindings.Kind {
			object = &admissionv1.ValidatingAdmissionPolicyBinding{}
		}
		if err := document.Decode(object); err != nil {
			return nil, document.Errorf("", "%w", err)
		}
		objects = append(objects, object)
	}
	return objects, nil
}
