package incluster

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// HasNamespace implements inventory.Objects.
func (s *Source) HasNamespace(ctx context.Context) (bool, error) {
	var namespace corev1.Namespace
	err := s.client.Get().AbsPath("/api/v1/namespaces", s.spec.Namespace).Do(ctx).Into(&namespace)
	switch {
	case apierrors.IsNotFound(err):
		return false, nil
	case apierrors.IsForbidden(err):
		return false, pollerr.New(pollerr.Forbidden, fmt.Errorf(
			"the source has no objects, and the controller may not get the namespace %s to see whether that exists; the chart's sourceKinds grants this", s.spec.Namespace))
	case err != nil:
		return false, unanswered(err)
	default:
		return namespace.DeletionTimestamp == nil, nil
	}
}
