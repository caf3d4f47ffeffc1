package fluxoperator

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/util/jsonerr"
)

const setTheVariable = "write the value out, or set the variable in a ConfigMap"

func hasStandIn(text string) bool { return strings.Contains(text, manifest.StandIn) }

// holdsStandIn reports whether there is a stand-in anywhere in a value, also in a key.
func holdsStandIn(value any) bool {
	data, _ := json.Marshal(value) // What can't be written out can't reach an object either.
	return hasStandIn(string(data))
}

// showsStandIn reports whether a value is a text with a stand-in, or a map with one in a key.
func showsStandIn(value any) bool {
	switch typed := value.(type) {
	case string:
		return hasStandIn(typed)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Keys(typed)), hasStandIn)
	default:
		return false
	}
}

// specOf decodes an object's spec so that each unknown value shows as a stand-in. Some don't in the object itself, where
// a number or a variable's default may hold their place.
func specOf[T any](object *deploy.Object) (T, error) {
	var whole struct {
		Spec T `json:"spec"`
	}
	if len(object.Causes("spec")) == 0 {
		err := object.Decode(&whole)
		return whole.Spec, err
	}
	var fields any
	if err := object.Decode(&fields); err != nil {
		return whole.Spec, err
	}
	for _, unknown := range object.Rendered.Unknown {
		fields = expose(fields, unknown.Path, len(object.Causes(unknown.Path...)))
	}
	data, _ := json.Marshal(fields) // It came from JSON.
	if err := jsonerr.Explain(data, kjson.UnmarshalCaseSensitivePreserveInts(data, &whole)); err != nil {
		return whole.Spec, deploy.NotCheckedf("its settings depend on %s (%v); %s", strings.Join(object.Causes("spec"), " and "), err, setTheVariable)
	}
	return whole.Spec, nil
}

// expose replaces the value at a path by a stand-in, unless it is a text that shows one for each of its causes.
func expose(value any, path []string, causes int) any {
	if len(path) == 0 {
		if text, isText := value.(string); isText && strings.Count(text, manifest.StandIn) >= causes {
			return value
		}
		return manifest.StandIn
	}
	switch typed := value.(type) {
	case map[string]any:
		if child, found := typed[path[0]]; found {
			typed[path[0]] = expose(child, path[1:], causes)
		}
	case []any:
		if i, err := strconv.Atoi(path[0]); err == nil && i >= 0 && i < len(typed) {
			typed[i] = expose(typed[i], path[1:], causes)
		}
	}
	return value
}

// eachMap visits every map of a decoded document, with its path.
func eachMap(value any, path []string, visit func(path []string, fields map[string]any)) {
	switch typed := value.(type) {
	case map[string]any:
		visit(path, typed)
		for _, key := range slices.Sorted(maps.Keys(typed)) {
			eachMap(typed[key], append(slices.Clip(path), key), visit)
		}
	case []any:
		for i, item := range typed {
			eachMap(item, append(slices.Clip(path), strconv.Itoa(i)), visit)
		}
	}
}

// markUnknownKeys notes as unknown each map that has a stand-in in a key, since any of its fields may be that one.
func markUnknownKeys(object *deploy.Object, causes []string) {
	var fields any
	if len(causes) == 0 || object.Decode(&fields) != nil {
		return
	}
	eachMap(fields, nil, func(path []string, fields map[string]any) {
		if showsStandIn(fields) {
			markUnknown(object, manifest.Unknown{Path: path, Cause: strings.Join(causes, " or ")})
		}
	})
}

// markUnknown notes an unknown value, in place of any vaguer note for its path.
func markUnknown(object *deploy.Object, unknown manifest.Unknown) {
	samePath := func(other manifest.Unknown) bool { return slices.Equal(other.Path, unknown.Path) }
	object.Rendered.Unknown = append(slices.DeleteFunc(slices.Clone(object.Rendered.Unknown), samePath), unknown)
}
