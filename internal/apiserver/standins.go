package apiserver

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// standIns is a document with a stand-in, or placeholder, of the right type for each unknown value, so that it decodes.
type standIns struct {
	// unknown has the document's unknown values, and the fields whose defaults the server derives from them.
	unknown []manifest.Unknown
	// small and large are the document with small and with large stand-ins for the fields that aren't text, such as
	// numbers. A refusal that only one of them gets is caused by a stand-in. large is nil if it would equal small.
	small, large *manifest.Document
}

// fillIn gives a document's unknown values their stand-ins. It returns the zero value if there are none.
func (e *Evaluator) fillIn(ctx context.Context, document *manifest.Document) standIns {
	if document.Rendered == nil || len(document.Rendered.Unknown) == 0 {
		return standIns{}
	}
	gvk, filled := document.GroupVersionKind(), standIns{unknown: slices.Clone(document.Rendered.Unknown), small: document}
	var bodies [2]map[string]any
	if document.Decode(&bodies[0]) != nil || document.Decode(&bodies[1]) != nil {
		return filled // The request will report the error.
	}
	for n, u := range document.Rendered.Unknown {
		values := e.standInsAt(ctx, gvk, u.Path, valueAt(bodies[0], u.Path))
		for i, body := range bodies {
			if number, isNumber := values[i].(int64); isNumber {
				values[i] = number + int64(n) // Each gets a different number, since two may be keys of one list, as ports are.
			}
			setValue(body, u.Path, values[i])
		}
		if path := derivedFrom(gvk, u.Path); path != nil && (path[0] == "data" || valueAt(bodies[0], path) == nil) {
			filled.unknown = append(filled.unknown, manifest.Unknown{Path: path, Cause: u.Cause})
		}
	}
	filled.small = withBody(document, bodies[0])
	if !reflect.DeepEqual(bodies[0], bodies[1]) {
		filled.large = withBody(document, bodies[1])
	}
	return filled
}

func withBody(document *manifest.Document, body map[string]any) *manifest.Document {
	data, _ := json.Marshal(body) // It came from JSON.
	filled := manifest.FromJSON(document.File, data)
	filled.Rendered = document.Rendered
	return filled
}

// standInsAt returns two values that fit a field. A custom workload's template must also be readable as a Pod.
func (e *Evaluator) standInsAt(ctx context.Context, gvk schema.GroupVersionKind, path expr.Path, value any) [2]any {
	if resource, served := e.cache.Catalog.Find(gvk); served {
		kindCodec, _ := e.cache.Codec(ctx, resource) // The request reports a failure.
		if custom, ok := kindCodec.(*codec.Custom); ok && custom != nil {
			if values, typed := custom.StandIns(gvk.Version, path, value); typed {
				return values
			}
		}
	}
	for _, kind := range e.workloads.Find(gvk.GroupKind()) {
		if template := strings.Split(kind.Template, "."); kind.Custom && path.HasPrefix(template...) {
			return codec.StandIns(kinds.Pods.GVK(), path[len(template):], value)
		}
	}
	return codec.StandIns(gvk, path, value)
}

// defaultsTo maps a field to the sibling whose default the server derives from it.
var defaultsTo = map[string]string{"image": "imagePullPolicy", "port": "targetPort", "serviceAccountName": "serviceAccount", "serviceAccount": "serviceAccountName"}

// derivedFrom returns the path of a field that the server may fill in from the one at this path, or nil.
func derivedFrom(gvk schema.GroupVersionKind, path []string) []string {
	derived, last := slices.Clone(path), len(path)-1
	switch {
	case last < 0:
		return nil
	case gvk == kinds.Secrets.GVK() && path[0] == "stringData":
		derived[0] = "data"
	case last > 1 && path[last-2] == "resources" && path[last-1] == "limits":
		derived[last-1] = "requests"
	case path[0] == "spec" && defaultsTo[path[last]] != "":
		derived[last] = defaultsTo[path[last]]
	default:
		return nil
	}
	return derived
}

// valueAt returns nil for a path that leads nowhere.
func valueAt(value any, path []string) any {
	for _, name := range path {
		switch parent := value.(type) {
		case map[string]any:
			value = parent[name]
		case []any:
			i, err := strconv.Atoi(name)
			if err != nil || i < 0 || i >= len(parent) {
				return nil
			}
			value = parent[i]
		default:
			return nil
		}
	}
	return value
}

// setValue replaces a value, and does nothing if there is none.
func setValue(body map[string]any, path []string, value any) {
	if len(path) == 0 || valueAt(body, path) == nil {
		return
	}
	switch parent, name := valueAt(body, path[:len(path)-1]), path[len(path)-1]; parent := parent.(type) {
	case map[string]any:
		parent[name] = value
	case []any:
		i, _ := strconv.Atoi(name) // valueAt has read it.
		parent[i] = value
	}
}
