package inventory

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/page"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// Object is one object of a source inside the cluster.
type Object struct {
	Namespace, Name string
	// JSON is the whole object, with its apiVersion and kind. It is valid only during the call that passes it.
	JSON []byte
}

func (o Object) id() string { return path.Join(o.Namespace, o.Name) }

// Objects lists what a source inside the cluster names.
type Objects interface {
	// List visits each object as it stands now, and returns visit's error as it is.
	List(ctx context.Context, visit func(Object) error) error
	// HasNamespace reports whether the source's namespace exists, and isn't being deleted.
	HasNamespace(ctx context.Context) (bool, error)
}

// UseObjects tells the Reader of a source inside the cluster where to find it. Call it before the first Read.
func (r *Reader) UseObjects(objects Objects) { r.objects = objects }

// listedObjects is what the last poll made of each object, so that a change that doesn't bear on the list needs no poll.
type listedObjects struct {
	// digests has an item for each object that gave entries, by the object's namespace and name.
	digests map[string]entriesDigest
	// stoppedAt is the object at which the poll failed, if it failed at one.
	stoppedAt string
	// missing has the names that the source asks for, and that no object had.
	missing []string
}

// entriesDigest is a hash of the entries that one object gave. It is zero if it gave none.
type entriesDigest [sha256.Size]byte

func (r *Reader) readObjects(ctx context.Context) (Answer, error) {
	const digestBytes = 160
	source, list := r.source.Kubernetes, r.newCollector()
	r.listed = listedObjects{digests: map[string]entriesDigest{}}
	total, missing := 0, slices.Clone(source.NamedObjects())
	err := r.objects.List(ctx, func(object Object) error {
		if !source.Includes(object.Name) {
			return nil // The API server can select by one name, but not by several.
		}
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == object.Name })
		total += len(object.JSON)
		if total > r.limits.pollBytes {
			return pollerr.Errorf(pollerr.TooLarge, "the objects take more than %d MiB in all", r.limits.pollBytes>>20)
		}
		digest, err := r.selectFrom(ctx, object, list.add)
		if err == nil && digest != (entriesDigest{}) {
			r.listed.digests[object.id()] = digest
			if !list.meter.Add(digestBytes) {
				err = errNoRoomForList
			}
		}
		if err == nil || pollerr.ReasonOf(err) == pollerr.OutOfMemory { // The object at which memory runs out may differ on every poll.
			return err
		}
		r.listed.stoppedAt = object.id()
		return fmt.Errorf("%s %s: %w", source.Kind, object.id(), err)
	})
	if err == nil {
		err = list.finish()
	}
	if err != nil {
		return Answer{}, err
	}
	// The API server refuses a caller without rights, where many services give it an empty list. So an object that is missing is gone.
	answer := Answer{Entries: list.entries, Withdraws: true}
	if len(missing) > 0 {
		r.listed.missing = missing
		return answer, pollerr.Errorf(pollerr.Incomplete, "no %s %s matches spec.source.kubernetes", source.Kind, path.Join(source.Namespace, missing[0]))
	}
	if err := r.checkNamespace(ctx, total > 0); err != nil {
		return answer, err
	}
	return answer, r.checkMinEntries(answer.Entries)
}

// checkNamespace fails if the source's namespace is misspelt or is being emptied. Listing objects in it would not show that.
func (r *Reader) checkNamespace(ctx context.Context, foundObjects bool) error {
	namespace := r.source.Kubernetes.Namespace
	if namespace == "" {
		return nil
	}
	exists, err := r.objects.HasNamespace(ctx)
	switch {
	case foundObjects && err != nil && (pollerr.ReasonOf(err) == pollerr.Forbidden || apierrors.IsForbidden(err)):
		return nil // Objects show that their namespace exists, also to a caller who may not read it.
	case err == nil && !exists:
		return pollerr.Errorf(pollerr.Incomplete, "spec.source.kubernetes.namespace: there is no namespace %s, or it is being deleted", namespace)
	default:
		return err
	}
}

func (r *Reader) selectFrom(ctx context.Context, object Object, add func(key string, attributes []byte) error) (digest entriesDigest, err error) {
	body, err := page.ParseJSON(object.JSON, r.meter)
	if err != nil {
		return digest, err
	}
	parsed := page.Page{Body: body, Headers: map[string]string{}}
	if err := r.checkConfirm(ctx, parsed); err != nil {
		return digest, err
	}
	selector := r.newSelector(func(key string, attributes []byte) error {
		digest = sha256.Sum256(fmt.Appendf(nil, "%s%q%s", digest[:], key, attributes))
		return add(key, attributes)
	})
	_, err = selector.AddPage(ctx, parsed)
	return digest, err
}

// Affects reports whether a poll could give another result than the last one, now that an object has changed or is gone.
// Nodes, for one, change all the time, and seldom in what a mirror takes from them.
func (r *Reader) Affects(ctx context.Context, object Object, gone bool) bool {
	source := r.source.Kubernetes
	if !source.Includes(object.Name) {
		return false
	}
	before, gaveEntries := r.listed.digests[object.id()]
	if r.listed.stoppedAt != "" && !gaveEntries {
		return object.id() == r.listed.stoppedAt
	}
	if gone {
		return gaveEntries || len(source.NamedObjects()) > 0
	}
	if slices.Contains(r.listed.missing, object.Name) {
		return true
	}
	after, err := r.selectFrom(ctx, object, func(string, []byte) error { return nil })
	return err != nil || after != before
}

// CheckScope fails if a source doesn't suit its kind, which is namespaced or not.
func CheckScope(source *v1alpha1.KubernetesSource, namespaced bool) error {
	switch {
	case !namespaced && source.Namespace != "":
		return pollerr.Errorf(pollerr.InvalidSpec, "spec.source.kubernetes.namespace: a %s has no namespace", source.Kind)
	case namespaced && len(source.NamedObjects()) > 0 && source.Namespace == "":
		return pollerr.Errorf(pollerr.InvalidSpec, "spec.source.kubernetes.name: needs a namespace, or a %s of that name in any namespace would count", source.Kind)
	}
	return nil
}

// NotServed is the error for a source whose kind the API server can't list.
func NotServed(source *v1alpha1.KubernetesSource) error {
	return pollerr.Errorf(pollerr.NotServed, "the API server serves no %s of %s that can be listed; check the spelling, or install its CRD", source.Kind, source.APIVersion)
}

func validateKubernetes(source *v1alpha1.Source) error {
	switch {
	case source.URL != "" || source.OCI != nil:
		return pollerr.Errorf(pollerr.InvalidSpec, "spec.source: set exactly one of url, oci and kubernetes")
	case source.Kubernetes.Name != "" && len(source.Kubernetes.Names) > 0:
		return pollerr.Errorf(pollerr.InvalidSpec, "spec.source.kubernetes: set at most one of name and names")
	case source.Kubernetes.GroupVersionKind().GroupKind() == schema.GroupKind{Kind: "Secret"}:
		return pollerr.Errorf(pollerr.InvalidSpec, "spec.source.kubernetes.kind: Secrets can't be a source, since a list is readable by many")
	}
	if _, err := metav1.LabelSelectorAsSelector(source.Kubernetes.LabelSelector); err != nil {
		return pollerr.Errorf(pollerr.InvalidSpec, "spec.source.kubernetes.labelSelector: %w", err)
	}
	return nil
}
