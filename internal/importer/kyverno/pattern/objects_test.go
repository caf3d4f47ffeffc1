package pattern

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// The values are few and near to the patterns, so that they often meet at a boundary.
var (
	sampleTexts = []any{"", "a", "ab", "b", "a.b", "a\nb", "é", "true", "false", "0", "00", "1", "+1", "01", "1.0", "1e0", "0x1p0", "1_0", "5", "-1", "1000", "1k",
		"500m", "0.5", "1Gi", "1024Mi", "2Gi", "1h", "60m", "90s", "0s", "1-5", "a | b", "!a", ">0", "null"}
	sampleNumbers = []any{int64(0), int64(1), int64(-1), int64(2), int64(5), int64(6), int64(10), int64(1000)}
	sampleOthers  = []any{nil, true, false, 0.5, 1.5, 1.0000001, 0.9999999, 5.0000006, 0.0000001, []any{}, []any{"a"}, []any{"a", int64(1)}, []any{nil},
		[]any{[]any{"a"}}, []any{map[string]any{}}, map[string]any{}, map[string]any{"name": "a"}}
	samplePatterns = []any{nil, true, false, int64(0), int64(1), int64(-1), int64(10), 0.5, "*", "*", "?*", "?*", "*?", "", "a", "!a", "! a", "a*", "*b", "*.*b", "a?b", "?", "!?*", "!*", "!",
		"a | b", "a|b|1", "!a & !b", "a* & *b | 5", "a |", "true", "false", "!false", "t*", "null", "0", "!0", "1", "!1", "1000", "1*", "!*0", ">0", ">=1", "< 5", "<=5", ">a", ">", ">0.5", "<=1.5",
		"1-5", "1!-5", "-1-1", "0-0 | 5-1k", ">1 & <10", "500m", "<=500m", ">0.5m", "1Gi", "!1Gi", "<2Gi", "1Mi-1Gi", "1h", "!1h", "<1h", ">=90s", "0s", "1s!-1h", "*:latest", "!*:latest", "reg.example/*"}
	sampleImages = []string{"web", "web:latest", "reg.example/web:1", "reg.example/db:latest"}
)

const samplePod = `
metadata:
  labels: {app: a, team.example/owner: b}
  annotations: {note: "1"}
spec:
  hostNetwork: true
  priority: 5
  nodeSelector: {zone: a}
  securityContext: {runAsUser: 1, supplementalGroups: [1, 5], seccompProfile: {type: a}}
  initContainers:
  - {name: a, image: web, securityContext: {privileged: false}}
  containers:
  - name: a
    image: web:latest
    args: [a, b]
    ports: [{containerPort: 5, hostPort: 1}]
    resources: {limits: {cpu: 500m, memory: 1Gi}}
    livenessProbe: {tcpSocket: {port: 5}}
    securityContext: {privileged: true, runAsUser: 1000}
  volumes:
  - {name: a, hostPath: {path: a}}
  - {name: b, projected: {sources: [{secret: {name: a}}]}}
`

const sampleWidget = `
metadata:
  labels: {app: a, team.example/owner: b}
spec:
  name: a
  size: 1
  limit: {in: 1h, it's: 1Gi, deep: {ready: true}}
  tags: [a, b]
  grid: [[{name: a}], [{name: b}]]
  parts:
  - {name: a, size: 5, slots: [{name: b, size: 1}]}
`

// generator makes patterns from a sample object, and objects that differ from it a little.
type generator struct {
	*rand.Rand
	// typed keeps the objects to what a Pod can hold.
	typed bool
}

func pick[T any](g generator, choices []T) T { return choices[g.IntN(len(choices))] }

func (g generator) pattern(sample any, depth int) any {
	if depth > 1 && g.IntN(25) == 0 {
		return pick(g, []any{"*", "?*", nil, []any{}, map[string]any{}, []any{"a"}, map[string]any{"X(name)": "null"}})
	}
	switch sample := sample.(type) {
	case map[string]any:
		pattern, keys := map[string]any{}, slices.Sorted(maps.Keys(sample))
		for _, i := range g.Perm(len(keys))[:min(len(keys), 1+g.IntN(3))] {
			key, value := keys[i], g.pattern(sample[keys[i]], depth+1)
			around := pick(g, []anchor{plain, plain, plain, plain, plain, equality, equality, equality, equality, condition, condition, global, negation})
			if list, _ := value.([]any); len(list) > 0 && g.IntN(4) == 0 {
				if _, isMap := list[0].(map[string]any); isMap {
					around = existence
				}
			}
			if key == "team.example/owner" { // Only one label matches, since Kyverno would choose among several at random.
				key = pick(g, []string{key, "team.example/*", "*/owne?", "none*"})
			}
			if depth == 0 && (around == negation || key == "metadata" && around == plain) {
				around = equality // Under a plain metadata, Kyverno refuses a policy with a label that isn't a string.
			}
			if around != plain {
				key = string(around) + key + ")"
			}
			pattern[key] = value
		}
		return pattern
	case []any:
		var items []any
		for _, item := range sample[:1+g.IntN(len(sample))] {
			items = append(items, g.pattern(item, depth+1))
		}
		return items
	default:
		return pick(g, []any{sample, "?*", pick(g, samplePatterns), pick(g, samplePatterns)})
	}
}

// mutate returns a copy in which each part has changed with a chance of one in odds.
func (g generator) mutate(value any, odds int, typed bool) any {
	if !typed && g.IntN(odds) == 0 {
		return pick(g, pick(g, [][]any{sampleTexts, sampleNumbers, sampleOthers}))
	}
	switch value := value.(type) {
	case map[string]any:
		changed := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if g.IntN(odds) > 0 {
				changed[key] = g.mutateField(key, value[key], odds, typed)
			}
		}
		return changed
	case []any:
		changed := []any{}
		for _, item := range value {
			for range pick(g, []int{0, 1, 1, 1, 1, 2}) {
				changed = append(changed, g.mutate(item, odds, typed))
			}
		}
		return changed
	case string:
		return pick(g, []any{value, pick(g, sampleTexts)})
	case bool:
		return g.IntN(2) == 0
	default:
		return pick(g, []any{value, pick(g, sampleNumbers)})
	}
}

func (g generator) mutateField(key string, value any, odds int, typed bool) any {
	switch key {
	case "cpu", "memory":
		return pick(g, []any{"0", "1", "500m", "501m", "5", "1k", "1Gi", "2Gi"})
	case "port":
		return pick(g, pick(g, [][]any{sampleTexts, sampleNumbers}))
	case "app", "team.example/owner", "type":
		return pick(g, []any{"a", "a", "b", "ab", "", "1", "1-5", "true", "1h"})
	default:
		return g.mutate(value, odds, typed || key == "metadata")
	}
}

// object returns a changed sample. A Pod is written as the API server would pass it on.
func (g generator) object(t *testing.T, sample map[string]any, name string) map[string]any {
	object := g.mutate(sample, pick(g, []int{5, 12, 30}), g.typed)
	changed, _ := object.(map[string]any)
	if changed == nil {
		changed = map[string]any{}
	}
	changed = runtime.DeepCopyJSON(changed)
	metadata, _ := changed["metadata"].(map[string]any)
	if metadata == nil {
		metadata = map[string]any{}
	}
	metadata["name"], metadata["namespace"] = name, "default"
	changed["apiVersion"], changed["kind"], changed["metadata"] = "example.com/v1", "Widget", metadata
	if !g.typed {
		return changed
	}
	changed["apiVersion"], changed["kind"] = "v1", "Pod"
	var pod corev1.Pod
	require.NoError(t, json.Unmarshal([]byte(toJSON(t, changed)), &pod))
	if len(pod.Spec.Containers) == 0 {
		pod.Spec.Containers = []corev1.Container{{}}
	}
	for _, containers := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i := range containers { // Kyverno parses each image before it applies any rule.
			containers[i].Image = pick(g, sampleImages)
			containers[i].Name = pick(g, []string{"a", "a", "b", "ab", "1"})
		}
	}
	return decode(t, toJSON(t, &pod)).(map[string]any)
}

func toJSON(t *testing.T, value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	require.NoError(t, encoder.Encode(value))
	return text.String()
}
