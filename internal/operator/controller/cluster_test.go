package controller

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

var testScheme = func() *runtime.Scheme {
	scheme, err := newScheme()
	utilruntime.Must(err)
	return scheme
}()

// objectID names an object. Its namespace is left out, since no two objects in these tests differ by that alone.
type objectID struct{ kind, name string }

func (id objectID) String() string { return id.kind + " " + id.name }

func idOf(object client.Object) objectID {
	return objectID{reflect.TypeOf(object).Elem().Name(), object.GetName()}
}

// roleOf is idOf without the random end of a generated name, and so is the same in each run of a story.
func roleOf(object client.Object) objectID {
	return objectID{idOf(object).kind, cmp.Or(object.GetGenerateName(), object.GetName())}
}

// snapshot is what the cluster held at one moment. Like the manager's cache under UnsafeDisableDeepCopy, it hands out
// objects that share their maps and slices with its own.
type snapshot map[objectID]client.Object

func (s snapshot) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	id := objectID{idOf(into).kind, key.Name}
	if s[id] == nil {
		return apierrors.NewNotFound(schema.GroupResource{Resource: id.kind}, id.name)
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(s[id]).Elem())
	return nil
}

func (s snapshot) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	only := (&client.ListOptions{LabelSelector: labels.Everything()}).ApplyOptions(options)
	var items []runtime.Object
	for id, object := range s {
		if id.kind+"List" == reflect.TypeOf(into).Elem().Name() && (only.Namespace == "" || only.Namespace == object.GetNamespace()) &&
			only.LabelSelector.Matches(labels.Set(object.GetLabels())) {
			items = append(items, object)
		}
	}
	return meta.SetList(into, items)
}

func (s snapshot) names() (names []string) {
	for _, object := range s {
		names = append(names, roleOf(object).String())
	}
	slices.Sort(names)
	return names
}

// cluster stands in for the API server. The fake client checks resource versions, and honours finalizers.
type cluster struct {
	server  client.WithWatch
	objects snapshot
	// watch is told of each write that took effect.
	watch func(client.Object)
}

func newCluster(watch func(client.Object)) *cluster {
	// The default tracker also manages fields, which the controller doesn't use and which would take most of the time.
	server := fake.NewClientBuilder().WithScheme(testScheme).WithObjectTracker(clienttesting.NewObjectTracker(testScheme, serializer.NewCodecFactory(testScheme).UniversalDecoder())).
		WithGlobalResourceVersionCounter().Build()
	return &cluster{server: server, objects: snapshot{}, watch: watch}
}

type verb string

const (
	create       verb = "create"
	update       verb = "update"
	updateStatus verb = "update the status of"
	remove       verb = "delete"
)

// write is one request that changes an object.
type write struct {
	verb   verb
	object objectID
}

func (w write) String() string { return fmt.Sprint(w.verb, " ", w.object) }

// gate stands between a client and the cluster. It calls send if the write is to take effect.
type gate func(w write, send func() error) error

// clientThrough returns a client that reads from a cache, and whose writes pass a gate.
func (c *cluster) clientThrough(gate gate, cache func() snapshot) client.Client {
	pass := func(ctx context.Context, verb verb, object client.Object, request func() error) error {
		return gate(write{verb, roleOf(object)}, func() error {
			if err := request(); err != nil {
				return err
			}
			return c.refresh(ctx, object)
		})
	}
	return interceptor.NewClient(c.server, interceptor.Funcs{
		Get: func(ctx context.Context, _ client.WithWatch, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
			return cache().Get(ctx, key, into)
		},
		List: func(ctx context.Context, _ client.WithWatch, into client.ObjectList, options ...client.ListOption) error {
			return cache().List(ctx, into, options...)
		},
		Create: func(ctx context.Context, server client.WithWatch, object client.Object, options ...client.CreateOption) error {
			return pass(ctx, create, object, func() error {
				object.SetUID(uuid.NewUUID())
				object.SetCreationTimestamp(metav1.Now())
				return server.Create(ctx, object, options...)
			})
		},
		Update: func(ctx context.Context, server client.WithWatch, object client.Object, options ...client.UpdateOption) error {
			return pass(ctx, update, object, func() error { return server.Update(ctx, object, options...) })
		},
		Patch: func(ctx context.Context, server client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
			return pass(ctx, update, object, func() error { return server.Patch(ctx, object, patch, options...) })
		},
		Delete: func(ctx context.Context, server client.WithWatch, object client.Object, options ...client.DeleteOption) error {
			return pass(ctx, remove, object, func() error { return server.Delete(ctx, object, options...) })
		},
		SubResourceUpdate: func(ctx context.Context, server client.Client, _ string, object client.Object, _ ...client.SubResourceUpdateOption) error {
			// The fake's own status subresource is slow. The resource version shows that the rest of the object is current.
			return pass(ctx, updateStatus, object, func() error { return server.Update(ctx, object) })
		},
	})
}

// refresh takes a new snapshot after an object was written. Earlier snapshots stay as they were.
func (c *cluster) refresh(ctx context.Context, written client.Object) error {
	stored := reflect.New(reflect.TypeOf(written).Elem()).Interface().(client.Object)
	err := c.server.Get(ctx, client.ObjectKeyFromObject(written), stored)
	c.objects = maps.Clone(c.objects)
	c.objects[idOf(written)] = stored
	if err != nil {
		delete(c.objects, idOf(written))
	}
	c.watch(written)
	return client.IgnoreNotFound(err)
}

func (c *cluster) current() snapshot { return c.objects }
