package controller

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
	"github.com/vapmirror/vapmirror/internal/rule"
)

// pollerSees changes what the leader's poller has seen.
func (w *world) pollerSees(change func(*pollResults)) {
	change(&w.leader.pollers.byName[testName].results)
	w.leader.notice(w.mirror())
	w.wait(time.Second)
}

func (w *world) lock(id objectID) {
	w.fault = &fault{failure: locked, write: write{object: id}, fired: true}
}

// bindWith installs one rule that reads an object, after a change that may break the rule.
func (w *world) bindWith(id objectID, change func(*policy, *binding)) {
	p, b := ruleReading(id)
	change(p, b)
	w.install(p, b)
	w.wait(time.Second)
}

// bindRendered installs a rendered lookup, without the bindings of these names.
func (w *world) bindRendered(without ...string) {
	parsed, err := rule.Parse(manifest.Parse("rule.yaml", []byte(`
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: r}
spec:
  match: {workloads: true}
  keys: variables.images
  lookup: {mirror: `+testName+`}`))[0], kinds.Newest)
	require.NoError(w.t, err)
	bound := parsed.Render(rule.Options{OperatorNamespace: v1alpha1.DefaultNamespace})[0]
	w.install(bound.Policy, slices.DeleteFunc(bound.Bindings, func(b *binding) bool { return slices.Contains(without, b.Name) })...)
	keepAlive, b := ruleReading(objectID{"ConfigMap", "keep-alive"})
	b.Labels = map[string]string{v1alpha1.KeepAliveLabel: "true"}
	w.install(keepAlive, b)
	w.wait(time.Second)
}

func TestConditions(t *testing.T) {
	list := objectID{"Allowlist", testName}
	waitFor := func(d time.Duration) func(*world) {
		return func(w *world) {
			confirmed(w)
			w.pollerSees(func(results *pollResults) { results.waitsUntil = time.Now().Add(d) })
		}
	}
	bound := func(id objectID, change func(*policy, *binding)) func(*world) {
		return func(w *world) { confirmed(w); w.bindWith(id, change) }
	}
	// Each condition is given as "Status Reason". An empty one must be absent.
	type conditions map[string]string
	for name, c := range map[string]struct {
		happens func(*world)
		state   v1alpha1.MirrorState
		want    conditions
	}{
		"before the first poll": {
			func(w *world) { w.createMirror(); w.wait(time.Second) },
			v1alpha1.StatePending, conditions{"Ready": "Unknown Polling", "Narrowed": "True NeverConfirmed"},
		},
		"confirmed": {
			confirmed, v1alpha1.StateConfirmed, conditions{
				"Ready": "True Confirmed", "Narrowed": "False LeaseValid", "FailClosed": "False NoBinding",
				"Stalled": "", "Overridden": "", "Waiting": "", "Outgrown": "", "ClockSkewed": "", "Unwatched": "",
			},
		},
		"an outage": {
			func(w *world) { confirmed(w); w.outage() },
			v1alpha1.StateStale, conditions{"Ready": "False Unreachable", "Narrowed": "False LeaseValid", "Stalled": ""},
		},
		"a new leader repeats the last failure until it has polled": {
			func(w *world) { confirmed(w); w.outage(); w.replaceLeader() },
			v1alpha1.StateStale, conditions{"Ready": "False Unreachable"},
		},
		"a poll that hangs": {
			func(w *world) { confirmed(w); w.wait(testLease) },
			v1alpha1.StateNarrowed, conditions{"Ready": "False Polling", "Narrowed": "True LeaseEnded"},
		},
		"a spec that can't be polled": {
			func(w *world) {
				confirmed(w)
				w.pollerSees(func(results *pollResults) {
					results.Record(mirror.Poll{}, pollerr.Errorf(pollerr.InvalidSpec, "in a test"))
				})
			},
			v1alpha1.StateStale, conditions{"Ready": "False InvalidSpec", "Stalled": "True InvalidSpec"},
		},
		"held growth": {
			func(w *world) {
				w.spec.Guards.MaxGrowthPercent = new(int32(50))
				confirmed(w)
				w.approve("a", "b", "c", "d")
			},
			v1alpha1.StateStale, conditions{"Ready": "False GrowthHeld"},
		},
		"an override": {
			func(w *world) { frozen(w); w.override(time.Hour) },
			v1alpha1.StateOverridden, conditions{"Ready": "False Unreachable", "Narrowed": "False Overridden", "Overridden": "True Overridden"},
		},
		"an override that has run out": {
			func(w *world) { frozen(w); w.override(time.Hour); w.wait(time.Hour) },
			v1alpha1.StateNarrowed, conditions{"Narrowed": "True LeaseEnded", "Overridden": ""},
		},
		"an override with nothing to restore": {
			func(w *world) { w.createMirror(); w.outage(); w.override(time.Hour) },
			v1alpha1.StateNarrowed, conditions{"Overridden": "False NeverConfirmed"},
		},
		"an override after an edit of the selection": {
			func(w *world) { frozen(w); w.spec.Select.Key = "item.name"; w.override(time.Hour) },
			v1alpha1.StateNarrowed, conditions{"Overridden": "False SourceChanged"},
		},
		"a list that can't be written": {
			func(w *world) { confirmed(w); w.bind(list); w.lock(list); w.approve("b") },
			v1alpha1.StateUnpublished, conditions{"Ready": "False PublishFailed", "FailClosed": "False PublishFailed"},
		},
		"a list that can't be narrowed, under a lease that has ended": {
			func(w *world) { confirmed(w); w.lock(list); w.freeze() },
			v1alpha1.StateNarrowed, conditions{"Ready": "False PublishFailed", "Narrowed": "True LeaseEnded"},
		},
		"a list that can't be narrowed, under a lease that still runs": {
			func(w *world) {
				frozen(w)
				w.override(time.Hour)
				w.lock(list)
				w.edit(func(spec *v1alpha1.InventoryMirrorSpec) { spec.Override = nil })
			},
			v1alpha1.StateUnpublished, conditions{"Ready": "False PublishFailed", "Narrowed": "Unknown PublishFailed"},
		},
		"a list that is narrowed early, and a ConfigMap that can't be": {
			func(w *world) {
				w.spec.ConfigMap = &v1alpha1.ConfigMapTarget{Namespace: "shop", Name: configMapID.name}
				frozen(w)
				w.override(time.Hour)
				w.lock(configMapID)
				w.edit(func(spec *v1alpha1.InventoryMirrorSpec) { spec.Override = nil })
			},
			v1alpha1.StateNarrowed, conditions{"Ready": "False PublishFailed", "Narrowed": "True LeaseEnded"},
		},
		"a ConfigMap that is someone else's": {
			func(w *world) {
				w.spec.ConfigMap = &v1alpha1.ConfigMapTarget{Namespace: "shop", Name: "theirs"}
				require.NoError(w.t, w.admin.Create(w.ctx(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "theirs"}}))
				confirmed(w)
				require.NotContains(w.t, w.writes, write{update, objectID{"ConfigMap", "theirs"}})
				require.Equal(w.t, []string{"a", "b", keptKey}, w.param(w.objects, list).admitted())
			},
			v1alpha1.StateUnpublished, conditions{"Ready": "False PublishFailed"},
		},
		"a binding that refuses": {
			bound(list, func(*policy, *binding) {}),
			v1alpha1.StateConfirmed, conditions{"FailClosed": "True BindingsRefuse"},
		},
		"a binding that admits without its param": {
			bound(list, func(_ *policy, b *binding) { b.Spec.ParamRef.ParameterNotFoundAction = new(admissionv1.AllowAction) }),
			v1alpha1.StateConfirmed, conditions{"FailClosed": "False FailsOpen"},
		},
		"a policy that is edited to ignore errors": {
			func(w *world) {
				confirmed(w)
				w.bind(list)
				p := w.objects[objectID{"ValidatingAdmissionPolicy", "reads-Allowlist"}].(*policy).DeepCopy()
				p.Spec.FailurePolicy = new(admissionv1.Ignore)
				require.NoError(w.t, w.admin.Update(w.ctx(), p))
				w.wait(time.Second)
			},
			v1alpha1.StateConfirmed, conditions{"FailClosed": "False FailsOpen"},
		},
		"a binding of another list": {
			bound(objectID{"Allowlist", "other"}, func(*policy, *binding) {}),
			v1alpha1.StateConfirmed, conditions{"FailClosed": "False NoBinding"},
		},
		"a binding of the other kind of list": {
			bound(objectID{"Denylist", testName}, func(*policy, *binding) {}),
			v1alpha1.StateConfirmed, conditions{"FailClosed": "False LookupDisagrees"},
		},
		"a rendered lookup": {
			func(w *world) { confirmed(w); w.bindRendered() },
			v1alpha1.StateConfirmed, conditions{"FailClosed": "True BindingsRefuse"},
		},
		"a lookup without the binding of its head": {
			func(w *world) { confirmed(w); w.bindRendered("r-lookup.lease") },
			v1alpha1.StateConfirmed, conditions{"FailClosed": "False FailsOpen"},
		},
		"a lookup without the binding of its shards": {
			func(w *world) { confirmed(w); w.bindRendered("r-lookup") },
			v1alpha1.StateConfirmed, conditions{"FailClosed": "False FailsOpen"},
		},
		"a lookup of the other kind of list": {
			func(w *world) { denylist.apply(w); confirmed(w); w.bindRendered() },
			v1alpha1.StateConfirmed, conditions{"FailClosed": "False LookupDisagrees"},
		},
		"a timer that can't be made": {
			func(w *world) { w.lock(timerID); confirmed(w); w.bindRendered() },
			v1alpha1.StateConfirmed, conditions{"Ready": "True Confirmed", "FailClosed": "False TimerFails"},
		},
		"a timer that doesn't complete": {
			func(w *world) { w.withoutKubernetes = true; confirmed(w); w.bindRendered(); w.wait(timerPatience) },
			v1alpha1.StateConfirmed, conditions{"Ready": "True Confirmed", "FailClosed": "False TimerFails"},
		},
		"a timer that no binding depends on": {
			func(w *world) { w.withoutKubernetes = true; confirmed(w); w.bind(list); w.wait(timerPatience) },
			v1alpha1.StateConfirmed, conditions{"FailClosed": "True BindingsRefuse"},
		},
		"a probe that isn't collected": {
			func(w *world) {
				w.leader.probe = &timerProbe{}
				w.leader.probe.fault.Store(&errNotCollected)
				confirmed(w)
				w.bindRendered()
			},
			v1alpha1.StateConfirmed, conditions{"FailClosed": "False TimerFails"},
		},
		"a ConfigMap that is the list's own head": {
			func(w *world) {
				confirmed(w)
				head := w.objects.published().heads[0]
				w.edit(func(spec *v1alpha1.InventoryMirrorSpec) {
					spec.ConfigMap = &v1alpha1.ConfigMapTarget{Namespace: head.Namespace, Name: head.Name}
				})
				require.Contains(w.t, w.condition(v1alpha1.ConditionReady).Message, "for itself")
			},
			v1alpha1.StateUnpublished, conditions{"Ready": "False PublishFailed"},
		},
		"a short rate limit": {waitFor(testLease / 2), v1alpha1.StateConfirmed, conditions{"Waiting": "True LeaseOutlastsWait"}},
		"a long rate limit":  {waitFor(testLease), v1alpha1.StateConfirmed, conditions{"Waiting": "True LeaseEndsFirst"}},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				c.happens(w)
				w.requireState(c.state)
				for conditionType, want := range c.want {
					got := w.condition(conditionType)
					require.Equal(w.t, want, strings.TrimSpace(string(got.Status)+" "+got.Reason), "%s: %s", conditionType, got.Message)
				}
			})
		})
	}
}

func TestTheMessageOfAHeldAnswerApprovesIt(t *testing.T) {
	inWorld(t, func(w *world) {
		w.spec.Guards.MaxGrowthPercent = new(int32(0))
		confirmed(w)
		w.approve("a", "b", "c")
		m := w.mirror()
		require.Contains(w.t, w.condition(v1alpha1.ConditionReady).Message, v1alpha1.ApproveAnnotation+"="+m.Status.Held.Revision)

		m.Annotations = map[string]string{v1alpha1.ApproveAnnotation: m.Status.Held.Revision}
		require.NoError(w.t, w.admin.Update(w.ctx(), m))
		w.wait(time.Second)
		ends(v1alpha1.StateConfirmed, "a", "b", "c")(w)
		require.Nil(w.t, w.mirror().Status.Held)
	})
}

func TestANewLeaderInheritsAWaitUntilTheSpecIsEdited(t *testing.T) {
	inWorld(t, func(w *world) {
		confirmed(w)
		until := time.Now().Add(10*time.Second + time.Millisecond)
		w.pollerSees(func(results *pollResults) { results.waitsUntil = until })
		w.replaceLeader()
		require.WithinRange(w.t, w.leader.pollers.byName[testName].results.waitsUntil, until, until.Add(time.Second))

		w.edit(func(spec *v1alpha1.InventoryMirrorSpec) { spec.Interval = &metav1.Duration{Duration: time.Second} })
		require.Nil(w.t, w.mirror().Status.WaitsUntil)
	})
}

func TestClockSkewed(t *testing.T) {
	for skew, reason := range map[time.Duration]string{-3 * time.Second: "Behind", -skewReported: "", skewReported: "", 3 * time.Second: "Ahead"} {
		require.Equal(t, reason, (&plan{skew: skew}).clockSkewed().Reason, skew)
	}
}

func TestALongMessageIsCutBetweenCharacters(t *testing.T) {
	cut := truncate(strings.Repeat("é", maxMessage))
	require.True(t, utf8.ValidString(cut))
	require.InDelta(t, maxMessage-1, len(cut), 1)
}
