// Package plan turns a scan into a staged rollout: Deny where nothing would be refused, Warn elsewhere.
package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/scan"
)

type (
	definition = admissionv1.ValidatingAdmissionPolicy
	binding    = admissionv1.ValidatingAdmissionPolicyBinding
)

// clusterWide stands among namespaces for the objects that have none.
const clusterWide = ""

// Stage is the plan for one policy.
type Stage struct {
	Policy string
	// Deny are the namespaces to enforce in.
	Deny []string
	// DenyInNew says that a namespace which the scan didn't see is enforced in too. That is so for a policy with waivers.
	DenyInNew bool
	// Blockers holds, for each other namespace, what would be refused there.
	Blockers map[string][]string
	// Objects are the policies and bindings to apply.
	Objects []runtime.Object
}

// Make plans each of the evaluator's policies. A policy stays enforced in the namespaces where it already is.
func Make(ctx context.Context, evaluator *preflight.Evaluator, scanned *report.Report) ([]Stage, error) {
	coverage := scanned.Coverage()
	if gaps := coverage.BeyondResults(); len(gaps) > 0 {
		return nil, fmt.Errorf("no namespace can be called clean, since %s wasn't checked: %s", gaps[0].What, gaps[0].Reason)
	}
	unscanned := map[string]string{}
	for _, gap := range coverage.LeftOut {
		if gap.About == report.AboutPolicy {
			unscanned[gap.What] = gap.Reason
		}
	}
	objects, err := evaluator.Cache().List(ctx, kinds.Namespaces, "")
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, errors.New("the state holds no namespaces to plan for; export them too")
	}
	namespaces := cache.As[*corev1.Namespace](objects)
	var stages []Stage
	for _, p := range evaluator.Policies() {
		if unscanned[p.Definition.Name] == scan.NothingExported {
			return nil, fmt.Errorf("no namespace can be called clean of %s, since %s; export them too", p.Definition.Name, scan.NothingExported)
		}
		enforced, err := enforcedIn(ctx, evaluator.Cache(), p.Definition, namespaces)
		if err != nil {
			return nil, err
		}
		if err := requireWaivers(ctx, evaluator.Cache(), p.Definition); err != nil {
			return nil, err
		}
		stage := Stage{Policy: p.Definition.Name, Blockers: blockers(scanned, p.Definition.Name)}
		// An export under -n may lack the other namespaces, which would then pass for new ones.
		stage.DenyInNew = excuse.WaiversWereGiven(p.Definition) && unscanned[p.Definition.Name] == "" && (evaluator.Cache().Complete() || scanned.Basis.Namespace == "")
		for _, gap := range coverage.LeftOut {
			if stage.DenyInNew && gap.Namespace != "" && gap.About == report.AboutState {
				stage.Blockers[gap.Namespace] = append(stage.Blockers[gap.Namespace], gap.Reason)
			}
		}
		for _, name := range append(selected(namespaces, p.Definition.Spec.MatchConstraints), clusterWide) {
			examined := scanned.Basis.Namespace == "" || scanned.Basis.Namespace == name
			switch {
			case enforced[name]:
				delete(stage.Blockers, name)
			case !examined || unscanned[p.Definition.Name] != "":
				stage.Blockers[name] = append(stage.Blockers[name], "not scanned")
			}
			if len(stage.Blockers[name]) == 0 {
				stage.Deny = append(stage.Deny, name)
			}
		}
		stage.Objects = render(p, stage)
		stage.Deny = slices.DeleteFunc(stage.Deny, func(name string) bool { return name == clusterWide })
		stages = append(stages, stage)
	}
	for _, p := range evaluator.NoBypass() {
		addNoBypass(stages, evaluator.Policies(), p)
	}
	return stages, requireDistinctNames(stages)
}

// requireWaivers keeps a plan from ending the installed waivers because their file was forgotten.
func requireWaivers(ctx context.Context, w *cache.Cache, candidate *definition) error {
	stored, err := w.Stored(ctx, kinds.Policies, "", candidate.Name)
	installed, found := stored.(*definition)
	if found && !excuse.WaiversWereGiven(candidate) && slices.ContainsFunc(excuse.WaiversIn(installed), func(row excuse.Excuse) bool { return row.Until.After(time.Now()) }) {
		return fmt.Errorf("the installed policy %s has waivers, and this plan would end them; add their file to -p", candidate.Name)
	}
	return err
}

// requireDistinctNames catches a candidate that has the name of another's trial copy.
func requireDistinctNames(stages []Stage) error {
	seen := map[string]bool{}
	for _, stage := range stages {
		for _, object := range stage.Objects {
			name, err := meta.NewAccessor().Name(object)
			if err != nil {
				return err
			}
			name = object.GetObjectKind().GroupVersionKind().Kind + " " + name
			if seen[name] {
				return fmt.Errorf("the plan would hold the %s twice, and one would replace the other; rename the candidate", name)
			}
			seen[name] = true
		}
	}
	return nil
}

// blockers returns, by namespace, the objects that fail the policy under any action, and those that are undecided.
func blockers(scanned *report.Report, policyName string) map[string][]string {
	found := map[string][]string{}
	blocks := func(f report.Finding) bool {
		// Enforcing a policy changes nothing for what it exempts.
		return f.Policy == policyName && f.Waiver == nil && !f.Running && f.Stage != report.StageClaim || f.Severity == report.SeverityError
	}
	// A cluster-wide owner's result has no namespace, but what it owns would be refused in one.
	for _, share := range scanned.Shares {
		if i := slices.IndexFunc(share.Findings, func(f report.SharedFinding) bool { return blocks(f.Finding) }); i >= 0 && share.Namespace != clusterWide {
			found[share.Namespace] = append(found[share.Namespace], share.Holder.Kind+" "+share.Holder.Name+": "+share.Findings[i].Message)
		}
	}
	for _, result := range scanned.Results {
		if i := slices.IndexFunc(result.Findings, blocks); i >= 0 {
			found[result.Namespace] = append(found[result.Namespace], result.Kind+" "+result.Name+": "+result.Findings[i].Message)
		}
	}
	return found
}

// enforcedIn returns where the candidate is installed with a Deny binding, for a lookup also under the name of a packed one.
func enforcedIn(ctx context.Context, w *cache.Cache, candidate *definition, namespaces []*corev1.Namespace) (map[string]bool, error) {
	own, err := w.Stored(ctx, kinds.Policies, "", candidate.Name)
	if err != nil || own == nil && !lookup.Is(candidate) {
		return nil, err
	}
	denying := map[string][]*binding{}
	err = w.State.List(ctx, kinds.Bindings, "", func(page []runtime.Object) error {
		for _, object := range page {
			b, ok := object.(*binding)
			if ok && packed.PlainPolicyName(b.Spec.PolicyName) == packed.PlainPolicyName(candidate.Name) && slices.Contains(b.Spec.ValidationActions, admissionv1.Deny) {
				denying[b.Spec.PolicyName] = append(denying[b.Spec.PolicyName], b)
			}
		}
		return nil
	})
	// A plan that replaces no policy can't narrow what is enforced, so it needs no right to list bindings.
	if err != nil && (own != nil || !apierrors.IsForbidden(err)) {
		return nil, err
	}
	enforced := map[string]bool{}
	for name, bindings := range denying {
		object, err := w.Stored(ctx, kinds.Policies, "", name)
		if err != nil {
			return nil, err
		}
		installed, found := object.(*definition)
		if !found {
			continue
		}
		for _, b := range bindings {
			for _, namespace := range selected(namespaces, installed.Spec.MatchConstraints, b.Spec.MatchResources) {
				enforced[namespace] = true
			}
		}
		enforced[clusterWide] = enforced[clusterWide] || !excludesClusterScope(installed)
	}
	return enforced, nil
}

// selected names the namespaces that the selectors of all the matches select.
func selected(namespaces []*corev1.Namespace, matches ...*admissionv1.MatchResources) (names []string) {
	for _, namespace := range namespaces {
		if !slices.ContainsFunc(matches, func(match *admissionv1.MatchResources) bool {
			if match == nil || match.NamespaceSelector == nil {
				return false
			}
			selector, err := metav1.LabelSelectorAsSelector(match.NamespaceSelector)
			return err != nil || !selector.Matches(labels.Set(namespace.Labels))
		}) {
			names = append(names, namespace.Name)
		}
	}
	return names
}

const blockersNamed = 5

// Explain returns what the stage does and what blocks the rest, a line each.
func (s Stage) Explain() []string {
	lines := []string{fmt.Sprintf("%s: Deny in %s, Warn in the rest and in new ones.", s.Policy, report.Count(len(s.Deny), "namespace"))}
	if s.DenyInNew && len(s.Blockers) == 0 {
		lines[0] = s.Policy + ": Deny everywhere, new namespaces included."
	} else if s.DenyInNew {
		lines[0] = fmt.Sprintf("%s: Deny in %s and in new ones, Warn in the rest.", s.Policy, report.Count(len(s.Deny), "namespace"))
	}
	for _, namespace := range slices.Sorted(maps.Keys(s.Blockers)) {
		blockers := s.Blockers[namespace]
		if namespace == clusterWide {
			namespace = "the cluster-wide scope"
		}
		lines = append(lines, "  "+namespace+" is blocked by:")
		for _, blocker := range blockers[:min(len(blockers), blockersNamed)] {
			lines = append(lines, "    "+blocker)
		}
		if more := len(blockers) - blockersNamed; more > 0 {
			lines = append(lines, fmt.Sprintf("    and %d more", more))
		}
	}
	return lines
}
