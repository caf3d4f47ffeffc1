package oncall

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/vapmirror/vapmirror/internal/history"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// History returns what is recorded of a mirror or, if key isn't empty, of one of its keys.
func (c *Client) History(ctx context.Context, name, key string) (*history.View, error) {
	m, err := c.Mirror(ctx, name)
	if err != nil {
		return nil, err
	}
	object, err := get[corev1.ConfigMap](ctx, c, kinds.ConfigMaps, c.operatorNamespace, history.Name(name))
	switch {
	case apierrors.IsForbidden(err):
		return nil, fmt.Errorf("reading the history: %w; bind the Role vapmirror-shard-reader in %s", err, c.operatorNamespace)
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("%s has no history in %s; a running controller starts one, and --operator-namespace says where it runs", name, c.operatorNamespace)
	case err != nil:
		return nil, fmt.Errorf("reading the history: %w", err)
	}
	stored, err := history.Read(object, m.UID)
	if err != nil {
		return nil, fmt.Errorf("the ConfigMap %s/%s shows nothing of %s, since %w", object.Namespace, object.Name, name, err)
	}
	return stored.View(m, key), nil
}
