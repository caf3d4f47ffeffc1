package keyreport_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/oncall"
	"github.com/vapmirror/vapmirror/internal/oncall/keyreport"
	"github.com/vapmirror/vapmirror/internal/rule"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

const (
	valid = "validUntil: '2026-01-01T13:00:00Z'"
	ended = "validUntil: '2026-01-01T11:00:00Z'"
)

// rendered returns the policies of a rule that looks up the words of a ConfigMap's data.keys.
func rendered(t *testing.T, options rule.Options, name, lookup string) (manifests string) {
	parsed, err := rule.Parse(manifest.Parse("rule.yaml", fmt.Appendf(nil, `
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: %[1]s}
spec:
  match: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}
  keys: object.data.keys.split(' ').filter(k, k != '')
  lookup: {mirror: %[1]s, %[2]s}`, name, lookup))[0], kinds.Minor(33))
	require.NoError(t, err)
	for _, bound := range parsed.Render(options) {
		manifests += documents(t, bound.Policy) + documents(t, bound.Bindings...)
	}
	return manifests
}

func documents[T any](t *testing.T, objects ...T) (manifests string) {
	for _, object := range objects {
		text, err := yaml.Marshal(object)
		require.NoError(t, err)
		manifests += "\n---\n" + string(text)
	}
	return manifests
}

// params returns the shards and then the head of a list, which is given as the spec of an Allowlist or a Denylist.
func params(t *testing.T, kind, name, spec string) []*corev1.ConfigMap {
	var content v1alpha1.DenylistSpec
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &content))
	objects, err := param.Publication{Mirror: name, Namespace: v1alpha1.DefaultNamespace, Kind: v1alpha1.ListKind(kind), Spec: new(list.Spec(content))}.Objects()
	require.NoError(t, err)
	return objects
}

func published(t *testing.T, kind, name, spec string) string {
	return documents(t, params(t, kind, name, spec)...)
}

func site(keys string) string {
	return fmt.Sprintf("\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: site, namespace: shop}, data: {keys: %q}}", keys)
}

func explainer(t *testing.T, state string) *keyreport.Explainer {
	files, err := cluster.FromDocuments(manifest.Parse("state.yaml", []byte("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"+state)), noon)
	require.NoError(t, err)
	e, err := keyreport.New(t.Context(), files, &user.DefaultInfo{Name: "dev"}, "shop", oncall.Commands{Program: "vapmirror"}, keyreport.Question{})
	require.NoError(t, err)
	return e
}

func apply(t *testing.T, state, keys string) *keyreport.Explanation {
	explanation, err := explainer(t, state).Manifests(t.Context(), manifest.Parse("site.yaml", []byte(site(keys))))
	require.NoError(t, err)
	return explanation
}

func summarize(explanation *keyreport.Explanation) (lines []string) {
	for _, lookup := range explanation.Objects[0].Lookups {
		for _, key := range lookup.Keys {
			words := []string{key.Key, string(key.Outcome), string(key.Cause)}
			for _, field := range [][2]string{{"entry", key.Entry}, {"nearest", key.Nearest}, {"ended", strings.Join(key.Ended, ",")}} {
				if field[1] != "" {
					words = append(words, field[0]+"="+field[1])
				}
			}
			if key.Exception != nil {
				words = append(words, "exception="+key.Exception.Key)
			}
			lines = append(lines, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
		}
	}
	return lines
}

func TestKeys(t *testing.T) {
	const exceptions = `exceptions: [
 {key: gpu, kind: ConfigMap, namespace: shop, name: site, until: '2026-01-01T13:00:00Z', reason: ours},
 {key: gen5, kind: ConfigMap, namespace: pay, name: site, until: '2026-01-01T13:00:00Z', reason: theirs},
 {key: gen5, kind: ConfigMap, namespace: shop, name: site, until: '2026-01-01T11:00:00Z', reason: over}]`
	for name, test := range map[string]struct {
		lookup, kind, list, keys string
		code                     int
		want                     []string
	}{
		"all allowed": {"", "Allowlist", valid + ", entries: {a: {}, b: {}}", "a b a", 0, []string{"a allowed entry=a", "b allowed entry=b"}},
		"every refused key, and not only the first": {
			"expression: entry.team == request.namespace", "Allowlist", valid + ", entries: {gen5: {team: shop}, gpu: {team: pay}}", "gen4 gen5 gpu gpus", 1,
			[]string{"gen4 refused missing nearest=gen5", "gpu refused unapproved entry=gpu", "gpus refused missing nearest=gpu", "gen5 allowed entry=gen5"},
		},
		"a freeze, with keep and exceptions": {
			"", "Allowlist", ended + ", entries: {general: {}, gen5: {}}, keep: {general: true}, " + exceptions, "general gen5 gpu", 1,
			[]string{"gen5 refused unconfirmed entry=gen5", "gpu allowed exception=gpu", "general allowed entry=general"},
		},
		"the most specific entry that hasn't ended": {
			"match: Domain", "Allowlist", valid + ", match: Domain, entries: {'*.example': {}, '*.a.example': {}, x.a.example: {vapmirror.io/expires: '2026-01-01T11:00:00Z'}}",
			"X.a.example b.example !", 1, []string{"! refused unreadable", "X.a.example allowed entry=*.a.example ended=x.a.example", "b.example allowed entry=*.example"},
		},
		"the nearest block is near in bits": {
			"match: CIDR", "Allowlist", valid + ", match: CIDR, entries: {110.0.8.0/24: {}, 10.0.15.0/24: {}}", "10.0.8.1", 1,
			[]string{"10.0.8.1 refused missing nearest=10.0.15.0/24"},
		},
		"a Denylist": {
			"match: Domain, list: Denylist", "Denylist", valid + ", match: Domain, entries: {'*.evil.example': {}}", "a.evil.example good.example", 1,
			[]string{"a.evil.example refused denied entry=*.evil.example", "good.example allowed"},
		},
		"another kind":  {"", "Denylist", valid + ", entries: {a: {}}", "a", 1, []string{"a refused mismatched"}},
		"another match": {"match: Domain", "Allowlist", valid + ", entries: {a.example: {}}", "a.example", 1, []string{"a.example refused mismatched"}},
	} {
		t.Run(name, func(t *testing.T) {
			explanation := apply(t, rendered(t, rule.Options{}, "r", test.lookup)+published(t, test.kind, "r", test.list), test.keys)
			require.Equal(t, test.want, summarize(explanation))
			require.Equal(t, test.code, explanation.ExitCode, explanation.Coverage)
		})
	}
}

func TestADeletedHeadIsAFreeze(t *testing.T) {
	objects := params(t, "Allowlist", "r", valid+", entries: {general: {}, gen5: {}}, keep: {general: true}")
	objects[len(objects)-1].DeletionTimestamp = new(metav1.NewTime(noon))
	explanation := apply(t, rendered(t, rule.Options{}, "r", "")+documents(t, objects...), "general gen5 gen6")
	require.Equal(t, []string{"gen5 refused unconfirmed entry=gen5", "gen6 refused unconfirmed", "general allowed entry=general"}, summarize(explanation))
	require.Equal(t, "an entry covers it, and the mirror keeps it during the freeze", explanation.Objects[0].Lookups[0].Keys[2].Why)
}

func TestASpentBudgetIsExplained(t *testing.T) {
	const costly = `expression: "entry.all.all(a, entry.all.all(b, !entry.text.contains(key)))"`
	attributes := fmt.Sprintf("{all: [%s], text: %s}", strings.Repeat("1,", 100), strings.Repeat("x", 5000))
	explanation := apply(t, rendered(t, rule.Options{}, "r", costly)+published(t, "Allowlist", "r", valid+", entries: {a: "+attributes+"}"), "a")
	require.Equal(t, []string{"a undecided entry=a"}, summarize(explanation))
	var text strings.Builder
	require.NoError(t, explanation.WriteText(&text))
	require.Contains(t, text.String(), "the API server gave up")
	require.NotZero(t, explanation.ExitCode)
}

func TestABindingThatOnlyWarns(t *testing.T) {
	explanation := apply(t, rendered(t, rule.Options{Action: "Warn"}, "r", "")+published(t, "Allowlist", "r", valid+", entries: {a: {}}"), "b")
	require.Equal(t, []string{"b warned missing nearest=a"}, summarize(explanation))
	require.Zero(t, explanation.ExitCode)
}

func TestAnUpdateSkipsTheKeysThatAStoredObjectIsJudgedBy(t *testing.T) {
	state := rendered(t, rule.Options{}, "r", "when: NewKeys") + published(t, "Allowlist", "r", valid+", entries: {a: {}}") + site("old")
	require.Equal(t, []string{"old skipped nearest=a", "a allowed entry=a"}, summarize(apply(t, state, "old a")))

	explanation, err := explainer(t, state).Stored(t.Context(), oncall.Target{Resource: kinds.ConfigMaps, Namespace: "shop", Name: "site"})
	require.NoError(t, err)
	require.Equal(t, []string{"old refused missing nearest=a"}, summarize(explanation))
	require.Equal(t, 1, explanation.ExitCode)
}

func TestNothingToGoByIsNoPass(t *testing.T) {
	require.Equal(t, 2, apply(t, "", "a").ExitCode, "there is no rule")
	explanation := apply(t, rendered(t, rule.Options{}, "r", ""), "a")
	require.Equal(t, []string{"a undecided"}, summarize(explanation))
	require.NotZero(t, explanation.ExitCode, "there is no list")
}

func TestMirrorFor(t *testing.T) {
	e := explainer(t, site("a b")+rendered(t, rule.Options{}, "one", "")+rendered(t, rule.Options{}, "two", "")+
		published(t, "Allowlist", "one", valid+", entries: {a: {}}")+published(t, "Allowlist", "two", valid+", entries: {c: {}}"))
	target := oncall.Target{Resource: kinds.ConfigMaps, Namespace: "shop", Name: "site"}
	name, err := e.MirrorFor(t.Context(), target, "a")
	require.NoError(t, err)
	require.Equal(t, "two", name)
	_, err = e.MirrorFor(t.Context(), target, "b")
	require.EqualError(t, err, "it could be any of 2 mirrors: one, two")
}

func TestText(t *testing.T) {
	var text strings.Builder
	state := rendered(t, rule.Options{}, "r", "") + published(t, "Allowlist", "r", valid+", entries: {gen5: {team: shop}}")
	require.NoError(t, apply(t, state, "gen5 $(id) a\x1b[2J\nb").WriteText(&text))
	require.Contains(t, text.String(), `
  Rule r (policy r-lookup): Allowlist r, match Exact
    "$(id)": refused
      Why:       "$(id)" is not in the inventory r
      Nearest:   "gen5"
`)
	require.True(t, strings.HasSuffix(text.String(), `
    "gen5": allowed
      Why:       an entry covers it
      Entry:     "gen5" {"team":"shop"}
`), text.String())
	require.Contains(t, text.String(), "vapmirror except configmap/site -n shop --mirror r --key '$(id)' --for 1h --reason WHY\n")
	require.Contains(t, text.String(), `"a\x1b[2J\nb": refused`)
	require.NotContains(t, text.String(), "\x1b")
	require.Equal(t, 1, strings.Count(text.String(), "vapmirror except"), "a command that can't be shown exactly is left out")
}
