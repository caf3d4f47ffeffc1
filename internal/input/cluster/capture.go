package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/param"
)

// Captured says what went into a snapshot.
type Captured struct {
	Objects int
	// Forbidden is what may not be listed: the kinds that were asked for with allObjects, and the lists that bindings name.
	Forbidden []string
}

type capture struct {
	state   State
	catalog *kinds.Catalog
	encoder *json.Encoder
	end     snapshotEnd
	// wanted are the resources to save. Saving a policy adds the kind of its params.
	wanted []schema.GroupResource
	// lookups names the policies whose params are a list's ConfigMaps. Their bindings select heads and shards in
	// listNamespaces, or name packedShards, as namespace/name.
	lookups, listNamespaces, packedShards []string
	forbidden                             []string
}

// WriteSnapshot saves what verdicts depend on and, with allObjects, every other stored object but Events.
func WriteSnapshot(ctx context.Context, w io.Writer, state State, name string, allObjects bool) (Captured, error) {
	about, apiVersion := state.About(), v1alpha1.GroupVersion.String()
	c := &capture{state: state, catalog: kinds.NewCatalog(about.Served), encoder: json.NewEncoder(w), end: snapshotEnd{APIVersion: apiVersion, Kind: snapshotEndKind}}
	header := snapshotHeader{
		APIVersion: apiVersion, Kind: snapshotKind, Format: snapshotFormat, Cluster: name, TakenAt: about.Time.UTC(),
		KubernetesVersion: about.Version.String(), Served: c.catalog.All(), Unavailable: map[string]string{},
	}
	for groupVersion, err := range about.Unavailable {
		header.Unavailable[groupVersion.String()] = err.Error()
	}
	if err := c.encoder.Encode(header); err != nil {
		return Captured{}, err
	}

	// Allowlists and Denylists are read first, as close as possible to the snapshot's time, since their leases are
	// judged against it. The user's role need not allow listing Denylists, unless a policy takes one as its param: then
	// they are asked for again below, and that fails.
	if err := c.save(ctx, kinds.Denylists.Storage()); err != nil && !apierrors.IsForbidden(err) {
		return Captured{}, err
	}
	for _, resource := range []kinds.Resource{kinds.Allowlists, kinds.Policies, kinds.Bindings} {
		if err := c.save(ctx, resource.Storage()); err != nil {
			return Captured{}, err
		}
	}
	if err := c.saveLists(ctx); err != nil {
		return Captured{}, err
	}
	for _, resource := range kinds.AdmissionReads {
		c.wanted = append(c.wanted, resource.Storage())
	}
	for i := 0; i < len(c.wanted); i++ {
		if err := c.save(ctx, c.wanted[i]); err != nil {
			return Captured{}, err
		}
	}
	for _, resource := range c.catalog.All() {
		if !allObjects || !resource.Stored || resource.Storage().String() == "events" || slices.Contains(c.forbidden, resource.String()) {
			continue
		}
		if err := c.save(ctx, resource.Storage()); apierrors.IsForbidden(err) {
			c.forbidden = append(c.forbidden, resource.String())
		} else if err != nil {
			return Captured{}, err
		}
	}
	return Captured{Objects: c.end.Objects, Forbidden: c.forbidden}, c.encoder.Encode(c.end)
}

func (c *capture) save(ctx context.Context, storage schema.GroupResource) error {
	versions := c.catalog.Versions(storage)
	if len(versions) == 0 || slices.Contains(c.end.Held, storage.String()) {
		return nil
	}
	err := c.state.List(ctx, versions[0], "", func(page []runtime.Object) error {
		return c.write(slices.DeleteFunc(page, c.isSaved))
	})
	if err != nil {
		return fmt.Errorf("saving %s: %w", storage, err)
	}
	c.end.Held = append(c.end.Held, storage.String())
	return nil
}

func (c *capture) write(page []runtime.Object) error {
	for _, object := range page {
		c.wantParams(object)
		redact(object)
		if err := c.encoder.Encode(object); err != nil {
			return err
		}
		c.end.Objects++
	}
	return nil
}

// wantParams notes which params have to be saved for a policy or a binding. It ignores other objects.
func (c *capture) wantParams(object runtime.Object) {
	if object.GetObjectKind().GroupVersionKind().Group != kinds.Policies.Group {
		return
	}
	switch object := object.(type) {
	case *admissionv1.ValidatingAdmissionPolicy:
		if readsListConfigMaps(object) {
			c.lookups = append(c.lookups, object.Name)
			return
		}
		if param.IsKeepAlive(object) || protectsLists(object) {
			return
		}
	case *admissionv1.ValidatingAdmissionPolicyBinding:
		if slices.Contains(c.lookups, object.Spec.PolicyName) {
			c.wantList(object)
		}
	}
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(object) // API types always convert.
	kind, _, _ := unstructured.NestedStringMap(content, "spec", "paramKind")
	resource, served := c.catalog.Find(schema.FromAPIVersionAndKind(kind["apiVersion"], kind["kind"]))
	if served && resource.GroupKind() != kinds.Secrets.GroupKind() {
		c.wanted = append(c.wanted, resource.Storage())
	}
}

// redact empties a Secret's values. Annotations go too, since tools copy the whole object into them.
func redact(object runtime.Object) {
	secret, ok := object.(*corev1.Secret)
	if !ok {
		return
	}
	for key := range secret.Data {
		secret.Data[key] = []byte{}
	}
	for key := range secret.Annotations {
		if key != corev1.ServiceAccountNameKey {
			secret.Annotations[key] = ""
		}
	}
}
