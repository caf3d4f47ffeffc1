package harness

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/vapmirror/vapmirror/internal/input/workload"
)

// Healer asks for Pods as the ReplicaSet controller does, but with no pause after a failure.
type Healer struct {
	client kubernetes.Interface
}

// NewHealer returns a Healer. It needs no controller manager.
func (c *Cluster) NewHealer() (*Healer, error) {
	config := rest.CopyConfig(c.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: workload.ReplicaSet.Username(), Groups: []string{"system:masters"}}
	client, err := kubernetes.NewForConfig(config)
	return &Healer{client}, err
}

// Replace makes a dry run of a replacement Pod on a node class, if the API server says that it is ready. It reports
// whether admission gave an answer, and returns the refusal if that was one.
func (h *Healer) Replace(ctx context.Context, namespace, class string) (answered bool, refusal error) {
	api := h.client.CoreV1().RESTClient()
	// A retry might reach the next server, before that one is ready.
	isReady := api.Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error() == nil
	if !isReady {
		return false, nil
	}
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web", UID: "1", Controller: new(true)}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "web-", OwnerReferences: []metav1.OwnerReference{owner}}, Spec: PodSpec(class)}
	err := api.Post().Namespace(namespace).Resource("pods").Param("dryRun", metav1.DryRunAll).Body(pod).MaxRetries(0).Do(ctx).Error()
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		return true, err
	}
	return err == nil, nil
}
