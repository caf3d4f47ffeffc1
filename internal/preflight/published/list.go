package published

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
	"github.com/vapmirror/vapmirror/internal/report"
)

// List is a mirror's list, and the place that it comes from.
type List struct {
	Place
	// Labels are those of an Allowlist or a Denylist.
	Labels map[string]string
	// Spec may be narrowed and still have all its entries, as shards do. It need not have an index.
	Spec *list.Spec
}

// Plain returns the list's Allowlist or Denylist, or nil if it is too long for one.
func (l List) Plain() list.Object {
	spec := new(*l.Spec)
	if l.Form != Plain && spec.Narrowed {
		spec = mirror.Narrow(l.Kind, spec)
	}
	if !mirror.FitsOneObject(l.Kind, spec.Match, spec.Entries) {
		return nil
	}
	pattern.Index(l.Kind, spec)
	metadata := list.Metadata(l.Name)
	if l.Labels != nil {
		metadata.Labels = l.Labels
	}
	return list.NewObject(l.Kind, metadata, spec)
}

// Params returns the list's shards and then its head, as they would be at that time: Kubernetes deletes a head when its
// timer ends.
func (l List) Params(namespace string, now time.Time) (objects []cache.Object, err error) {
	configMaps, err := param.Publication{Mirror: l.Name, Namespace: namespace, Kind: l.Kind, Spec: l.Spec}.Objects()
	if err != nil {
		return nil, fmt.Errorf("the list of %s can't be published: %w", l.Name, err)
	}
	if end, hasTimer := param.TimerEnd(l.Spec); hasTimer && !now.Before(end) && !end.IsZero() {
		configMaps[len(configMaps)-1].DeletionTimestamp = new(metav1.NewTime(end))
	}
	for _, configMap := range configMaps {
		objects = append(objects, configMap)
	}
	return objects, nil
}

// Into returns the changes that put the list in a place, instead of what is there. The gap is set if the place can't take
// it, so that the policies which read there don't see it.
func (l List) Into(place Place, now time.Time) (changes cache.Changes, gaps []report.Gap, err error) {
	gap := report.Gap{Grade: report.NotChecked, About: report.AboutState, Stage: report.StagePolicy}
	switch place.Form {
	case Sharded:
		changes = place.Removal()
		changes.Add, err = l.Params(place.Namespace, now)
		return changes, nil, err
	case Packed:
		gap.What = "the packed shards of " + l.Name
		gap.Reason = "they were left as they are, since this release can't write them; render again the rules that read them"
		return changes, []report.Gap{gap}, nil
	default:
		plain := l.Plain()
		if plain == nil {
			gap.What = fmt.Sprintf("%s %s", l.Kind, l.Name)
			gap.Reason = "the list is too long for one, so the policies that read it have no list; only a rule that this release renders can read it"
			return place.Removal(), []report.Gap{gap}, nil
		}
		stored, err := cache.Untyped(plain)
		return cache.Changes{Add: []cache.Object{stored}}, nil, err
	}
}
