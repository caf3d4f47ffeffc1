package excuse_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

var march = time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)

// object reads "Kind.group namespace/name".
func object(text string) kinds.Identity {
	kind, rest, _ := strings.Cut(text, " ")
	namespace, name, _ := strings.Cut(rest, "/")
	return kinds.Identity{Kind: schema.ParseGroupKind(kind), Namespace: namespace, Name: name}
}

func exception(text, key string) excuse.Excuse {
	o := object(text)
	return excuse.OfExceptions([]v1alpha1.Exception{{Group: o.Kind.Group, Kind: o.Kind.Kind, Namespace: o.Namespace, Name: o.Name, Key: key}})[0]
}

func TestNames(t *testing.T) {
	waiver := func(text string) excuse.Excuse { return excuse.Excuse{Object: object(text)} }
	for _, c := range []struct {
		excuse excuse.Excuse
		object string
		want   bool
	}{
		{waiver("Deployment.apps shop/web"), "Deployment.apps shop/web", true},
		{waiver("Deployment.apps shop/web"), "Deployment.apps pay/web", false},
		{waiver("Deployment.apps shop/web"), "Deployment.apps shop/web-2", false},
		{waiver("Service shop/web"), "Service.serving.knative.dev shop/web", false},
		{waiver("Widget.* shop/web"), "Widget.example.com shop/web", true},
		{waiver("Widget.* shop/web"), "Gadget.example.com shop/web", false},
		{exception("Deployment shop/web", "a"), "Deployment.apps shop/web", true},
		{exception("Deployment shop/web", "a"), "Deployment.example.com shop/web", false},
		{exception("Deployment /web", "a"), "Deployment.apps shop/web", false},
		{exception("Namespace /shop", "a"), "Namespace shop/shop", true},
		{exception("Namespace shop/shop", "a"), "Namespace /shop", true},
		{exception("Namespace pay/shop", "a"), "Namespace /shop", false},
	} {
		assert.Equal(t, c.want, c.excuse.Names(excuse.Object(object(c.object))), "%+v and %s", c.excuse, c.object)
	}
}

func TestCovers(t *testing.T) {
	image := func(validation int, key string) excuse.Failure {
		return excuse.Failure{Validation: &validation, Key: key, Match: v1alpha1.MatchImage}
	}
	for _, c := range []struct {
		excuse  excuse.Excuse
		failure excuse.Failure
		want    bool
	}{
		{excuse.Excuse{}, excuse.Failure{}, true},
		{excuse.Excuse{Validation: new(1)}, image(1, "nginx"), true},
		{excuse.Excuse{Validation: new(1)}, image(0, "nginx"), false},
		{excuse.Excuse{Validation: new(0)}, excuse.Failure{}, false},
		{excuse.Excuse{Key: "docker.io/library/*"}, image(1, "nginx:1"), true},
		{excuse.Excuse{Key: "docker.io/library/nginx:2"}, image(1, "nginx:1"), false},
		{excuse.Excuse{Key: "no image"}, image(4, "no image"), true},
		{exception("Pod a/b", "docker.io/library/nginx"), image(1, "nginx:1"), true},
		{exception("Pod a/b", "no image"), image(4, "no image"), false},
		{exception("Pod a/b", ""), image(1, "nginx:1"), false},
	} {
		assert.Equal(t, c.want, c.excuse.Covers(c.failure), "%+v and %+v", c.excuse, c.failure)
	}
}

func TestTheLongestExcuseDecides(t *testing.T) {
	own := []excuse.Excuse{
		{Owner: "short", Until: march},
		{Owner: "long", Until: march.Add(time.Hour)},
		{Owner: "another key", Until: march.Add(2 * time.Hour), Key: "b"},
	}
	deciding, _ := excuse.Deciding(own, excuse.Failure{Key: "a", Match: v1alpha1.MatchExact})
	assert.Equal(t, "long", deciding.Owner)
	_, found := excuse.Deciding(own[2:], excuse.Failure{Key: "a", Match: v1alpha1.MatchExact})
	assert.False(t, found)
}

func TestTopmost(t *testing.T) {
	for _, c := range []struct{ object, controller, want string }{
		{"ReplicaSet.apps a/web-5d9", "Deployment.apps a/web", "Deployment.apps a/web"},
		{"ReplicaSet.apps a/web-x-5d9", "Deployment.apps a/web", "ReplicaSet.apps a/web-x-5d9"},
		{"Job.batch a/night-29000000", "CronJob.batch a/night", "CronJob.batch a/night"},
		{"Job.batch a/night-manual", "CronJob.batch a/night", "Job.batch a/night-manual"},
		{"StatefulSet.apps a/db-0", "Database.example.com a/db", "StatefulSet.apps a/db-0"},
	} {
		assert.Equal(t, object(c.want), excuse.Topmost(object(c.object), object(c.controller)))
	}
}

func plainPolicy() *admissionv1.ValidatingAdmissionPolicy {
	return &admissionv1.ValidatingAdmissionPolicy{Spec: admissionv1.ValidatingAdmissionPolicySpec{
		Variables:   []admissionv1.Variable{{Name: "replicas", Expression: "object.spec.replicas"}},
		Validations: []admissionv1.Validation{{Expression: "variables.replicas > 1", Message: "few"}, {Expression: "variables.replicas < 9 // many", Message: "many"}},
	}}
}

func write(t *testing.T, p *admissionv1.ValidatingAdmissionPolicy, rows ...excuse.Excuse) error {
	table, err := excuse.NewTable(rows, len(rows), nil)
	require.NoError(t, err)
	return table.WriteInto(p)
}

func TestRowsComeBackAsTheyWereWritten(t *testing.T) {
	rows := []excuse.Excuse{
		{Object: object("ConfigMap shop/a"), Until: march, Owner: "team shop/100%", Key: `it's ''' \n a/b c`},
		{Object: object("ClusterRole.rbac.authorization.k8s.io /system:x y"), Until: march, Validation: new(1), Key: "-"},
	}
	for i := range 200 { // These need a second part of the table.
		rows = append(rows, excuse.Excuse{Object: object(fmt.Sprint("Pod shop/p", i)), Until: march, Key: strings.Repeat("k", 500)})
	}
	p := plainPolicy()
	require.NoError(t, write(t, p, rows...))
	assert.ElementsMatch(t, rows, excuse.WaiversIn(p))
}

func TestWaiversReplaceThoseBefore(t *testing.T) {
	first := excuse.Excuse{Object: object("Pod a/first"), Until: march}
	second := excuse.Excuse{Object: object("Pod a/second"), Until: march, Validation: new(1)}
	twice, once := plainPolicy(), plainPolicy()
	require.NoError(t, write(t, twice, first))
	assert.Equal(t, plainPolicy().Spec, excuse.WithoutWaivers(twice).Spec)
	require.NoError(t, write(t, twice, second))
	require.NoError(t, write(t, once, second))
	assert.Equal(t, once, twice)
	assert.Equal(t, "variables.replicas > 1", once.Spec.Validations[0].Expression)

	require.NoError(t, write(t, twice))
	assert.False(t, excuse.HasWaivers(twice))
	assert.True(t, excuse.WaiversWereGiven(twice))
}

func TestAnEditAfterTheWaiversIsNeverUndone(t *testing.T) {
	p := plainPolicy()
	require.NoError(t, write(t, p, excuse.Excuse{Object: object("Pod a/b"), Until: march}))
	p.Spec.Validations[0].Expression = strings.Replace(p.Spec.Validations[0].Expression, "> 1", "> 2", 1)

	strict := excuse.WithoutWaivers(p)
	assert.Contains(t, strict.Spec.Validations[0].Expression, "> 2")
	assert.Contains(t, strict.Spec.Variables, admissionv1.Variable{Name: "_waivers", Expression: "[]"})
	assert.Empty(t, excuse.WaiversIn(strict))
	assert.ErrorContains(t, write(t, p), "give the policy as its author wrote it")
}

func TestNameClash(t *testing.T) {
	p := plainPolicy()
	p.Spec.Variables[0].Name = "_waivers"
	assert.ErrorContains(t, write(t, p), "its variable _waivers must be renamed")
}
