package argo

import (
	"errors"
	"regexp"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"
)

var (
	notInAName = regexp.MustCompile(`[^-a-z0-9.]`)
	separators = regexp.MustCompile(`[-.]+`)
)

// functions are those that Argo CD gives a template.
var functions = sync.OnceValue(func() template.FuncMap {
	all := sprig.TxtFuncMap()
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(all, name)
	}
	all["normalize"], all["slugify"] = normalize, slugify
	all["toYaml"] = func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
	all["fromYaml"] = func(text string) (map[string]any, error) {
		decoded := map[string]any{}
		err := yaml.Unmarshal([]byte(text), &decoded)
		return decoded, err
	}
	all["fromYamlArray"] = func(text string) ([]any, error) {
		items := []any{}
		err := yaml.Unmarshal([]byte(text), &items)
		return items, err
	}
	return all
})

func normalize(name string) string {
	name = notInAName.ReplaceAllString(strings.ToLower(name), "-")
	return strings.Trim(name[:min(len(name), 253)], "-.")
}

// slugify takes an optional length, an optional switch that cuts between words, and a name.
func slugify(arguments ...any) (string, error) {
	name, length, betweenWords := "", 50, true
	for i, argument := range arguments {
		ok := true
		switch i {
		case len(arguments) - 1:
			name, ok = argument.(string)
		case 0:
			length, ok = argument.(int)
		case 1:
			betweenWords, ok = argument.(bool)
		}
		if !ok {
			return "", errors.New("the arguments must be a length, a boolean and a text, of which the first two are optional")
		}
	}
	name = normalize(name)
	if !betweenWords {
		name = name[:min(len(name), max(length, 0))]
	}
	name = strings.Trim(separators.ReplaceAllString(name, "-"), "-")
	if length <= 0 || len(name) <= length {
		return name, nil
	}
	if dash := strings.LastIndex(name[:length+1], "-"); dash >= 0 {
		return name[:dash], nil
	}
	return name[:length], nil
}
