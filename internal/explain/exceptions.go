package explain

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/util/memo"
)

// excepted is a param's exceptions, and the param without them.
type excepted struct {
	exceptions []excuse.Excuse
	strict     runtime.Object
}

// exceptionCache reads each param's exceptions once.
type exceptionCache struct {
	byParam memo.Map[runtime.Object, excepted]
}

func (c *exceptionCache) of(params runtime.Object) excepted {
	found, _ := c.byParam.Get(params, func() (excepted, error) { return readExceptions(params), nil })
	return found
}

// readExceptions reads a plain list, a head or a shard. It finds no exceptions in a damaged one, which the coverage reports.
func readExceptions(params runtime.Object) excepted {
	switch params := params.(type) {
	case *corev1.ConfigMap:
		if exceptions, _ := param.Exceptions(params); len(exceptions) > 0 {
			strict := params.DeepCopy()
			delete(strict.Annotations, v1alpha1.ExceptionsAnnotation)
			return excepted{excuse.OfExceptions(exceptions), strict}
		}
		if header, err := packed.Header(params); err == nil && len(header.Exceptions) > 0 {
			strict := params.DeepCopy()
			strict.Data[packed.ExceptionsKey] = ""
			return excepted{excuse.OfExceptions(header.Exceptions), strict}
		}
	case *unstructured.Unstructured:
		spec, _ := params.Object["spec"].(map[string]any)
		var part struct { // Decoding the whole list would take as long as it has entries.
			Exceptions []v1alpha1.Exception `json:"exceptions"`
		}
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(spec, &part)
		if err == nil && len(part.Exceptions) > 0 {
			strict, spec := maps.Clone(params.Object), maps.Clone(spec)
			delete(spec, "exceptions")
			strict["spec"] = spec
			return excepted{excuse.OfExceptions(part.Exceptions), &unstructured.Unstructured{Object: strict}}
		}
	}
	return excepted{strict: params}
}
