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

	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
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
	// WithPlain renders the plain policies even without waivers. An output that is pruned needs that, or the
	// removal of the last Waivers file would take them out of force.
	WithPlain bool
}

// Unit is what one rule, or one plain policy, renders to.
type Unit struct {
	Name string
	// Rule is nil for a plain policy.
	Rule     *rule.Rule
	Policies []rule.Bound
}

// Objects returns each policy, followed by its bindings.
func (u Unit) Objects() (objects []cache.Object) {
	for _, bound := range u.Policies {
		objects = append(objects, bound.Policy)
		for _, binding := range bound.Bindings {
			objects = append(objects, binding)
		}
	}
	return objects
}

// Output is what some sources render to.
type Output struct {
	Units []Unit
	// LeftOut says, of each policy or lookup in the sources that the units lack, why that is.
	LeftOut []string
	// Notes are what else the user should read beside the output.
	Notes []string
}

// Objects returns the objects of all units.
func (o *Output) Objects() (objects []cache.Object) {
	for _, unit := range o.Units {
		objects = append(objects, unit.Objects()...)
	}
	return objects
}

// Run renders the rules in files, folders and bundles. If there are waivers, a bundle or imported policies among them, it also
// returns their plain policies and bindings.
func Run(ctx context.Context, loader *manifest.Loader, sources []string, options Options) (*Output, error) {
	documents, err := readSources(loader, sources)
	if err != nil {
		return nil, err
	}
	output := &Output{}
	oldest := cmp.Or(options.Version, rule.OldestVersion(documents))
	if options.Version == 0 && oldest > kinds.Oldest {
		output.Notes = append(output.Notes, fmt.Sprintf("These policies need Kubernetes %s or later, for the function cidr.", oldest))
	}
	rules, others, err := rule.Extract(documents, oldest)
	if err != nil {
		return nil, err
	}
	others = slices.DeleteFunc(others, func(d *manifest.Document) bool { return !waiver.Is(d) && !rule.IsPolicyOrBinding(d) })
	isBundle := func(source string) bool { return strings.HasPrefix(source, bundle.Prefix) }
	withPlain := options.WithPlain || slices.ContainsFunc(others, waiver.Is) || slices.ContainsFunc(others, isImported) || slices.ContainsFunc(sources, isBundle)
	if !withPlain {
		for _, document := range others {
			output.LeftOut = append(output.LeftOut, fmt.Sprintf("%s %s (%s) is not from a rule, and no waivers were given", document.Kind, document.Name, document.Place()))
		}
		others = nil
	}
	if len(rules)+len(others) == 0 {
		return nil, fmt.Errorf("there is no SplitRule in %s", strings.Join(sources, ", "))
	}
	// Building an evaluator validates the policies, so that what a server would refuse is never returned.
	evaluator, err := preflight.New(ctx, preflight.Options{State: cluster.Empty(time.Now()), Version: oldest, Rules: rules, Documents: others, Rendering: options.Rendering})
	if err != nil {
		return nil, err
	}
	if options.SplitRulesOnly && slices.ContainsFunc(others, rule.IsPolicyOrBinding) {
		return nil, errors.New("--action, --namespaces and --half are for split rules; a plain policy keeps its own bindings")
	}
	for _, r := range rules {
		if err := output.addRule(r, evaluator.Waivers(), options); err != nil {
			return nil, err
		}
	}
	if output.Units, err = addPlain(output.Units, others, evaluator.Waivers()); err != nil {
		return nil, err
	}
	output.noteLargePolicies()
	return output, nil
}

// isImported is true of what import wrote. Its rules and its plain policies replace an engine together, so neither may be left out.
func isImported(document *manifest.Document) bool {
	var object metav1.PartialObjectMetadata
	return document.Decode(&object) == nil && metav1.HasAnnotation(object.ObjectMeta, v1alpha1.ImportedFromAnnotation)
}

func (o *Output) addRule(r *rule.Rule, waivers *waiver.Set, options Options) error {
	halves, err := waivers.Render(r, options.Rendering)
	if err != nil {
		return err
	}
	if err := stampRule(r, halves); err != nil {
		return err
	}
	halves = slices.DeleteFunc(halves, func(bound rule.Bound) bool {
		return options.Half != "" && string(options.Half) != bound.Policy.Labels[v1alpha1.HalfLabel]
	})
	o.Units = append(o.Units, Unit{Name: r.Metadata.Name, Rule: r, Policies: halves})
	for _, l := range r.Lookups {
		if l.Enforce == v1alpha1.EnforcePipeline {
			o.LeftOut = append(o.LeftOut, fmt.Sprintf("%s is enforced only in the pipeline", l))
		}
	}
	return nil
}

func (o *Output) noteLargePolicies() {
	for _, unit := range o.Units {
		for _, bound := range unit.Policies {
			// A client-side apply keeps a copy of the object in an annotation.
			if text, err := json.Marshal(bound.Policy); err == nil && len(text) > apivalidation.TotalAnnotationSizeLimitB*9/10 {
				o.Notes = append(o.Notes, fmt.Sprintf("The policy %s is large; install it with kubectl apply --server-side.", bound.Policy.Name))
			}
		}
	}
}
