package patterns

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	vaplist "github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
	"github.com/vapmirror/vapmirror/internal/rule"
)

var matches = []v1alpha1.Match{v1alpha1.MatchExact, v1alpha1.MatchPrefix, v1alpha1.MatchImage, v1alpha1.MatchDomain, v1alpha1.MatchCIDR}

// lookup is the rule of one match and one kind of list. Its keys are the values of a ConfigMap.
type lookup struct {
	match v1alpha1.Match
	kind  v1alpha1.ListKind
	// onMissing is Allow for a lookup whose entries only restrict their keys.
	onMissing v1alpha1.OnMissing
}

func (l lookup) String() string {
	return strings.ToLower(string(l.match) + "-" + string(l.kind) + string(l.onMissing))
}

func (l lookup) restricts() bool { return l.onMissing == v1alpha1.OnMissingAllow }

// layouts returns how the i-th list is divided. A list with two sets of shards is on its way from one length to another.
func (l lookup) layouts(i int) []param.Layout {
	// These cut through the drawn entries, so that some are copied into every shard and some are not.
	depth := map[v1alpha1.Match]int{v1alpha1.MatchPrefix: 3, v1alpha1.MatchImage: 2, v1alpha1.MatchDomain: 3, v1alpha1.MatchCIDR: 24}[l.match]
	last := param.Layout{Count: 5, Depth: 2 * depth}
	if l.kind == v1alpha1.KindDenylist {
		last = param.Layout{Count: 2, Depth: param.Unrouted}
	}
	one, whole, cut := param.Layout{Count: 1}, param.Layout{Count: 3}, param.Layout{Count: 2, Depth: depth}
	return [][]param.Layout{{one}, {whole}, {cut}, {one, whole}, {cut}, {whole}, {last}, {whole, cut}, {one}, {one}}[i]
}

// eachLookup runs a parallel subtest for each match and each kind of list.
func eachLookup(t *testing.T, test func(*testing.T, lookup)) {
	for _, match := range matches {
		for _, kind := range []v1alpha1.ListKind{v1alpha1.KindAllowlist, v1alpha1.KindDenylist} {
			l := lookup{match: match, kind: kind}
			t.Run(l.String(), func(t *testing.T) {
				t.Parallel()
				test(t, l)
			})
		}
	}
}

// eachRestriction runs a parallel subtest for each lookup that onMissing: Allow may have.
func eachRestriction(t *testing.T, test func(*testing.T, lookup)) {
	lookups := []lookup{{v1alpha1.MatchExact, v1alpha1.KindAllowlist, v1alpha1.OnMissingAllow}}
	for _, match := range matches {
		lookups = append(lookups, lookup{match, v1alpha1.KindDenylist, v1alpha1.OnMissingAllow})
	}
	for _, l := range lookups {
		t.Run(l.String(), func(t *testing.T) {
			t.Parallel()
			test(t, l)
		})
	}
}

// eachMeaning runs the subtests of both.
func eachMeaning(t *testing.T, test func(*testing.T, lookup)) {
	eachLookup(t, test)
	eachRestriction(t, test)
}

// render returns a list as it is published, and the rule that applies it to the ConfigMaps which name it in a label.
// One policy reads all the lists of a lookup.
func (l *list) render(t *testing.T) (policy client.Object, params, bindings []client.Object) {
	expression := ""
	if l.kind == v1alpha1.KindAllowlist || l.restricts() {
		expression = "entry.team == object.metadata.labels.team"
	}
	source := fmt.Sprintf(`
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: %s}
spec:
  match: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}
  keys: object.data.map(name, object.data[name])
  lookup: {mirror: %s, list: %s, match: %s, onMissing: %q, expression: %q, messageExpression: "'record ' + entry.record"}`,
		l.lookup, l.name, l.kind, l.match, l.onMissing, expression)
	parsed, err := rule.Parse(manifest.Parse("rule.yaml", []byte(source))[0], kinds.Newest)
	require.NoError(t, err)
	bound := parsed.Render(rule.Options{})[0]
	for _, binding := range bound.Bindings {
		binding.Name = strings.Replace(binding.Name, bound.Policy.Name, l.name, 1)
		binding.Spec.MatchResources = &admissionv1.MatchResources{ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"list": l.name}}}
		bindings = append(bindings, binding)
	}
	publication := param.Publication{Mirror: l.name, Namespace: v1alpha1.DefaultNamespace, Kind: l.kind, Spec: l.published}
	objects, err := publication.Objects()
	require.NoError(t, err)
	if l.divided != nil {
		objects = objects[len(objects)-1:]
	}
	for _, layout := range l.divided {
		shards, err := param.Content{Kind: l.kind, Match: l.match, Entries: l.confirmed}.DivideAs(layout)
		require.NoError(t, err)
		for _, shard := range shards {
			objects = append(objects, publication.Shard(shard))
		}
	}
	for i, object := range objects {
		object.Name, object.GenerateName = fmt.Sprint(l.name, "-", i), ""
		params = append(params, object)
	}
	return bound.Policy, params, bindings
}

// list is an inventory as its owners wrote it, with what was published from it and the objects to ask about.
type list struct {
	lookup
	name       string
	entries    []entry
	keep       []string
	exceptions []exception
	frozen     bool

	published *vaplist.Spec
	// divided, if set, are the layouts in which shards hold the confirmed entries.
	divided   []param.Layout
	confirmed v1alpha1.Entries
	objects   []*object
}

type entry struct {
	value           value
	team            string
	ended, withheld bool
}

type exception struct {
	text, object string
	ended        bool
}

type object struct {
	name, team string
	keys       []string
}

func (o *object) configMap(list string, keys ...string) *corev1.ConfigMap {
	data := map[string]string{}
	for i, key := range keys {
		data[fmt.Sprint(i)] = key
	}
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: o.name, Labels: map[string]string{"list": list, "team": o.team}},
		Data:       data,
	}
}

func past() time.Time   { return time.Now().Add(-time.Hour).UTC() }
func future() time.Time { return time.Now().Add(24 * time.Hour).UTC() }

// drawLists returns ten lists, each with that many objects of that many different keys.
func drawLists(t *testing.T, l lookup, objects, keys int) (lists []*list) {
	for i, size := range []int{0, 5, 20, 20, 40, 40, 40, 80, 80, 80} {
		d := newDice(l.match, i)
		if l.kind == v1alpha1.KindDenylist && size == 80 {
			size = 250 // These split the tree in within.
		}
		drawn := &list{lookup: l, name: fmt.Sprint(l, "-", i), frozen: i == 4 || i == 5 || i == 9, divided: l.layouts(i)}
		for n := range objects {
			drawn.objects = append(drawn.objects, &object{name: fmt.Sprint(drawn.name, "-", n), team: d.pick("red", "blue")})
		}
		written := drawn.publish(t, d, size, i%2 == 1)
		for _, o := range drawn.objects {
			for len(o.keys) < keys {
				if key := d.key(written); !slices.Contains(o.keys, key) {
					o.keys = append(o.keys, key)
				}
			}
		}
		lists = append(lists, drawn)
	}
	return lists
}

// publish draws the list's content, and returns every pattern that it drew. A frozen list is narrowed if the
// controller is alive, and otherwise only has its lease end.
func (l *list) publish(t *testing.T, d dice, size int, alive bool) (written []string) {
	draw := func() (text, normal string) {
		for {
			if text = d.entry(); len(l.entries) == size && size > 0 && d.oneIn(2) { // Keep and exceptions often name an entry.
				text = d.pick(written...)
			}
			normal, err := pattern.Normalize(l.match, text)
			if err == nil {
				written = append(written, text)
				return text, normal
			}
			require.ErrorContains(t, err, "at most", "only a pattern that is too deep may be drawn and not read")
		}
	}
	spec := &vaplist.Spec{Entries: v1alpha1.Entries{}, Keep: map[string]bool{}, Match: l.match, ValidUntil: metav1.NewTime(future())}
	for len(spec.Entries) < size {
		text, normal := draw()
		if _, listed := spec.Entries[normal]; listed {
			continue
		}
		e := entry{value: readEntry(l.match, text), team: d.pick("red", "blue")}
		attributes := map[string]string{"team": e.team, "record": fmt.Sprint(len(l.entries))}
		if e.ended = d.oneIn(5) || size > 100 && !d.oneIn(3); e.ended {
			attributes[v1alpha1.ExpiresAttribute] = past().Format(time.RFC3339)
		} else if d.oneIn(4) {
			attributes[v1alpha1.ExpiresAttribute] = future().Format(time.RFC3339)
		}
		spec.Entries[normal] = runtime.RawExtension{Raw: []byte(toJSON(t, attributes))}
		if e.withheld = !e.ended && l.kind == v1alpha1.KindAllowlist && !l.restricts() && d.oneIn(8); e.withheld {
			spec.Entries[normal] = pattern.Withheld()
		}
		l.entries = append(l.entries, e)
	}
	kept := map[string]string{}
	for range 30 {
		text, normal := draw()
		kept[normal], spec.Keep[normal] = text, true
	}
	for range 16 {
		text, normal := draw()
		e, until := exception{text: text, object: l.objects[d.IntN(2)].name, ended: d.oneIn(3)}, future()
		if e.ended {
			until = past()
		}
		l.exceptions = append(l.exceptions, e)
		spec.Exceptions = append(spec.Exceptions, exceptionFor(normal, e.object, until))
	}
	l.confirmed = spec.Entries
	if l.frozen && alive {
		spec = mirror.Narrow(l.kind, spec)
	} else if l.frozen {
		spec.ValidUntil = metav1.NewTime(past())
	}
	for normal := range spec.Keep { // Narrowing drops from keep what an Allowlist has no entry for.
		l.keep = append(l.keep, kept[normal])
	}
	l.published = spec
	return written
}

func exceptionFor(key, object string, until time.Time) v1alpha1.Exception {
	return v1alpha1.Exception{Key: key, Kind: "ConfigMap", Namespace: "default", Name: object, Override: v1alpha1.Override{Until: metav1.NewTime(until), Reason: "a test"}}
}

// toJSON returns a stream of documents.
func toJSON(t *testing.T, objects ...any) string {
	var documents []string
	for _, object := range objects {
		document, err := json.Marshal(object)
		require.NoError(t, err)
		documents = append(documents, string(document))
	}
	return strings.Join(documents, "\n---\n")
}
