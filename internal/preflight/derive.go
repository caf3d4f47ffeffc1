package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/report"
)

// derive makes a head and shards from the state's list in another form, if the state has neither or won't show them. That
// lets a rule be tried against an export, an old snapshot, or a cluster whose controller is yet to be upgraded.
func (b *builder) derive(ctx context.Context, place published.Place, added []string) error {
	c := b.Cache()
	found, err := place.Find(ctx, c)
	isHidden := apierrors.IsForbidden(err) || errors.Is(err, cluster.ErrListsOmitted)
	if len(found) > 0 || err != nil && !isHidden { // A request that needs what can't be read ends as undecided.
		return nil
	}
	installed, tried := b.readersOf(place, added)
	if len(installed) > 0 && c.Complete() && (!isHidden || len(tried) == 0) {
		return nil // The server judges by what it has, and so must we.
	}
	// A list that the repository under check deploys is not the inventory's word, and no controller makes shards of it.
	list, err := findOtherForm(ctx, c.WithoutAdded(kinds.Allowlists, kinds.Denylists, kinds.ConfigMaps), place)
	if err != nil || list == nil {
		return err
	}
	if isHidden {
		if !list.Spec.Narrowed && !list.Spec.ValidUntil.After(c.Time) {
			return nil // The controller may have stopped writing this form, and gone on with the other.
		}
		b.recordHidden(*list, place, installed)
	} else if c.Origin == cluster.OriginCluster {
		b.gaps = append(b.gaps, report.Gap{
			Grade: report.LeftOut, About: report.AboutState, What: "the list of " + place.Name,
			Reason: fmt.Sprintf("it has no head and shards in %s, so its %s was used; until a controller of this release publishes them there, "+
				"a lookup under Deny refuses all that it matches", place.Namespace, list.Kind),
		})
	}
	return b.putStored(*list, place)
}

// readersOf names the policies that read a place: those that run in the cluster as they are, and those that are tried out.
func (b *builder) readersOf(place published.Place, added []string) (installed, tried []string) {
	given := slices.Concat(b.GivenPolicies(), added)
	for _, p := range b.inForce {
		switch name := p.Definition.Name; {
		case !slices.ContainsFunc(published.Places(p), place.Is):
		case slices.Contains(given, name):
			tried = append(tried, name)
		default:
			installed = append(installed, name)
		}
	}
	return installed, tried
}

// recordHidden says that verdicts rest on another form of a list than the server reads. For a policy that is installed,
// that is a guess at the server's verdict.
func (b *builder) recordHidden(list published.List, place published.Place, installed []string) {
	reason := fmt.Sprintf("the head and shards of %s couldn't be read, so its %s was used; bind the Role vapmirror-shard-reader in %s", place.Name, list.Kind, place.Namespace)
	b.gaps = append(b.gaps, report.Gap{Grade: report.LeftOut, About: report.AboutState, What: "the list of " + place.Name, Reason: reason})
	for _, name := range installed {
		b.gaps = append(b.gaps, report.Gap{Grade: report.NotChecked, About: report.AboutPolicy, What: name, Reason: reason})
	}
}

// findOtherForm returns a mirror's plain list, or else its packed one, or nil. It passes over what the user may not read.
func findOtherForm(ctx context.Context, c *cache.Cache, place published.Place) (*published.List, error) {
	for _, kind := range []v1alpha1.ListKind{place.Kind, v1alpha1.KindAllowlist, v1alpha1.KindDenylist} {
		list, err := published.PlainPlace(place.Name, kind).Read(ctx, c)
		if list != nil || err != nil && !apierrors.IsForbidden(err) && !errors.Is(err, cluster.ErrOmitted) {
			return list, err
		}
	}
	written, _ := c.ListLabelled(ctx, cluster.Labelled{Namespace: place.Namespace, Label: v1alpha1.ManagedByLabel, Value: v1alpha1.ManagedByValue})
	var latest *published.List
	var seen []published.Place
	var faults error
	for _, configMap := range written {
		other, isList := published.PlaceOf(configMap)
		if !isList || other.Name != place.Name || slices.Contains(seen, other) {
			continue
		}
		seen = append(seen, other)
		// A list that was moving to another number of shards may have both.
		list, err := other.Read(ctx, c)
		faults = errors.Join(faults, err)
		if list != nil && (latest == nil || latest.Spec.ValidUntil.Before(&list.Spec.ValidUntil)) {
			latest = list
		}
	}
	if latest != nil {
		return latest, nil
	}
	return nil, faults
}
