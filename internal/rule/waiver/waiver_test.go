package waiver_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
)

var imagesRule = sync.OnceValues(func() (*rule.Rule, error) {
	return rule.Parse(manifest.Parse("rule.yaml", []byte(`
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: images}
spec:
  match: {resourceRules: [{apiGroups: [apps, example.com], apiVersions: [v1], resources: [deployments, widgets]}]}
  keys: object.metadata.annotations.images.split(',')
  selfContained: [{name: some, expression: size(variables.keys) > 0}, {expression: size(variables.keys) < 9}]
  lookups: [{name: known, mirror: images, match: Image}]
`))[0], kinds.Newest)
})

const (
	head = "apiVersion: vapmirror.io/v1alpha1\nkind: Waivers\nmetadata: {name: w}\nspec:\n  rule: images\n  entries:\n"
	web  = "kind: Deployment, namespace: shop, name: web, "
	rest = "until: 2027-03-01, owner: shop, reason: later"
)

// setOf returns the set of one file, whose first entry is on line 7.
func setOf(t *testing.T, entries ...string) (*waiver.Set, *rule.Rule, error) {
	r, err := imagesRule()
	require.NoError(t, err)
	text := head
	for _, entry := range entries {
		text += "  - {" + entry + "}\n"
	}
	files, _, err := waiver.Extract(manifest.Parse("w.yaml", []byte(text)))
	if err != nil {
		return nil, nil, err
	}
	set, err := waiver.NewSet(files, []*rule.Rule{r}, nil)
	return set, r, err
}

// render returns the rule's self-contained half and its lookup.
func render(t *testing.T, entries ...string) (set *waiver.Set, selfContained, lookup *admissionv1.ValidatingAdmissionPolicy) {
	set, r, err := setOf(t, entries...)
	require.NoError(t, err)
	rendered, err := set.Render(r, rule.Options{})
	require.NoError(t, err)
	return set, rendered[0].Policy, rendered[1].Policy
}

func TestBadEntries(t *testing.T) {
	for entry, want := range map[string]string{
		web + "owner: shop, reason: later":                           "until: is needed",
		web + "until: soon, owner: shop, reason: later":              "until: must be a date",
		web + "until: 2027-03-01, reason: later":                     "owner: is needed",
		web + "until: 2027-03-01, owner: shop":                       "reason: is needed",
		web + "key: '', " + rest:                                     "key: is empty",
		web + "check: '', " + rest:                                   "check: is empty",
		web + "check: other, " + rest:                                "there are some, images-self-contained/1, known",
		web + "check: images-lookup-known/5, " + rest:                "there is no check",
		web + "check: some, key: nginx, " + rest:                     "only a lookup has keys",
		"kind: Deployment, name: web, " + rest:                       "namespace: is needed",
		"kind: Deployment, namespace: shop, name: 'web-*', " + rest:  "must be the name of one object",
		"kind: Namespace, namespace: shop, name: shop, " + rest:      "must be left out",
		"kind: Deployment, namespace: shop, name: \"a\\nb\"," + rest: "must be the name of one object",
	} {
		_, _, err := setOf(t, entry)
		assert.ErrorContains(t, err, want, entry)
		assert.ErrorContains(t, err, "w.yaml:7:", entry)
	}
	_, _, err := setOf(t, web+rest, web+"until: 2030-01-01, owner: shop, reason: again")
	assert.ErrorContains(t, err, "repeats an earlier waiver")
}

func TestAFileMustNameSomething(t *testing.T) {
	files, _, err := waiver.Extract(manifest.Parse("w.yaml", []byte(head)))
	require.NoError(t, err)
	_, err = waiver.NewSet(files, nil, nil)
	assert.ErrorContains(t, err, `there is no SplitRule "images"`)
}

func TestEachPolicyGetsOnlyItsOwnWaivers(t *testing.T) {
	_, selfContained, lookup := render(t,
		web+"check: images-self-contained/1, "+rest,
		web+"key: 'nginx:1', "+rest,
		"kind: Widget, namespace: shop, name: w, check: images-lookup-known/0, "+rest)

	own := excuse.WaiversIn(selfContained)
	require.Len(t, own, 1)
	assert.Equal(t, new(1), own[0].Validation)

	own = excuse.WaiversIn(lookup)
	require.Len(t, own, 3)
	assert.Equal(t, []string{"docker.io/library/nginx:1", "nginx:1", ""}, []string{own[0].Key, own[1].Key, own[2].Key})
	assert.Equal(t, "example.com", own[2].Object.Kind.Group, "a custom kind takes its group from the rule")
	assert.Equal(t, new(0), own[2].Validation)
	assert.Equal(t, "2", lookup.Annotations[v1alpha1.WaiversAnnotation])
	assert.Equal(t, []string{"size(variables.keys) > 0", "size(variables.keys) < 9"}, rule.Checks(selfContained))
}

func TestARenderedLookupNeverKeepsAWaiverThatWasTakenOut(t *testing.T) {
	set, _, lookup := render(t, web+rest)
	assert.NoError(t, set.WriteInto(lookup))

	const advice = "give its rule in its place, and write rule: images here"
	emptied, _, _ := render(t)
	assert.ErrorContains(t, emptied.WriteInto(lookup), advice)

	files, _, err := waiver.Extract(manifest.Parse("w.yaml", []byte(strings.Replace(head, "rule: images", "policy: "+lookup.Name, 1))))
	require.NoError(t, err)
	byPolicy, err := waiver.NewSet(files, nil, []*admissionv1.ValidatingAdmissionPolicy{lookup})
	require.NoError(t, err)
	assert.ErrorContains(t, byPolicy.WriteInto(lookup), advice)
}

func TestUpdate(t *testing.T) {
	deployment := func(namespace, name string) kinds.Identity {
		return kinds.Identity{Kind: schema.GroupKind{Group: "apps", Kind: "Deployment"}, Namespace: namespace, Name: name}
	}
	_, _, installed := render(t, "kind: Deployment, namespace: shop, name: api, key: old, until: 2027-02-01, owner: shop, reason: later")
	set, _, lookup := render(t,
		web+"key: nginx, "+rest,
		"kind: Deployment, namespace: shop, name: mended, "+rest,
		"kind: Deployment, namespace: unscanned, name: web, "+rest)
	refused := func(name, key string) waiver.Violation {
		return waiver.Violation{Holder: deployment("shop", name), Policy: lookup, Validation: 1, Key: key}
	}
	excepted := refused("excepted", "redis")
	excepted.KeepOnly = true

	files := set.Update([]waiver.Violation{refused("web", "nginx:2"), refused("web", "redis"), refused("api", "redis:7"), refused("new", "redis:7"), excepted}, waiver.Renewal{
		Until:      time.Date(2028, 1, 1, 0, 0, 0, 0, time.UTC),
		Installed:  []*admissionv1.ValidatingAdmissionPolicy{installed},
		WasScanned: func(object kinds.Identity) bool { return object.Namespace == "shop" },
	})

	require.Len(t, files, 1)
	var got []string
	for _, w := range files[0].Spec.Entries {
		got = append(got, strings.Join([]string{w.Namespace + "/" + w.Name, w.Check, w.Key, w.Until}, " "))
	}
	assert.Equal(t, []string{
		"shop/web  nginx 2027-03-01",
		"unscanned/web   2027-03-01",
		"shop/api known docker.io/library/redis:7 2027-02-01T00:00:00Z",
		"shop/new known docker.io/library/redis:7 2028-01-01T00:00:00Z",
		"shop/web known docker.io/library/redis:latest 2027-03-01T00:00:00Z",
	}, got, "no waiver of a workload outlasts one that it had")
}
