package policy

import (
	"slices"
	"strconv"

	"k8s.io/apiserver/pkg/admission/plugin/cel"

	"github.com/vapmirror/vapmirror/internal/input/secrets"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// secretPaths returns where the request's objects hold a value of one of the input's Secrets, as they do once Flux or
// Helm has filled it in. A trace withholds all that is computed from those fields.
func (r *Request) secretPaths() []expr.Path {
	if r.carried == nil {
		var known secrets.Values
		if r.Secrets != nil {
			known = r.Secrets()
		}
		paths := pathsHolding(known, expr.Path{cel.ObjectVarName}, r.root().value)
		if old := r.Attributes.GetOldObject(); old != nil {
			paths = append(paths, pathsHolding(known, expr.Path{cel.OldObjectVarName}, rootOf(old).value)...)
		}
		r.carried = &paths
	}
	return *r.carried
}

func pathsHolding(known secrets.Values, path expr.Path, value any) (paths []expr.Path) {
	switch value := value.(type) {
	case map[string]any:
		if value["kind"] == "Secret" && len(path) > 1 && (value["data"] != nil || value["stringData"] != nil) {
			return []expr.Path{path} // A template's object, for one.
		}
		for name, field := range value {
			paths = append(paths, pathsHolding(known, append(slices.Clip(path), name), field)...)
		}
	case []any:
		for i, item := range value {
			paths = append(paths, pathsHolding(known, append(slices.Clip(path), strconv.Itoa(i)), item)...)
		}
	case string:
		if known.MayBeIn(value) {
			return []expr.Path{path}
		}
	case int64:
		if known.AreWithin(strconv.FormatInt(value, 10)) {
			return []expr.Path{path}
		}
	}
	return paths
}
