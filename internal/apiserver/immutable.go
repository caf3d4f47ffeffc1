package apiserver

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
)

const (
	// longMessage is the length above which a message is worth shortening.
	longMessage = 200
	// namedPaths is the most differences that a shortened message names.
	namedPaths = 3
)

// shortenImmutable rewrites the server's refusals of a change to an immutable field. The server prints the field's
// whole new value, and this names the parts that differ in its place.
func (r *request) shortenImmutable() {
	for i, finding := range r.findings {
		rest, invalid := strings.CutPrefix(finding.Message, finding.Path+": Invalid value: ")
		if !invalid || len(finding.Message) <= longMessage {
			continue
		}
		value := json.NewDecoder(strings.NewReader(rest))
		if value.Decode(&json.RawMessage{}) != nil || !strings.Contains(rest[value.InputOffset():], "immutable") {
			continue
		}
		paths := slices.DeleteFunc(differences("", r.content(r.old), r.content(r.object)), func(path string) bool {
			return !strings.HasPrefix(path, finding.Path+".") && !strings.HasPrefix(path, finding.Path+"[")
		})
		message := finding.Path + rest[value.InputOffset():]
		if len(paths) > 0 {
			message += "; it differs in " + strings.Join(paths[:min(len(paths), namedPaths)], ", ")
		}
		if len(paths) > namedPaths {
			message += fmt.Sprintf(" and %d more", len(paths)-namedPaths)
		}
		r.findings[i].Message, r.findings[i].ServerMessage = message, finding.Message
	}
}

// content returns an object's fields as a manifest names them, or nil.
func (r *request) content(object runtime.Object) map[string]any {
	versioned, err := codec.To(r.codec, object, r.resource.GVK())
	if err != nil {
		return nil
	}
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(versioned) // If this fails, the message just names no field.
	return content
}

// differences returns the paths at which two JSON values differ.
func differences(path string, a, b any) (paths []string) {
	switch a := a.(type) {
	case map[string]any:
		if b, ok := b.(map[string]any); ok {
			for _, key := range sets.List(sets.KeySet(a).Union(sets.KeySet(b))) {
				paths = append(paths, differences(strings.TrimPrefix(path+"."+key, "."), a[key], b[key])...)
			}
			return paths
		}
	case []any:
		if b, ok := b.([]any); ok && len(a) == len(b) {
			for i := range a {
				paths = append(paths, differences(fmt.Sprintf("%s[%d]", path, i), a[i], b[i])...)
			}
			return paths
		}
	}
	if reflect.DeepEqual(a, b) {
		return nil
	}
	return []string{path}
}
