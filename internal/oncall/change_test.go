package oncall

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	metadatafake "k8s.io/client-go/metadata/fake"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster/serverclock"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/param"
)

var anHour = Grant{For: time.Hour, Reason: "incident"}

func job(namespace, name string) Target {
	return Target{Resource: kinds.V1("batch", "Job"), Namespace: namespace, Name: name}
}

// edit makes a change, and returns the mirror as it is then written.
func edit(t *testing.T, m *mirror, change Change, now time.Time) *mirror {
	t.Helper()
	_, err := change.edit(m, "ana", now)
	require.NoError(t, err)
	return m.DeepCopy()
}

// outcome says what someone who waits for a change makes of the current mirror, and of the lists that its heads hold.
func outcome(t *testing.T, change Change, written, current *mirror, heads ...*list.Spec) string {
	scheme := metadatafake.NewTestScheme()
	require.NoError(t, metav1.AddMetaToScheme(scheme))
	var objects []runtime.Object
	for i, spec := range heads {
		object := param.Publication{Mirror: current.Name, Namespace: "ops", Spec: spec}.Head()
		object.Name = fmt.Sprint(object.GenerateName, i)
		objects = append(objects, &metav1.PartialObjectMetadata{TypeMeta: object.TypeMeta, ObjectMeta: object.ObjectMeta})
	}
	c := &Client{
		clock: &serverclock.Clock{}, operatorNamespace: "ops",
		metadata: metadatafake.NewSimpleMetadataClient(scheme, objects...), objects: dynamicfake.NewSimpleDynamicClient(runtime.NewScheme()),
	}
	done, err := change.settled(t.Context(), c, written, current)
	switch {
	case err != nil:
		return err.Error()
	case done:
		return "done"
	default:
		return "waits"
	}
}

func TestChangesThatWouldDoNothingAreRefused(t *testing.T) {
	for want, test := range map[string]struct {
		change Change
		edit   func(*mirror)
	}{
		"spec.suspend":         {Poll(), func(m *mirror) { m.Spec.Suspend = true }},
		"its spec is mended":   {Poll(), func(m *mirror) { set(m, v1alpha1.ConditionStalled, "True", "InvalidSpec") }},
		"nothing to approve":   {Approve(""), func(*mirror) {}},
		"is sha256:2, not sha": {Approve("sha256:1"), func(m *mirror) { m.Status.Held = &v1alpha1.Held{Revision: "sha256:2"} }},
		"nothing to keep":      {Override(anHour), func(m *mirror) { m.Status.LastConfirmedAt = nil }},
		"has no override":      {EndOverride(), func(*mirror) {}},
		"has no exception for": {EndExceptions(job("shop", "web"), ""), func(*mirror) {}},
		"no entry for match":   {Except(job("shop", "web"), "gen5", anHour), func(m *mirror) { m.Spec.Match = v1alpha1.MatchCIDR }},
		"has removed the list": {Except(job("shop", "web"), "gen5", anHour), func(m *mirror) {
			frozen(m)
			m.Spec.OnUnconfirmed.Action = v1alpha1.ActionDelete
		}},
	} {
		m := confirmed()
		test.edit(m)
		_, err := test.change.edit(m, "ana", noon)
		require.ErrorContains(t, err, want)
	}
}

func TestPollWaitsForANewAnswer(t *testing.T) {
	m, change := confirmed(), Poll()
	m.Status.LastPollRequest = "old"
	written := edit(t, m, change, noon)
	require.Equal(t, "waits", outcome(t, change, written, m))

	m.Annotations[v1alpha1.PollAnnotation] = "old" // A deployer puts its own back.
	require.Equal(t, "waits", outcome(t, change, written, m))

	m.Annotations[v1alpha1.PollAnnotation], m.Status.LastPollRequest = "later", "later"
	require.Equal(t, "done", outcome(t, change, written, m))

	m.Status.LastPollRequest = written.Annotations[v1alpha1.PollAnnotation]
	stale(m, "Timeout")
	require.Equal(t, "not confirmed: Timeout: about Timeout", outcome(t, change, written, m))
}

func TestApproveKeepsToTheAnswerThatItFirstSaw(t *testing.T) {
	m, change := confirmed(), Approve("")
	stale(m, "GrowthHeld")
	m.Status.Held = &v1alpha1.Held{Revision: "sha256:1"}
	written := edit(t, m, change, noon)
	require.Equal(t, "sha256:1", written.Annotations[v1alpha1.ApproveAnnotation])
	require.Equal(t, "waits", outcome(t, change, written, m))

	m.Status.Held.Revision = "sha256:2"
	require.Contains(t, outcome(t, change, written, m), "not confirmed: GrowthHeld")
	_, err := change.edit(m, "ana", noon) // As after a conflict.
	require.ErrorContains(t, err, "the held answer is sha256:2")

	m = confirmed()
	m.Status.Revision = "sha256:0"
	require.Contains(t, outcome(t, change, written, m), "the inventory now gives another answer")
	m.Status.Revision = "sha256:1"
	require.Equal(t, "done", outcome(t, change, written, m))
}

func TestOverrideWaitsForItsOwnCondition(t *testing.T) {
	m, change := confirmed(), Override(anHour)
	set(m, v1alpha1.ConditionOverridden, "True", "Overridden")
	written := edit(t, m, change, time.Now())
	require.Equal(t, "ana", written.Spec.Override.By)
	require.Equal(t, "waits", outcome(t, change, written, m), "that condition is an earlier override's")

	observed := func() {
		meta.FindStatusCondition(m.Status.Conditions, v1alpha1.ConditionOverridden).ObservedGeneration = written.Generation
	}
	observed()
	require.Equal(t, "done", outcome(t, change, written, m))
	extended := &list.Spec{ValidUntil: written.Spec.Override.Until}
	require.Equal(t, "done", outcome(t, change, written, m, extended))
	require.Equal(t, "waits", outcome(t, change, written, m, extended, &list.Spec{Narrowed: true}), "the frozen head is still there")

	set(m, v1alpha1.ConditionOverridden, "False", "SourceChanged")
	observed()
	require.Equal(t, "the override has no effect: about SourceChanged", outcome(t, change, written, m))

	m.Spec.Override = nil
	require.Contains(t, outcome(t, change, written, m), "someone has changed the override")
}

func TestAnOverrideEndsInTheHead(t *testing.T) {
	m, change := confirmed(), EndOverride()
	m.Spec.Override = &v1alpha1.Override{Until: *in(time.Hour)}
	written := edit(t, m, change, noon)
	require.Equal(t, "waits", outcome(t, change, written, m, &list.Spec{ValidUntil: *in(time.Hour)}))
	require.Equal(t, "done", outcome(t, change, written, m, &list.Spec{ValidUntil: *m.Status.NarrowsAt}))
	require.Equal(t, "done", outcome(t, change, written, m, &list.Spec{Narrowed: true}))
}

func TestAnExceptionMustBeInEveryParam(t *testing.T) {
	m, change := confirmed(), Except(job("shop", "web"), "gen5", anHour)
	m.Generation++
	written := edit(t, m, change, time.Now())
	with, without := &list.Spec{Exceptions: m.Spec.Exceptions}, &list.Spec{}
	require.Equal(t, "waits", outcome(t, change, written, m), "nothing is published")
	require.Equal(t, "waits", outcome(t, change, written, m, with, without))
	require.Equal(t, "done", outcome(t, change, written, m, with), "a long list has no Allowlist")
}

func TestExceptions(t *testing.T) {
	m := confirmed()
	m.Spec.Match = v1alpha1.MatchDomain
	listed := func() (all []string) {
		for _, e := range m.Spec.Exceptions {
			all = append(all, fmt.Sprint(e.Namespace, "/", e.Name, " ", e.Key, " ", e.Until.Sub(noon)))
		}
		return all
	}
	edit(t, m, Except(job("shop", "old"), "a.example", anHour), noon.Add(-time.Hour))
	edit(t, m, Except(job("shop", "web"), "a.example", anHour), noon)
	edit(t, m, Except(job("pay", "web"), "a.example", anHour), noon)
	edit(t, m, Except(job("shop", "web"), "b.example", anHour), noon)
	edit(t, m, Except(job("shop", "web"), "A.Example", Grant{For: time.Minute, Reason: "shorter"}), noon)
	require.Equal(t, []string{"pay/web a.example 1h0m0s", "shop/web b.example 1h0m0s", "shop/web a.example 1m0s"}, listed())

	edit(t, m, EndExceptions(job("shop", "web"), "B.example"), noon)
	require.Equal(t, []string{"pay/web a.example 1h0m0s", "shop/web a.example 1m0s"}, listed())
	edit(t, m, EndExceptions(job("shop", "web"), ""), noon)
	require.Equal(t, []string{"pay/web a.example 1h0m0s"}, listed())

	for i := 1; i < maxExceptions; i++ {
		edit(t, m, Except(job("shop", fmt.Sprint(i)), "a.example", anHour), noon)
	}
	edit(t, m, Except(job("shop", "1"), "a.example", anHour), noon) // A renewal needs no room.
	_, err := Except(job("shop", "more"), "a.example", anHour).edit(m, "ana", noon)
	require.ErrorContains(t, err, "32 exceptions in force")
}

func TestALongNameIsCutToFitTheCRD(t *testing.T) {
	require.Equal(t, strings.Repeat("é", maxAuthor), anHour.from(noon, strings.Repeat("é", 300)).By)
}

func TestSuggestedCommandsAreSafeToPaste(t *testing.T) {
	commands := Commands{Program: "kubectl vapmirror", Cluster: []string{"--context", "prod eu"}, Operator: []string{"--operator-namespace", "ops"}}
	require.Equal(t, `kubectl vapmirror except --key '*.a' '$(id)' 'it'\''s' '' '=x' --context 'prod eu' --operator-namespace ops`,
		commands.Own("except", "--key", "*.a", "$(id)", "it's", "", "=x"))
	require.Equal(t, "kubectl get pods --context 'prod eu'", commands.Kubectl("get", "pods"))
}
