// Package secrets recognizes the values of an input's Secrets in other objects, into which Flux's variables and Helm's
// values carry them.
package secrets

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// Values is a set of texts that no report may show.
type Values map[string]bool

// minContained is the length from which a value is also looked for inside other texts. A shorter one, such as "true",
// would be found everywhere by chance.
const minContained = 6

// Learn notes a document's values, if it is a Secret.
func (v Values) Learn(document *manifest.Document) {
	var secret struct {
		Data       map[string]any `json:"data"`
		StringData map[string]any `json:"stringData"`
	}
	if document.GroupVersionKind().GroupKind() != kinds.Secrets.GroupKind() || document.Decode(&secret) != nil {
		return
	}
	for _, value := range secret.Data {
		v.learnText(fmt.Sprint(value))
		if decoded, err := base64.StdEncoding.DecodeString(fmt.Sprint(value)); err == nil {
			v.learnText(string(decoded))
		}
	}
	for _, value := range secret.StringData {
		v.learnText(fmt.Sprint(value))
	}
}

// setting matches the value in a line of a file of values or variables.
var setting = regexp.MustCompile(`(?m)(?:: +|=|^ *- +)["']?([^\n]*?)["']?,?\s*$`)

func (v Values) learnText(text string) {
	values := []string{strings.TrimSpace(text)}
	for _, match := range setting.FindAllStringSubmatch(text, -1) {
		values = append(values, match[1])
	}
	for _, value := range values {
		if value != "" && !strings.Contains(value, manifest.StandIn) {
			v[value], v[base64.StdEncoding.EncodeToString([]byte(value))] = true, true
		}
	}
}

// embeddedSecret matches a text that holds a Secret's manifest or its generator, as a patch or a template does.
var embeddedSecret = regexp.MustCompile(`(?s)\bkind\\?["']?\s*:\s*\\?["']?Secret\b|\bstringData\b|\bsecretGenerator\b`)

// MayBeIn reports whether a text is one of the values, contains one, or holds a Secret of its own.
func (v Values) MayBeIn(text string) bool {
	return v[strings.TrimSpace(text)] || embeddedSecret.MatchString(text) || v.AreWithin(text)
}

// AreWithin reports whether a text contains one of the longer values.
func (v Values) AreWithin(text string) bool {
	for value := range v {
		if len(value) >= minContained && strings.Contains(text, value) {
			return true
		}
	}
	return false
}
