package scan

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/util/panics"
)

// page is some objects of a pass, or the end of its listing.
type page struct {
	// pass is an index into the scan's passes.
	pass    int
	objects []runtime.Object
	ends    bool
	// err says why the listing ended early.
	err error
}

var errClusterWide = errors.New("the kind is cluster-wide, and a namespace was named")

// listAll sends the pages of one pass after another, and then closes the channel.
func (s *scanner) listAll(ctx context.Context, passes []pass, pages chan<- page) {
	defer close(pages)
	for i := 0; i < len(passes) && ctx.Err() == nil; i++ {
		send := func(objects []runtime.Object) error {
			pages <- page{pass: i, objects: objects}
			return ctx.Err()
		}
		err := panics.Try(func() error { return s.list(ctx, passes[i].Resource, send) })
		pages <- page{pass: i, ends: true, err: err}
	}
}

func (s *scanner) list(ctx context.Context, resource kinds.Resource, visit func([]runtime.Object) error) error {
	switch {
	case s.options.Namespace == "":
		return s.state.ListSlice(ctx, resource, s.options.Slice, visit)
	case resource.Namespaced:
		return s.state.List(ctx, resource, s.options.Namespace, visit)
	default:
		return errClusterWide
	}
}
