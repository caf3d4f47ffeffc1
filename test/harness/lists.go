package harness

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/param"
)

// Publish writes a list's shards and head without a controller, and then removes the earlier ones, so that no key is ever
// judged by none. The namespace defaults to OperatorNamespace. The head has no timer, so only stamps show its lease's end.
func (c *Cluster) Publish(ctx context.Context, publication param.Publication) error {
	if publication.Namespace == "" {
		publication.Namespace = OperatorNamespace
	}
	earlier, err := c.params(ctx, publication.Namespace, publication.Mirror, param.RoleShard, param.RoleHead)
	if err != nil {
		return err
	}
	content := param.Content{Kind: publication.Kind, Match: publication.Spec.Match, Entries: publication.Spec.Entries}
	_, shards, err := content.Divide(param.Layout{})
	if err != nil {
		return err
	}
	for _, shard := range shards {
		if err := c.Create(ctx, publication.Shard(shard)); err != nil {
			return err
		}
	}
	if err := c.Create(ctx, publication.Head()); err != nil {
		return err
	}
	return c.remove(ctx, earlier)
}

// PublishList writes an Allowlist or a Denylist as it is, and publishes its content as a head and shards.
func (c *Cluster) PublishList(ctx context.Context, object list.Object) error {
	spec, err := list.Decode(object)
	if err != nil {
		return err
	}
	gvk, err := c.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	kind := v1alpha1.ListKind(gvk.Kind)
	if err := c.Publish(ctx, param.Publication{Mirror: object.GetName(), Kind: kind, Spec: spec}); err != nil {
		return err
	}
	stored := list.NewObject(kind, list.Metadata(object.GetName()), &list.Spec{})
	if err := c.Get(ctx, client.ObjectKeyFromObject(stored), stored); client.IgnoreNotFound(err) != nil {
		return err
	}
	wanted, _ := object.DeepCopyObject().(client.Object)
	wanted.SetResourceVersion(stored.GetResourceVersion())
	if wanted.GetResourceVersion() == "" {
		return c.Create(ctx, wanted)
	}
	return c.Update(ctx, wanted)
}

// PublishManifests is PublishList for each Allowlist and Denylist in the text.
func (c *Cluster) PublishManifests(ctx context.Context, manifests string) error {
	objects, err := Objects(manifests)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := c.PublishList(ctx, object); err != nil {
			return fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

// Unpublish removes a list's heads and shards, in spite of their finalizers.
func (c *Cluster) Unpublish(ctx context.Context, mirror string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		objects, err := c.Params(ctx, mirror, param.RoleHead, param.RoleShard)
		if err != nil {
			return err
		}
		return c.remove(ctx, objects)
	})
}

// Params returns a list's heads, its shards or both, including those that are deleted and still in force.
func (c *Cluster) Params(ctx context.Context, mirror string, roles ...param.Role) ([]*corev1.ConfigMap, error) {
	return c.params(ctx, OperatorNamespace, mirror, roles...)
}

func (c *Cluster) params(ctx context.Context, namespace, mirror string, roles ...param.Role) ([]*corev1.ConfigMap, error) {
	var objects []*corev1.ConfigMap
	for _, role := range roles {
		var found corev1.ConfigMapList
		if err := c.List(ctx, &found, client.InNamespace(namespace), client.MatchingLabels(role.Labels(mirror))); err != nil {
			return nil, err
		}
		for i := range found.Items {
			objects = append(objects, &found.Items[i])
		}
	}
	return objects, nil
}

// remove takes each finalizer away before it deletes, since a head that is deleted and still there freezes its list. It
// conflicts if an object has changed since it was read: a controller writes the head that it keeps before it releases another.
func (c *Cluster) remove(ctx context.Context, objects []*corev1.ConfigMap) error {
	for _, object := range objects {
		object.Finalizers = nil
		err := c.Update(ctx, object)
		if err == nil {
			err = c.Delete(ctx, object, client.Preconditions{ResourceVersion: &object.ResourceVersion})
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
