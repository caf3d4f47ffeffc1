// Package claims finds the objects that use the same key of a lookup whose keys are unique. Admission can't: a policy sees
// one object, and any list of the others would lag.
package claims

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/panics"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
)

// Index knows which objects use each unique key.
type Index struct {
	probes  *apiserver.Evaluator
	targets map[schema.GroupKind]apiserver.Target
	stored  map[kinds.Identity]*claimant
	holders map[claim][]*claimant
}

type claim struct{ policy, key string }

func claimOf(use report.Finding) claim { return claim{use.Policy, use.Subject} }

// claimant is an object that a unique lookup matches.
type claimant struct {
	id, controller kinds.Identity
	// place is the file and line of an object that isn't stored yet.
	place string
	// uses has a finding for each of its keys, and faults say why some aren't known.
	uses, faults []report.Finding
}

func (c *claimant) String() string {
	name := report.Object{Kind: c.id.Kind.Kind, Namespace: c.id.Namespace, Name: c.id.Name}.String()
	if c.place != "" {
		return name + " (" + c.place + ")"
	}
	return name
}

// Read lists what the unique lookups match, in all namespaces. It returns nil if there is no such lookup.
func Read(ctx context.Context, evaluator *preflight.Evaluator) (*Index, []report.Gap) {
	if !evaluator.HasUniqueKeys() {
		return nil, nil
	}
	x := &Index{
		probes: evaluator.ClaimProbes(), targets: map[schema.GroupKind]apiserver.Target{},
		stored: map[kinds.Identity]*claimant{}, holders: map[claim][]*claimant{},
	}
	var gaps []report.Gap
	if !evaluator.Cache().Complete() {
		gaps = append(gaps, gap(report.LeftOut, "the cluster's objects", "only the objects that were given were compared"))
	}
	for _, target := range x.probes.Targets() {
		x.targets[target.Resource.GroupKind()] = target
		err := panics.Try(func() error {
			return evaluator.Cache().State.List(ctx, target.Resource, "", func(page []runtime.Object) error {
				gaps = append(gaps, x.store(ctx, target, page)...)
				return ctx.Err()
			})
		})
		if err != nil && !apierrors.IsNotFound(err) { // A kind that the cluster doesn't serve yet has no objects.
			gaps = append(gaps, gap(report.NotChecked, target.Resource.String(), "they couldn't be listed in all namespaces: "+err.Error()))
		}
	}
	return x, gaps
}

func gap(grade report.Grade, what, reason string) report.Gap {
	return report.Gap{Grade: grade, About: report.AboutState, Stage: report.StageClaim, What: "the unique keys of " + what, Reason: reason}
}

func (x *Index) store(ctx context.Context, target apiserver.Target, page []runtime.Object) (gaps []report.Gap) {
	page = slices.DeleteFunc(slices.Clone(page), workload.IsRetired)
	for _, c := range parallel.Map(page, func(object runtime.Object) *claimant { return x.probe(ctx, target, object) }) {
		x.stored[c.id] = c
		for _, use := range c.uses {
			x.holders[claimOf(use)] = append(x.holders[claimOf(use)], c)
		}
		for _, fault := range c.faults {
			unknown := gap(report.NotChecked, c.String(), fault.Message)
			unknown.Namespace = c.id.Namespace
			gaps = append(gaps, unknown)
		}
	}
	return gaps
}

func (x *Index) probe(ctx context.Context, target apiserver.Target, object runtime.Object) *claimant {
	metadata, _ := meta.Accessor(object) // Every kind that can be stored has metadata.
	c := &claimant{id: kinds.Identity{Kind: target.Resource.GroupKind(), Namespace: metadata.GetNamespace(), Name: metadata.GetName()}}
	if owner := metav1.GetControllerOfNoCopy(metadata); owner != nil {
		c.controller = kinds.Identity{Kind: schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind(), Namespace: c.id.Namespace, Name: owner.Name}
	}
	for _, finding := range x.probes.Replay(ctx, target, object.DeepCopyObject(), apiserver.User("")).Findings {
		if finding.Stage == report.StageClaim {
			c.uses = report.AppendNew(c.uses, finding)
		} else {
			finding.Stage, finding.Severity, finding.Validation = report.StageClaim, report.SeverityError, nil
			c.faults = append(c.faults, finding)
		}
	}
	return c
}

// top returns the object at the top of a claimant's controllers. All below it count as one, as a Deployment and its Pods do.
// A requester writes the references, so they are never followed out of the namespace.
func (x *Index) top(c *claimant) kinds.Identity {
	for range len(x.stored) + 1 { // The references may form a loop.
		next := x.stored[c.controller]
		if c.controller == (kinds.Identity{}) || next == nil {
			break
		}
		c = next
	}
	return cmp.Or(c.controller, c.id)
}

// Shared returns a finding for each key that a stored object shares with another. Both get one, since nothing stored says
// which took the key first.
func (x *Index) Shared(id kinds.Identity) (findings []report.Finding) {
	if x == nil || x.stored[id] == nil {
		return nil
	}
	own := x.top(x.stored[id])
	for _, use := range x.stored[id].uses {
		holders := x.holders[claimOf(use)]
		if i := slices.IndexFunc(holders, func(other *claimant) bool { return x.top(other) != own }); i >= 0 {
			findings = append(findings, conflict(use, &claimant{id: x.top(holders[i])}))
		}
	}
	return findings
}

func conflict(use report.Finding, other *claimant) report.Finding {
	use.Message = fmt.Sprintf("%q may be used by only one object, and %s uses it too", use.Subject, other)
	return use
}
