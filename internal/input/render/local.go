package render

import (
	"bytes"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/input/workload"
)

// Most changes are local: they edit workloads, or the deployers that lead to them, and leave alone every name, label and
// port by which objects refer to each other. No other object's verdict can then change. So only the edited objects are
// judged, and of the other units only those are built that may hold something which admission reads.

// groundKinds are those that admission reads when it judges a workload, apart from the params of policies.
var groundKinds = []string{
	kinds.Namespaces.Kind, kinds.ServiceAccounts.Kind, kinds.LimitRanges.Kind, "ResourceQuota", kinds.PriorityClasses.Kind, kinds.RuntimeClasses.Kind,
	kinds.Policies.Kind, kinds.Bindings.Kind, kinds.MutatingPolicies.Kind, kinds.MutatingBindings.Kind,
	kinds.ValidatingWebhooks.Kind, kinds.MutatingWebhooks.Kind, kinds.Mirrors.Kind, kinds.CRDs.Kind,
}

func isGround(document *manifest.Document) bool {
	return slices.Contains(groundKinds, document.Kind) || document.GroupVersionKind().Group == v1alpha1.GroupVersion.Group
}

// objectID names an object of a unit in both commits.
type objectID struct {
	unit string
	kinds.Identity
}

// localEdits returns the objects that a change edits, or false if the change isn't local.
func localEdits(oldRoots, newRoots []*root) (edited sets.Set[objectID], isLocal bool) {
	edited = sets.New[objectID]()
	earlier, later := unitsByName(oldRoots), unitsByName(newRoots)
	for name := range sets.KeySet(earlier).Union(sets.KeySet(later)) {
		was, is := earlier[name], later[name]
		if (was == nil || !was.isReached) && (is == nil || !is.isReached) {
			continue
		}
		if was == nil || is == nil || !was.isReached || !is.isReached || was.destination != is.destination || len(was.objects) != len(is.objects) ||
			!slices.EqualFunc(was.created(), is.created(), (*manifest.Document).Equal) {
			return nil, false
		}
		for i, object := range is.objects {
			old := was.objects[i]
			switch {
			case old.Err != nil || object.Err != nil || identify(old) != identify(object):
				return nil, false
			case old.Equal(object.Document) && reflect.DeepEqual(old.Rendered.Unknown, object.Rendered.Unknown) && old.Rendered.Applying == object.Rendered.Applying:
			case plannerOf(object) == nil && !isLocalEdit(old, object):
				return nil, false
			default:
				edited.Insert(objectID{name, identify(object)})
			}
		}
	}
	return edited, true
}

func unitsByName(roots []*root) map[string]*unit {
	units := map[string]*unit{}
	for _, t := range roots {
		for _, u := range t.units {
			units[u.name] = u
		}
	}
	return units
}

// linkField matches the path of a field by which a workload may refer to another object, or be selected by one.
var linkField = regexp.MustCompile(`(?i)(name|labels|ports|selector|volumes|volumeClaimTemplates|envFrom|valueFrom|imagePullSecrets|serviceAccount)( |$)`)

func isLocalEdit(was, is *deploy.Object) bool {
	links := func(object *deploy.Object) (found []string) {
		var fields any
		_ = object.Decode(&fields) // It has parsed.
		for path, value := range deploy.Leaves(fields) {
			if text := strings.Join(path, " "); linkField.MatchString(text) {
				found = append(found, fmt.Sprint(text, " ", value))
			}
		}
		return found
	}
	_, isWorkload := workload.Find(is.GroupVersionKind().GroupKind())
	return (isWorkload || is.Kind == kinds.Pods.Kind) && slices.Equal(links(was), links(is))
}

// deploysParams reports whether a root's own policies may read its other objects. A rendered lookup reads only its list,
// unless its keys are unique.
func (r *repository) deploysParams(t *root) bool {
	var objects []*deploy.Object
	for _, u := range t.units {
		objects = append(objects, u.objects...)
	}
	for file, loose := range r.raw {
		if t.entries[0].kind == looseEntry && deploy.Within(t.dir, file) {
			objects = append(objects, loose...)
		}
	}
	return slices.ContainsFunc(objects, func(object *deploy.Object) bool {
		if !strings.HasSuffix(object.Kind, "AdmissionPolicy") {
			return false
		}
		text, _ := object.JSON()
		return bytes.Contains(text, []byte(`"paramKind"`)) && !bytes.Contains(text, []byte(v1alpha1.ListKindAnnotation)) ||
			bytes.Contains(text, []byte(v1alpha1.UniqueAnnotation))
	})
}

func (c *reach) isLocal() bool { return c != nil && c.edited != nil }

// judges reports whether an object of a cluster that is built gets a verdict, and keeps whether it is there at all.
func (c *reach) judges(u *unit, object *deploy.Object) (judges, keeps bool) {
	if !c.isLocal() {
		return true, true
	}
	judges = c.edited.Has(objectID{u.name, identify(object)})
	return judges, judges || isGround(object.Document)
}
