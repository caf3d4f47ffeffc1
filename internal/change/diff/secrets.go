package diff

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// hider hides the values of one diff. Equal values get the same number, so that a change still shows.
type hider struct {
	*Differ
	numbers map[string]int
}

func (h *hider) hide(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return h.hideFields(value)
	case []any:
		items := make([]any, len(value))
		for i := range value {
			items[i] = h.hide(value[i])
		}
		return items
	case string:
		if h.values.MayBeIn(value) {
			return h.hideAll(value)
		}
	case int64:
		if h.values.AreWithin(fmt.Sprint(value)) {
			return h.hideAll(value)
		}
	}
	return value
}

// hideFields returns a copy, since a field that tells a Secret, such as kind, may itself be hidden.
func (h *hider) hideFields(fields map[string]any) map[string]any {
	shown := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		metadata, isMap := fields[name].(map[string]any)
		switch {
		case holdsSecret(fields, name):
			shown[name] = h.hideAll(fields[name])
		case name == "metadata" && isMap && fields["kind"] == kinds.Secrets.Kind && metadata["annotations"] != nil:
			own := h.hideFields(metadata)
			own["annotations"] = h.hideAll(metadata["annotations"]) // Several tools keep a copy of the object there.
			shown[name] = own
		default:
			shown[name] = h.hide(fields[name])
		}
	}
	return shown
}

// holdsSecret reports whether all that lies in one field of a map is to be hidden.
func holdsSecret(fields map[string]any, name string) bool {
	target, _ := fields["target"].(map[string]any)
	switch name {
	case "stringData", "secretGenerator", corev1.LastAppliedConfigAnnotation:
		return true
	case "patch":
		return target["kind"] == kinds.Secrets.Kind
	case "items":
		return fields["kind"] == "SecretList" || fields["kind"] == kinds.Secrets.Kind
	default:
		// A field that a Secret doesn't have may be a misspelling of data. The others are those of a reference to one.
		return fields["kind"] == kinds.Secrets.Kind && !slices.Contains(harmless, name)
	}
}

var harmless = []string{"apiVersion", "kind", "metadata", "type", "immutable", "name", "namespace", "group", "optional", "valuesKey", "targetPath"}

// hideAll keeps only the names of a map's fields.
func (h *hider) hideAll(value any) any {
	if fields, isMap := value.(map[string]any); isMap {
		shown := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			shown[name] = h.hideAll(fields[name])
		}
		return shown
	}
	text := fmt.Sprint(value)
	if h.numbers[text] == 0 {
		h.numbers[text] = len(h.numbers) + 1
	}
	return fmt.Sprintf("(hidden value %d)", h.numbers[text])
}
