// Package waive turns a scan into Waivers files that cover what it found.
package waive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
)

type definition = admissionv1.ValidatingAdmissionPolicy

// updatedFiles returns the evaluator's waivers, brought up to date with a scan that kept all of its shares.
func updatedFiles(ctx context.Context, evaluator *preflight.Evaluator, scanned *report.Report, until time.Time, creators map[string]string) ([]waiver.Updated, error) {
	coverage := scanned.Coverage()
	if gaps := coverage.NotChecked; len(gaps) > 0 {
		return nil, fmt.Errorf("no waivers were written, since %s wasn't checked: %s", gaps[0].What, gaps[0].Reason)
	}
	state := evaluator.Cache().State
	renewal := waiver.Renewal{Until: until, Creators: creators, WasScanned: func(object kinds.Identity) bool {
		isLeftOut := slices.ContainsFunc(coverage.LeftOut, func(gap report.Gap) bool { return gap.Kind == object.Kind.Kind })
		return cmp.Or(scanned.Basis.Namespace, object.Namespace) == object.Namespace && !isLeftOut && wouldHold(ctx, state, object)
	}}
	for _, gap := range coverage.LeftOut {
		if gap.About == report.AboutPolicy {
			renewal.Unscanned = append(renewal.Unscanned, gap.What)
		}
	}
	policies := map[string]*definition{}
	for _, p := range evaluator.Policies() {
		policies[p.Definition.Name] = p.Definition
		stored, err := evaluator.Cache().Stored(ctx, kinds.Policies, "", p.Definition.Name)
		if err != nil {
			return nil, fmt.Errorf("reading the installed waivers, so as not to extend them: %w", err)
		}
		if installed, found := stored.(*definition); found {
			renewal.Installed = append(renewal.Installed, installed)
		}
	}
	violations, err := violationsOf(scanned, policies)
	if err != nil {
		return nil, err
	}
	return evaluator.Waivers().Update(violations, renewal), nil
}

// wouldHold reports whether an object that a state lacks is really gone. An export says so only by holding others of its kind
// and its namespace. If its waiver were dropped in error, the next scan would write one with a later end.
func wouldHold(ctx context.Context, state cluster.State, object kinds.Identity) bool {
	about := state.About()
	return about.Complete() || slices.ContainsFunc(about.Present, func(resource kinds.Resource) bool {
		if resource.Kind != object.Kind.Kind {
			return false
		}
		count := 0
		err := state.List(ctx, resource, object.Namespace, func(page []runtime.Object) error {
			count += len(page)
			return errEnough
		})
		return errors.Is(err, errEnough) && count > 0
	})
}

var errEnough = errors.New("one page is enough")

func violationsOf(scanned *report.Report, policies map[string]*definition) (violations []waiver.Violation, err error) {
	teams := map[report.Object]string{}
	for _, result := range scanned.Results {
		teams[result.Object] = result.Owner
	}
	lookups := map[string]*lookup.Policy{}
	for name, p := range policies {
		lookups[name] = lookup.Read(p)
	}
	for _, share := range scanned.Shares {
		for _, finding := range share.Findings {
			p := policies[finding.Policy]
			if p == nil {
				continue
			}
			if finding.Validation == nil || isTheListsFault(lookups[finding.Policy].Cause(finding.Validation)) {
				return nil, fmt.Errorf("no waivers were written, since the policy %s can't judge %s now: %s", p.Name, share.Holder, finding.Message)
			}
			violation := waiver.Violation{
				Holder: identify(share.Holder, share.Namespace), Parent: identify(share.Parent, share.Namespace),
				Policy: p, Validation: *finding.Validation, Key: finding.Subject, Owner: teams[share.Top], Message: finding.Message,
				// These two keep a waiver that exists, and get no new one. An exception is meant to end within hours,
				// and a lookup's finding without a key would be waived for all keys.
				KeepOnly: finding.Waiver != nil && finding.Waiver.Exception || lookup.Is(p) && finding.Subject == "",
			}
			if finding.Running && finding.Waiver != nil { // Its waiver may name the top-level owner, however far up that is.
				violation.KeepOnly = true
				ofTop := violation
				ofTop.Holder, ofTop.Parent = identify(share.Top, share.Namespace), kinds.Identity{}
				violations = append(violations, ofTop)
			}
			violations = append(violations, violation)
		}
	}
	return violations, nil
}

// isTheListsFault is true of the causes for which a lookup refuses workloads that have done nothing wrong.
func isTheListsFault(cause lookup.Cause) bool {
	return cause == lookup.Unconfirmed || cause == lookup.Mismatched || cause == lookup.Unproven
}

// identify puts a cluster-wide owner in the namespace of what it owns, which is where a policy looks for its waiver.
func identify(object report.Object, namespace string) kinds.Identity {
	return kinds.Identity{Kind: schema.FromAPIVersionAndKind(object.APIVersion, object.Kind).GroupKind(), Namespace: namespace, Name: object.Name}
}
