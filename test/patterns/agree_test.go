package patterns

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	rendered "github.com/vapmirror/vapmirror/internal/lookup"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/test/harness"
)

var words = map[rendered.Cause]string{
	rendered.Unconfirmed: " is unconfirmed", rendered.Missing: " is not in the inventory", rendered.Denied: " is denied by",
	rendered.Unapproved: " is not approved", rendered.Unreadable: " can't be read",
}

// tally compares refusals with the reference, and counts its answers.
type tally map[rendered.Cause]int

// compare takes the message with which a key was refused, or "". isFirst says that this is whichever refusal the server
// came to first, and not the one that says most.
func (seen tally) compare(t *testing.T, l *list, o *object, key, message string, isFirst bool) {
	want := l.answer(o, key)
	seen[want.cause]++
	answers := []answer{want}
	if isFirst && l.frozen && want.cause != "" { // The head and a shard may each have a reason.
		thawed := *l
		thawed.frozen = false
		answers = append(answers, thawed.answer(o, key), answer{cause: rendered.Unconfirmed})
	}
	if isFirst && l.restricts() && want.cause == rendered.Denied { // Another shard may have an entry that doesn't approve the key.
		answers = append(answers, answer{cause: rendered.Unapproved})
	}
	_, rest, _ := strings.Cut(message, ": ")
	quoted, _ := strconv.QuotedPrefix(rest)
	named, _ := strconv.Unquote(quoted)
	namesEntry := func(i int) bool { return strings.HasSuffix(message, fmt.Sprint("; record ", i)) }
	agrees := named == key && slices.ContainsFunc(answers, func(a answer) bool {
		return a.cause != "" && strings.Contains(message, words[a.cause]) && (a.entries == nil || slices.ContainsFunc(a.entries, namesEntry))
	})
	require.True(t, agrees || want.cause == "" && message == "", "%s, key %q: the reference gives %+v, and the policy %q", o.name, key, want, message)
}

// requireEveryCause keeps the draws from becoming too easy.
func (seen tally) requireEveryCause(t *testing.T, l lookup, least int) {
	causes := []rendered.Cause{"", rendered.Unconfirmed, rendered.Denied}
	if l.kind == v1alpha1.KindAllowlist {
		causes = []rendered.Cause{"", rendered.Unconfirmed, rendered.Missing, rendered.Unapproved}
	}
	if l.restricts() {
		causes = []rendered.Cause{"", rendered.Unconfirmed, rendered.Unapproved}
	}
	if l.match != v1alpha1.MatchExact {
		causes = append(causes, rendered.Unreadable)
	}
	t.Log(seen)
	for _, cause := range causes {
		assert.GreaterOrEqual(t, seen[cause], least, "keys with the cause %q", cause)
	}
}

var drawnKeys = flag.Int("keys", 3000, "about how many keys check judges for each lookup")

func TestCheckAgrees(t *testing.T) {
	eachMeaning(t, func(t *testing.T, l lookup) {
		total := *drawnKeys
		if testing.Short() {
			total = 400
		}
		perObject := 20 // Each of the ten lists needs two objects for its exceptions.
		lists := drawLists(t, l, total/10/perObject, perObject)
		policies, objects := []any{nil}, []any{}
		for _, list := range lists {
			policy, params, bindings := list.render(t)
			policies[0] = policy
			for _, object := range slices.Concat(params, bindings) {
				policies = append(policies, object)
			}
			for _, o := range list.objects {
				objects = append(objects, o.configMap(list.name, o.keys...))
			}
		}
		path := filepath.Join(t.TempDir(), "policies.yaml")
		require.NoError(t, os.WriteFile(path, []byte("---\n"+toJSON(t, policies...)), 0o600))
		outcome, err := harness.Command(t.Context(), "", "---\n"+toJSON(t, objects...), harness.Program("vapmirror"), "check", "-p", path, "-o", "json", "-")
		require.NoError(t, err)
		require.Equal(t, report.ExitRejected, outcome.Code, "%s%.2000s", outcome.Stderr, outcome.Stdout)
		var checked report.Report
		require.NoError(t, json.Unmarshal([]byte(outcome.Stdout), &checked))
		require.Len(t, checked.Results, len(objects))

		messages := map[[2]string]string{}
		for _, result := range checked.Results {
			for _, finding := range result.Findings {
				require.Regexp(t, "^rule ", finding.Message)
				if finding.Waiver != nil { // An exception allows the key, and the report only says so.
					continue
				}
				at := [2]string{result.Name, finding.Subject}
				require.Empty(t, messages[at], "a key has one cause, but this has also: %s", finding.Message)
				messages[at] = finding.Message
			}
		}
		seen := tally{}
		for _, list := range lists {
			for _, o := range list.objects {
				for _, key := range o.keys {
					seen.compare(t, list, o, key, messages[[2]string{o.name, key}], false)
				}
			}
		}
		seen.requireEveryCause(t, l, total/200)
		if pattern.HasWideKeys(l.kind, l.match) {
			assert.Greater(t, len(pattern.Within(l.match, lists[8].confirmed)), 10, "the tree must have split")
		}
	})
}

// TestServer runs on other versions through KUBEBUILDER_ASSETS.
func TestServer(t *testing.T) {
	cluster, keys := startCluster(t), 25
	if testing.Short() {
		keys = 8
	}
	eachMeaning(t, func(t *testing.T, l lookup) {
		s, lists, seen := newServer(t, cluster, l), drawLists(t, l, 2, keys), tally{}
		s.install(t, lists)
		for _, list := range lists {
			for _, o := range list.objects {
				for _, key := range o.keys { // The server names only one key.
					seen.compare(t, list, o, key, s.refusal(t, list, o, key), true)
				}
			}
		}
		seen.requireEveryCause(t, l, 1)
	})
}

func TestOverlap(t *testing.T) {
	for _, match := range matches {
		d, overlaps := newDice(match, 0), 0
		var normals []string
		var values []value
		for len(values) < 300 {
			text := d.entry()
			if normal, err := pattern.Normalize(match, text); err == nil {
				again, _ := pattern.Normalize(match, normal)
				require.Equal(t, normal, again, "a normal form must stay as it is")
				normals, values = append(normals, normal), append(values, readEntry(match, text))
			}
		}
		for i, a := range values {
			for j, b := range values[:i] {
				want := shareAKey(match, a, b)
				if want != pattern.Overlap(match, normals[i], normals[j]) || want != pattern.Overlap(match, normals[j], normals[i]) {
					t.Fatalf("%s: that %q and %q overlap should be %t", match, normals[i], normals[j], want)
				}
				if want {
					overlaps++
				}
			}
		}
		assert.Greater(t, overlaps, 10, match)
	}
}

// shareAKey tries the keys that two entries would have in common: either entry, or one's repository with the other's version.
func shareAKey(match v1alpha1.Match, a, b value) bool {
	keys := []value{a, b}
	for _, pair := range [][2]value{{a, b}, {b, a}} {
		if match == v1alpha1.MatchImage {
			keys = append(keys, value{text: pair[0].text, tag: pair[1].tag, digest: pair[1].digest})
		}
	}
	return slices.ContainsFunc(keys, func(key value) bool {
		_, first := covers(match, a, key)
		_, second := covers(match, b, key)
		return first && second
	})
}
