package apiserver

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/deprecation"

	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/schemas"
	"github.com/vapmirror/vapmirror/internal/util/suggest"
)

// explainUnserved says why a kind isn't served, and what to write in its place. noSchema is set if the kind seems to be
// no mistake, and merely lacks its CRD.
func (e *Evaluator) explainUnserved(gvk schema.GroupVersionKind) (hint string, noSchema bool) {
	var parts []string
	switch _, span, known := kinds.History(gvk); {
	case known && e.cache.Emulated < span.First:
		parts = append(parts, fmt.Sprintf("it came in Kubernetes %s", span.First))
	case known && e.cache.Emulated > span.Last:
		parts = append(parts, fmt.Sprintf("it was removed in Kubernetes %s", span.Last+1))
	case known:
		parts = append(parts, "it is off unless the API server's --runtime-config turns it on")
	case gvk.Kind == "PodSecurityPolicy":
		return "it was removed in Kubernetes 1.25; use Pod Security admission", false
	default:
		if object, err := codec.Scheme().New(gvk); err == nil && deprecation.RemovedRelease(object) != "" {
			parts = append(parts, "it was removed in Kubernetes "+deprecation.RemovedRelease(object))
		}
	}

	// A custom group's kind may share its name with a built-in one, and then isn't a mistake for it.
	related := slices.DeleteFunc(e.cache.Catalog.All(), func(r kinds.Resource) bool {
		builtinLike := kinds.IsBuiltinGroup(gvk.Group) || !strings.Contains(gvk.Group, ".") || suggest.Misspelling(gvk.Group, []string{r.Group}) != ""
		// Don't suggest another version of a kind that is only guessed: the written version may well exist too.
		return r.Group != gvk.Group && !builtinLike || r.Guessed && r.Group == gvk.Group && r.Kind == gvk.Kind
	})
	var names []string
	for _, resource := range related {
		names = append(names, resource.Kind)
	}
	meant := suggest.Misspelling(gvk.Kind, names)
	index := slices.Index(names, meant)
	switch {
	case meant == gvk.Kind:
		parts = append(parts, "use apiVersion "+related[index].APIVersion())
	case meant != "" && len(parts) == 0:
		parts = append(parts, fmt.Sprintf("did you mean %s in %s?", meant, related[index].APIVersion()))
	case len(parts) > 0 || kinds.IsBuiltinGroup(gvk.Group):
	case e.cache.Complete():
		return "the cluster doesn't serve it; give its CRD in the input or in --state, or pass --ignore-missing-schemas", true
	default:
		return "give its CRD in the input or in --state, or pass --schema-location '" + schemas.Public + "' or --ignore-missing-schemas", true
	}
	return strings.Join(parts, "; "), false
}
