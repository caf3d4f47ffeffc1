package controller

import (
	"context"
	"errors"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type objectOf[T any] interface {
	*T
	client.Object
}

// objectKey names one of a list's objects, whose kind says whether it is in the operator's namespace.
type objectKey struct {
	kind reflect.Type
	name string
}

func keyIn[T any](name string) objectKey { return objectKey{reflect.TypeFor[T](), name} }

// writeLog is what a process remembers of its writes to one list's objects.
type writeLog struct {
	// unseen holds the resourceVersion of each object whose last write the cache may not show yet.
	unseen map[objectKey]string
	// retriedNames holds, by its prefix, each generated name under which a create has failed.
	retriedNames map[string]string
}

// In unseen, these stand for an object that a failed write may have changed, and for one that is deleted.
const unknownVersion, goneVersion = "unknown", ""

// writer writes a list's objects. Each write fails with a conflict if the object has changed since it was read.
type writer struct {
	// client is nil in a dry run, which only finds out whether anything needs writing.
	client client.Client
	*writeLog
	tried bool
}

var errDryRun = errors.New("nothing is written in a dry run")

// send makes a request that leaves the API server's answer in the object.
func (w *writer) send(object client.Object, request func() error) error {
	w.tried = true
	if w.client == nil {
		return errDryRun
	}
	key := objectKey{reflect.TypeOf(object).Elem(), object.GetName()}
	w.unseen[key] = unknownVersion
	if err := request(); err != nil {
		return err
	}
	w.unseen[key] = object.GetResourceVersion()
	return nil
}

// create fills in a generated name itself, and tries the same one again after a failure. So it can find an object whose
// reply was lost, and an error that names the object doesn't change the mirror's status at every try.
func (w *writer) create(ctx context.Context, object client.Object) error {
	prefix, retried := object.GetGenerateName(), w.retriedNames
	if object.GetName() == "" {
		if retried[prefix] == "" {
			retried[prefix] = prefix + rand.String(5)
		}
		object.SetName(retried[prefix])
	}
	err := w.send(object, func() error { return w.client.Create(ctx, object) })
	if err == nil || apierrors.IsAlreadyExists(err) {
		delete(retried, prefix)
	}
	return err
}

func (w *writer) update(ctx context.Context, object client.Object) error {
	return goneIsConflict(object, w.send(object, func() error { return w.client.Update(ctx, object) }))
}

func (w *writer) put(ctx context.Context, object client.Object) error {
	if object.GetResourceVersion() == "" {
		return w.create(ctx, object)
	}
	return w.update(ctx, object)
}

// patch sends what differs between two versions of an object. Unlike an update, it keeps fields that this program doesn't know.
func (w *writer) patch(ctx context.Context, found, wanted client.Object) error {
	return goneIsConflict(found, w.send(wanted, func() error {
		return w.client.Patch(ctx, wanted, client.MergeFromWithOptions(found, client.MergeFromWithOptimisticLock{}))
	}))
}

// discard deletes an object, and first removes the finalizers that would keep it in force.
func (w *writer) discard(ctx context.Context, found client.Object) error {
	object := found
	err := w.send(found, func() error {
		if len(found.GetFinalizers()) > 0 {
			object, _ = found.DeepCopyObject().(client.Object)
			object.SetFinalizers(nil)
			if err := w.client.Update(ctx, object); err != nil || found.GetDeletionTimestamp() != nil {
				return client.IgnoreNotFound(err)
			}
		}
		// By default a Job would orphan what it owns, and wait for that.
		unchanged, background := client.Preconditions{ResourceVersion: new(object.GetResourceVersion())}, client.PropagationPolicy(metav1.DeletePropagationBackground)
		return client.IgnoreNotFound(w.client.Delete(ctx, object, unchanged, background))
	})
	if err == nil {
		w.unseen[objectKey{reflect.TypeOf(found).Elem(), found.GetName()}] = goneVersion
	}
	return err
}

// discardAll stops at the first failure, so the order of the objects can be relied on.
func (w *writer) discardAll(ctx context.Context, objects []client.Object) error {
	for _, object := range objects {
		if err := w.discard(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

func goneIsConflict(object client.Object, err error) error {
	if apierrors.IsNotFound(err) {
		return apierrors.NewConflict(schema.GroupResource{}, object.GetName(), err)
	}
	return err
}

func isWriteConflict(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
}

func isNamespaceTerminating(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}
