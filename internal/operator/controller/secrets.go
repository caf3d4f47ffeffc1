package controller

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/auth"
)

// secrets reads from one namespace only, and gives a value only to the origins that its Secret names. So editing a
// mirror is no way to get hold of a Secret.
type secrets struct {
	reader    client.Reader
	namespace string
	tokens
}

func (s *secrets) Value(ctx context.Context, ref v1alpha1.SecretKeyRef, origins []string) ([]byte, error) {
	var secret corev1.Secret
	err := s.reader.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: ref.Name}, &secret)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("there is no Secret %q in the namespace %q", ref.Name, s.namespace)
	}
	if err != nil {
		return nil, err
	}
	if err := auth.CheckOrigins(&secret, origins); err != nil {
		return nil, err
	}
	value, found := secret.Data[ref.Key]
	if !found {
		return nil, fmt.Errorf("the Secret %s/%s has no key %q", s.namespace, ref.Name, ref.Key)
	}
	return value, nil
}
