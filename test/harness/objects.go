package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// NodeClassLabel is the node label of the sample rule.
const NodeClassLabel = "example.com/node-class"

// Patience is how long Eventually waits. A new CRD alone can take 30 s to be usable as a param.
const Patience = 50 * time.Second

// Eventually calls check until it returns nil, and otherwise returns its last error. It asks less often as the wait goes
// on, since each request takes CPU time from the servers that it waits for.
func Eventually(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	for pause := 20 * time.Millisecond; ; pause = min(pause*5/4, 200*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(pause):
		}
	}
}

// Objects parses manifests.
func Objects(manifests string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for _, document := range manifest.Parse("manifests", []byte(manifests)) {
		object := &unstructured.Unstructured{}
		if err := document.Decode(object); err != nil {
			return nil, document.Errorf("", "%w", err)
		}
		objects = append(objects, object)
	}
	return objects, nil
}

// ApplyManifests applies each object on the server side, waiting for a new CRD to be served.
func (c *Cluster) ApplyManifests(ctx context.Context, manifests string) error {
	objects, err := Objects(manifests)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if waitErr := Eventually(ctx, func() error {
			err = c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("harness"), client.ForceOwnership)
			if meta.IsNoMatchError(err) {
				return err
			}
			return nil
		}); waitErr != nil || err != nil {
			return fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), errors.Join(err, waitErr))
		}
	}
	return nil
}

// InstallRule applies what vapmirror render prints for the arguments.
func (c *Cluster) InstallRule(ctx context.Context, args ...string) error {
	rendered, err := Command(ctx, "", "", Program("vapmirror"), append([]string{"render"}, args...)...)
	if err != nil || rendered.Code != 0 {
		return errors.Join(err, errors.New(rendered.Stderr))
	}
	return c.ApplyManifests(ctx, rendered.Stdout)
}

// InstallKeepAlive applies the policy that the chart installs to keep the API server's watch of ConfigMap params running.
func (c *Cluster) InstallKeepAlive(ctx context.Context) error {
	content, err := os.ReadFile(filepath.Join(Root(), "config", "configmap-keep-alive.yaml"))
	if err != nil {
		return err
	}
	return c.ApplyManifests(ctx, string(content))
}

// CreateNamespace creates a namespace with its default service account, so that it can take Pods at once.
func (c *Cluster) CreateNamespace(ctx context.Context, name string) error {
	return errors.Join(
		client.IgnoreAlreadyExists(c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})),
		client.IgnoreAlreadyExists(c.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "default"}})),
	)
}

// Sample returns a file under config/samples.
func Sample(path string) (string, error) {
	content, err := os.ReadFile(filepath.Join(Root(), "config", "samples", path))
	return string(content), err
}

// SampleMirror returns the node-class sample's mirror, pointed at an inventory and sped up.
func SampleMirror(url string, interval, maxStaleness time.Duration) (*v1alpha1.InventoryMirror, error) {
	content, err := Sample("node-class/mirror.yaml")
	if err != nil {
		return nil, err
	}
	m := &v1alpha1.InventoryMirror{}
	if err := yaml.UnmarshalStrict([]byte(content), m); err != nil {
		return nil, err
	}
	m.Spec.Source.URL, m.Spec.Source.AllowPlainHTTP = url, true
	m.Spec.Interval, m.Spec.MaxStaleness = &metav1.Duration{Duration: interval}, metav1.Duration{Duration: maxStaleness}
	return m, nil
}

// TokenSecret returns the Secret that the sample's mirror names. It may go to any server on loopback.
func TokenSecret() *corev1.Secret {
	origins := map[string]string{v1alpha1.OriginsAnnotation: "http://127.0.0.1:*,https://127.0.0.1:*"}
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: OperatorNamespace, Name: "inventory", Annotations: origins},
		StringData: map[string]string{"token": InventoryToken},
	}
}

// PodSpec returns the spec of a Pod that asks for a node class or, for "", for none.
func PodSpec(class string) corev1.PodSpec {
	spec := corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "registry.example.com/app:1.0"}}}
	if class != "" {
		spec.NodeSelector = map[string]string{NodeClassLabel: class}
	}
	return spec
}

// Deployment returns a Deployment of PodSpec(class).
func Deployment(namespace, name, class string, replicas int32) *appsv1.Deployment {
	labels := map[string]string{"app": name}
	return &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas,
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: PodSpec(class)},
		},
	}
}

// WaitForPods waits until a workload from this package has at least that many Pods, and returns them.
func (c *Cluster) WaitForPods(ctx context.Context, namespace, name string, count int) ([]corev1.Pod, error) {
	var pods []corev1.Pod
	err := Eventually(ctx, func() error {
		var list corev1.PodList
		if err := c.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabels{"app": name}); err != nil {
			return err
		}
		pods = list.Items
		if len(pods) < count {
			return fmt.Errorf("%s has %d Pods, not %d", name, len(pods), count)
		}
		return nil
	})
	return pods, err
}

// WaitForState waits until a mirror reports a state for its current spec, and returns it.
func (c *Cluster) WaitForState(ctx context.Context, name string, state v1alpha1.MirrorState) (*v1alpha1.InventoryMirror, error) {
	var m *v1alpha1.InventoryMirror
	err := Eventually(ctx, func() error {
		m = &v1alpha1.InventoryMirror{}
		if err := c.Get(ctx, client.ObjectKey{Name: name}, m); err != nil {
			return err
		}
		if m.Status.State != state || m.Status.ObservedGeneration != m.Generation {
			return fmt.Errorf("the mirror %s is not %s: %+v", name, state, m.Status)
		}
		return nil
	})
	return m, err
}
