package scan

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
)

// The reasons for which a scan says nothing about a policy.
const (
	// NothingStored is given for a policy which matches only updates, deletes or subresources.
	NothingStored = "the policy judges no create of a stored kind, so a scan says nothing about it"
	// NothingExported is given for a policy whose kinds are all missing from an export. The cluster may well hold
	// objects that it would refuse.
	NothingExported = "the state holds no object of any kind that the policy judges"
)

func kindGap(grade report.Grade, resource kinds.Resource, reason string) report.Gap {
	return report.Gap{Grade: grade, About: report.AboutKind, What: resource.String(), Kind: resource.Kind, Reason: reason}
}

// recordScope records what is known to be missed before anything is listed.
func (s *scanner) recordScope(passes []pass) {
	s.report.Record(slices.Concat(s.evaluator.Undiscovered(), s.evaluator.UnknownPlurals())...)
	if !s.evaluator.HasRules() {
		s.report.Record(preflight.NoPolicies)
	}
	if name := s.options.Namespace; name != "" {
		s.report.Record(report.Gap{Grade: report.LeftOut, About: report.AboutNamespace, What: "other namespaces", Reason: "only " + name + " was named"})
	}
	stored, exported := map[*policy.Policy]bool{}, map[*policy.Policy]bool{}
	for _, p := range passes {
		held := s.holds(p.Resource)
		if !held && p.judged {
			s.report.Record(kindGap(report.LeftOut, p.Resource, "policies match the kind, and the state holds no object of it"))
		}
		if p.Resource == kinds.Pods { // A workload's template stands for its Pods.
			held = held || slices.ContainsFunc(passes, func(other pass) bool { return other.forPods && s.holds(other.Resource) })
		}
		for _, judge := range p.Policies() {
			stored[judge], exported[judge] = true, exported[judge] || held
		}
	}
	for _, p := range s.evaluator.Policies() {
		gap := report.Gap{Grade: report.LeftOut, About: report.AboutPolicy, What: p.Definition.Name, Reason: NothingStored}
		if stored[p] {
			gap.Reason = NothingExported
		}
		if !exported[p] {
			s.report.Record(gap)
		}
	}
}

// holds is false for a kind that an export has no object of, since an export can't say whether it was asked for.
func (s *scanner) holds(resource kinds.Resource) bool {
	about := s.state.About()
	return about.Complete() || slices.ContainsFunc(about.Present, func(r kinds.Resource) bool { return r.GroupKind() == resource.GroupKind() })
}

// requireNamespace catches a namespace that was named by mistake.
func (s *scanner) requireNamespace(ctx context.Context) {
	if name := s.options.Namespace; name != "" && s.report.Objects == 0 {
		if _, err := s.state.Get(ctx, kinds.Namespaces, "", name); apierrors.IsNotFound(err) {
			s.report.Record(report.Gap{Grade: report.NotChecked, About: report.AboutNamespace, What: "namespace " + name, Reason: "there is no such namespace"})
		}
	}
}
