// Package creators finds Pods whose creator a lookup neither exempts nor expects. Such Pods aren't replaced
// during a freeze. Kubernetes doesn't record who created an object, so the package infers it from the Pods'
// owners, from the service accounts that exist and from Events, and says where that isn't enough.
package creators

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

const ownAccountsFix = "run kube-controller-manager with --use-service-account-credentials"

type checker struct {
	state    cluster.State
	findings []lint.Finding
	gaps     []report.Gap
}

// Check compares the lookups among the policies with the Pods of a cluster or a snapshot.
func Check(ctx context.Context, state cluster.State, policies []*admissionv1.ValidatingAdmissionPolicy,
	bindings []*admissionv1.ValidatingAdmissionPolicyBinding, options lint.Options,
) ([]lint.Finding, []report.Gap) {
	c := &checker{state: state}
	var lookups []*podLookup
	for _, policy := range policies {
		bound := podBindings(policy, bindings, options)
		if len(bound) == 0 {
			continue
		}
		switch users, index, known := exemptUsers(policy); {
		case !known:
			c.record(report.LeftOut, policy.Name, "it tells users apart in a way that lint can't read; if it comes from a rule, render that again")
		case len(users) > 0:
			lookups = append(lookups, &podLookup{policy, bound, users, fmt.Sprintf("spec.matchConditions[%d].expression", index)})
		case !expectsEverybody(policy):
			lookups = append(lookups, &podLookup{policy, bound, nil, "spec.matchConstraints"})
		}
	}
	if len(lookups) == 0 {
		return nil, c.gaps
	}

	refused, err := readRefusals(ctx, state, lookups)
	if errors.Is(err, cluster.ErrOmitted) {
		c.record(report.LeftOut, "Events", "a snapshot holds none")
	} else {
		c.noteFailure("Events", err)
	}
	for _, s := range sorted(refused) {
		kind, _ := workload.Find(s.owner)
		c.report(s, ownAccountsFix, "the lookup refused the controller of the %s %s, so on this cluster that controller isn't %s; a freeze stops it from replacing Pods",
			kind.Kind, refused[s], kind.Username())
	}
	samples, err := readPods(ctx, state, lookups)
	c.noteFailure("Pods", err)
	for _, s := range sorted(samples) {
		if _, reported := refused[s]; !reported && !s.lookup.expects(s.owner) {
			c.judge(ctx, s, samples[s])
		}
	}
	return c.findings, c.gaps
}

func sorted[T any](sources map[source]T) []source {
	return slices.SortedFunc(maps.Keys(sources), func(a, b source) int { return cmp.Compare(a.order(), b.order()) })
}

func (s source) order() string { return fmt.Sprint(s.lookup.Name, " ", s.owner, " ", s.builtIn) }

// judge looks for an exempt user who could have created some Pods.
func (c *checker) judge(ctx context.Context, s source, pods sample) {
	const effect = "so they aren't replaced during a freeze, or once a key of theirs is withdrawn"
	expectThem := fmt.Sprintf("add %s to the rule's annotation %s", s.owner, v1alpha1.ExpectedOwnersAnnotation)
	candidates, fix := s.lookup.operatorsOf(s.owner), "name their operator's user and kind in lookup.exempt"
	if s.builtIn {
		kind, _ := workload.Find(s.owner)
		if slices.Contains(s.lookup.exempt, kind.Username()) {
			candidates, fix = []string{kind.Username()}, ownAccountsFix
		} else {
			fix = "have the rule match creates and updates of " + kind.Plural
		}
	}

	switch {
	case len(candidates) == 0:
		c.report(s, fix+"; or, if that is intended, "+expectThem, "the lookup exempts nobody for the Pods of a %s (%s), %s", s.owner, pods, effect)
	case slices.ContainsFunc(candidates, func(name string) bool { return c.mayExist(ctx, name) }):
	case s.builtIn && slices.Contains(s.lookup.exempt, user.KubeControllerManager):
		c.record(report.NotChecked, s.lookup.Name, fmt.Sprintf(
			"the Pods of a %s (%s) don't come from %s, since there is no such service account; if the audit log shows that they come from %s, which is exempt too, %s",
			s.owner, pods, candidates[0], user.KubeControllerManager, expectThem))
	default:
		c.report(s, fix, "the Pods of a %s (%s) don't come from the exempt user %s, since there is no such service account, %s", s.owner, pods, candidates[0], effect)
	}
}

// mayExist is false only for a service account that the cluster doesn't have. The controller manager creates a
// controller's account when it first acts as it. Kubernetes keeps no record of other users.
func (c *checker) mayExist(ctx context.Context, username string) bool {
	namespace, account, err := serviceaccount.SplitUsername(username)
	if err != nil {
		return true
	}
	if _, err = c.state.Get(ctx, kinds.ServiceAccounts, namespace, account); apierrors.IsNotFound(err) {
		return false
	}
	c.noteFailure("the exempt user "+username, err)
	return true
}

func (c *checker) report(s source, fix, format string, args ...any) {
	c.findings = append(c.findings, lint.Finding{Check: lint.CreatorNotExempt, Policy: s.lookup.Name, Path: s.lookup.path, Message: fmt.Sprintf(format, args...), Fix: fix})
}

func (c *checker) record(grade report.Grade, what, reason string) {
	c.gaps = append(c.gaps, report.Gap{Grade: grade, About: report.AboutStep, What: fmt.Sprint(lint.CreatorNotExempt, " for ", what), Reason: reason})
}

// noteFailure records what couldn't be read, so that the report never implies that it was checked.
func (c *checker) noteFailure(what string, err error) {
	switch {
	case err == nil:
	case errors.Is(err, cluster.ErrOmitted): // Whoever took the snapshot chose to leave it out.
		c.record(report.LeftOut, what, err.Error())
	case apierrors.IsForbidden(err):
		// No other check needs these rights, so a pipeline that was given only vapmirror-reader keeps its exit code.
		c.record(report.LeftOut, what, fmt.Sprintf("%v; bind the roles vapmirror-reader and vapmirror-object-reader", err))
	default:
		c.record(report.NotChecked, what, err.Error())
	}
}
