package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/packed"
)

// Captured says what went into a snapshot.
type Captured struct {
	Objects int
	// Forbidden are the kinds that were asked for with allObjects and may not be listed.
	Forbidden []string
}

type capture struct {
	state   State
	catalog *kinds.Catalog
	encoder *json.Encoder
	end     snapshotEnd
	// wanted are the resources to save. Saving a policy adds the kind of its params.
	wanted []schema.GroupResource
	// packed names the policies whose params are the shards of a packed list. shards are the ConfigMaps that those
	// policies' bindings name, as namespace/name.
	packed []string
	shards []string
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
	if err := c.saveShards(ctx); err != nil {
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
	var forbidden []string
	for _, resource := range c.catalog.All() {
		if !allObjects || !resource.Stored || resource.Storage().String() == "events" || slices.Contains(forbidden, resource.String()) {
			continue
		}
		if err := c.save(ctx, resource.Storage()); apierrors.IsForbidden(err) {
			forbidden = append(forbidden, resource.String())
		} else if err != nil {
			return Captured{}, err
		}
	}
	return Captured{Objects: c.end.Objects, Forbidden: forbidden}, c.encoder.Encode(c.end)
}

func (c *capture) save(ctx context.Context, storage schema.GroupResource) error {
	versions := c.catalog.Versions(storage)
	if len(versions) == 0 || slices.Contains(c.end.Held, storage.String()) {
		return nil
	}
	err := c.state.List(ctx, versions[0], "", func(page []runtime.Object) error {
		for _, object := range page {
			if m, ok := object.(*corev1.ConfigMap); ok && slices.Contains(c.end.Shards, path.Join(m.Namespace, m.Name)) {
				continue
			}
			c.wantParams(object)
			redact(object)
			if err := c.encoder.Encode(object); err != nil {
				return err
			}
			c.end.Objects++
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("saving %s: %w", storage, err)
	}
	c.end.Held = append(c.end.Held, storage.String())
	return nil
}

// saveShards gets each shard by its name, so that the user needs no right to list all ConfigMaps.
func (c *capture) saveShards(ctx context.Context) error {
	slices.Sort(c.shards)
	for _, shard := range slices.Compact(c.shards) {
		namespace, name, _ := strings.Cut(shard, "/")
		object, err := c.state.Get(ctx, kinds.ConfigMaps, namespace, name)
		if err == nil {
			err = c.encoder.Encode(object)
			c.end.Objects++
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("saving the shard %s: %w", shard, err)
		}
		c.end.Shards = append(c.end.Shards, shard)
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
		if _, isPacked := packed.ShapeOfPolicy(object); isPacked {
			c.packed = append(c.packed, object.Name)
			return
		}
		if packed.IsKeepAlive(object) {
			return
		}
	case *admissionv1.ValidatingAdmissionPolicyBinding:
		switch ref := object.Spec.ParamRef; {
		case ref == nil || !slices.Contains(c.packed, object.Spec.PolicyName):
		case ref.Name != "" && ref.Namespace != "":
			c.shards = append(c.shards, path.Join(ref.Namespace, ref.Name))
		default: // The binding was edited to select its params, or to take them from each request's namespace.
			c.wanted = append(c.wanted, kinds.ConfigMaps.Storage())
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
