package preflight

import (
	"context"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// OwnerOfNamespace returns the value of a namespace's owner label, or why that isn't known.
func (e *Evaluator) OwnerOfNamespace(ctx context.Context, name, label string) (owner, unknown string) {
	if name == "" || label == "" {
		return "", ""
	}
	namespace, err := e.Cache().Get(ctx, kinds.Namespaces, "", name)
	switch {
	case err != nil:
		return "", "they come from the labels of namespaces, which couldn't be read"
	case e.Cache().LacksNamespace(ctx, name):
		return "", "they come from the labels of namespaces that the state lacks"
	case namespace == nil:
		return "", ""
	default:
		return namespace.GetLabels()[label], ""
	}
}
