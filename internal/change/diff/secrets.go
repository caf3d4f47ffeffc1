package diff

import (
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// minContained is the length from which a value is also looked for inside other texts. A shorter one, such as "true",
// would be found everywhere by chance.
const minContained = 6

// learn notes a Secret's values, which Flux's variables and Helm's values also carry into other objects.
func (d *Differ) learn(document *manifest.Document) {
	var secret struct {
		Data       map[string]any `json:"data"`
		StringData map[string]any `json:"stringData"`
	}
	if document.GroupVersionKind().GroupKind() != kinds.Secrets.GroupKind() || document.Decode(&secret) != nil {
		return
	}
	for _, value := range secret.Data {
		d.learnText(fmt.Sprint(value))
		if decoded, err := base64.StdEncoding.DecodeString(fmt.Sprint(value)); err == nil {
			d.learnText(string(decoded))
		}
	}
	for _, value := range secret.StringData {
		d.learnText(fmt.Sprint(value))
	}
}

// setting matches the value in a line of a file of values or variables.
var setting = regexp.MustCompile(`(?m)(?:: +|=|^ *- +)["']?([^\n]*?)["']?,?\s*$`)

func (d *Differ) learnText(text string) {
	values := []string{strings.TrimSpace(text)}
	for _, match := range setting.FindAllStringSubmatch(text, -1) {
		values = append(values, match[1])
	}
	for _, value := range values {
		if value != "" && !strings.Contains(value, manifest.StandIn) {
			d.values[value], d.values[base64.StdEncoding.EncodeToString([]byte(value))] = true, true
		}
	}
}

// hider hides the values of one diff. Equal values get the same number, so that a change still shows.
type hider struct {
	*Differ
	numbers map[string]int
}

// embeddedSecret matches a text that holds a Secret's manifest or its generator, as a patch or a template does.
var embeddedSecret = regexp.MustCompile(`(?s)\bkind\\?["']?\s*:\s*\\?["']?Secret\b|\bstringData\b|\bsecretGenerator\b`)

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
		if h.values[strings.TrimSpace(value)] || embeddedSecret.MatchString(value) || h.containsValue(value) {
			return h.hideAll(value)
		}
	case int64:
		if h.containsValue(fmt.Sprint(value)) {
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

func (h *hider) containsValue(text string) bool {
	for value := range h.values {
		if len(value) >= minContained && strings.Contains(text, value) {
			return true
		}
	}
	return false
}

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
