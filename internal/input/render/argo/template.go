package argo

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/util/panics"
)

const timeLimit = 10 * time.Second

var (
	errEndless  = fmt.Errorf("its templates didn't end within %s", timeLimit)
	errTooLarge = fmt.Errorf("a template's output is larger than the limit of %d MiB", manifest.MaxDocumentBytes>>20)

	placeholder  = regexp.MustCompile(`\{\{[^{}]*\}\}`)
	notInAName   = regexp.MustCompile(`[^-a-z0-9.]`)
	knownOptions = []string{"missingkey=default", "missingkey=invalid", "missingkey=zero", "missingkey=error"}
)

// functions are Argo CD's, without those that can fill the memory in one call.
var functions = sync.OnceValue(func() template.FuncMap {
	all := sprig.TxtFuncMap()
	for _, name := range []string{"env", "expandenv", "getHostByName", "repeat", "seq", "until", "untilStep"} {
		delete(all, name)
	}
	all["normalize"] = normalize
	all["toYaml"] = func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
	all["fromYaml"] = func(text string) (fields map[string]any, err error) {
		err = yaml.Unmarshal([]byte(text), &fields)
		return fields, err
	}
	all["fromYamlArray"] = func(text string) (items []any, err error) {
		err = yaml.Unmarshal([]byte(text), &items)
		return items, err
	}
	return all
})

func normalize(name string) string {
	name = notInAName.ReplaceAllString(strings.ToLower(name), "-")
	return strings.Trim(name[:min(len(name), 253)], "-.")
}

// withinTimeLimit abandons work that takes too long, since a template that loops without printing can't be interrupted.
func withinTimeLimit[T any](work func() (T, error)) (none T, err error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		var result outcome
		result.err = panics.Try(func() (err error) {
			result.value, err = work()
			return err
		})
		done <- result
	}()
	select {
	case result := <-done:
		return result.value, result.err
	case <-time.After(timeLimit):
		return none, errEndless
	}
}

type limitedText struct{ strings.Builder }

func (l *limitedText) Write(data []byte) (int, error) {
	if l.Len()+len(data) > manifest.MaxDocumentBytes {
		return 0, errTooLarge
	}
	return l.Builder.Write(data)
}

// fill fills in one text, in the ApplicationSet's style of template.
func (p *setPlanner) fill(text string, values parameters) (string, error) {
	if !p.GoTemplate || !strings.Contains(text, "{{") {
		return placeholder.ReplaceAllStringFunc(text, func(tag string) string {
			if value, found := values[strings.TrimSpace(tag[2:len(tag)-2])].(string); found {
				return value
			}
			return tag
		}), nil
	}
	for _, option := range p.GoTemplateOptions {
		if !slices.Contains(knownOptions, option) {
			return "", fmt.Errorf("goTemplateOptions: %q must be one of %s", option, strings.Join(knownOptions, ", "))
		}
	}
	parsed, err := template.New("template").Funcs(functions()).Option(p.GoTemplateOptions...).Parse(text)
	if err != nil && strings.HasSuffix(err.Error(), "not defined") {
		return "", deploy.NotCheckedf("%v here; check the output of `argocd appset generate -o yaml` with --render", err)
	} else if err != nil {
		return "", err
	}
	var filled limitedText
	err = parsed.Execute(&filled, values)
	return filled.String(), err
}

var jsonText = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// fillJSON fills in each key and each text of a document by itself, so that no value can change its structure.
func (p *setPlanner) fillJSON(document []byte, values parameters) (filled []byte, err error) {
	filled = jsonText.ReplaceAllFunc(document, func(quoted []byte) []byte {
		var text string
		if err != nil || json.Unmarshal(quoted, &text) != nil {
			return quoted
		}
		text, err = p.fill(text, values)
		quoted, _ = json.Marshal(text) // A text always marshals.
		return quoted
	})
	return filled, err
}

// inStyle returns parameters as the ApplicationSet's style of template reads them.
func (p *setPlanner) inStyle(values parameters) parameters {
	if p.GoTemplate {
		return values
	}
	return flatten(values)
}

// flatten gives each value as text, under its keys joined by dots.
func flatten(values parameters) parameters {
	flat := parameters{}
	var add func(name string, value any)
	add = func(name string, value any) {
		switch typed := value.(type) {
		case parameters:
			for key, child := range typed {
				add(name+"."+key, child)
			}
		case []any:
			for i, child := range typed {
				add(name+"."+strconv.Itoa(i), child)
			}
		default:
			flat[name] = fmt.Sprint(value)
		}
	}
	for name, value := range values {
		add(name, value)
	}
	return flat
}

// Tasks are what the planners run in a worker.
func Tasks() []build.Task { return nil }
