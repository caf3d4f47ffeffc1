package oncall

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/param"
)

type mirror = v1alpha1.InventoryMirror

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func in(d time.Duration) *metav1.Time { return new(metav1.NewTime(noon.Add(d))) }

func set(m *mirror, conditionType string, status metav1.ConditionStatus, reason string) {
	meta.SetStatusCondition(&m.Status.Conditions, metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: "about " + reason})
}

// confirmed returns a healthy mirror, with eight minutes left of ten.
func confirmed() *mirror {
	m := &mirror{ObjectMeta: metav1.ObjectMeta{Name: "classes", Generation: 3}}
	m.Spec.MaxStaleness.Duration = 10 * time.Minute
	m.Status = v1alpha1.InventoryMirrorStatus{
		ObservedGeneration: 3, State: v1alpha1.StateConfirmed, Entries: 2, LastConfirmedAt: in(-2 * time.Minute), NarrowsAt: in(8 * time.Minute),
	}
	set(m, v1alpha1.ConditionReady, "True", "Confirmed")
	set(m, v1alpha1.ConditionFailClosed, "True", "BindingsRefuse")
	return m
}

func stale(m *mirror, reason string) {
	m.Status.State = v1alpha1.StateStale
	set(m, v1alpha1.ConditionReady, "False", reason)
}

func frozen(m *mirror) {
	stale(m, "Unreachable")
	m.Status.State, m.Status.NarrowsAt = v1alpha1.StateNarrowed, nil
	set(m, v1alpha1.ConditionNarrowed, "True", "LeaseEnded")
}

func waiting(m *mirror, reason string, d time.Duration) {
	m.Status.WaitsUntil = in(d)
	set(m, v1alpha1.ConditionWaiting, "True", reason)
}

func around() surroundings {
	return surroundings{now: noon, operatorNamespace: "ops", commands: Commands{Program: "vapmirror"}, rules: []Dependent{}}
}

// headUntil returns the head of a list whose lease ends after that long.
func headUntil(d time.Duration) *head { return &head{Spec: &list.Spec{ValidUntil: *in(d)}} }

func (h *head) deleted(at time.Duration) *head {
	h.Narrowed, h.deletedAt = true, in(at)
	return h
}

// rendered has a rendered rule read a list with that head.
func (s *surroundings) rendered(h *head) {
	s.rules, s.head = append(s.rules, Dependent{Rule: "class", Policy: "class-lookup", Reads: FormShards}), h
}

func TestAssess(t *testing.T) {
	const poll, override, except = "vapmirror poll classes --wait", "vapmirror override classes --for 2h", "vapmirror except KIND/NAME"
	const pods, logs, breakGlass = "kubectl get pods -n ops", "kubectl logs", "vapmirror-break-glass"
	for name, test := range map[string]struct {
		edit func(*mirror, *surroundings)
		// want is the state, the reason and the exit code. next has a part of each step.
		want string
		next []string
	}{
		"confirmed": {func(*mirror, *surroundings) {}, "Confirmed Confirmed 0", nil},
		"stale":     {func(m *mirror, _ *surroundings) { stale(m, "BadStatus") }, "Stale BadStatus 1", []string{poll, override}},
		"frozen":    {func(m *mirror, _ *surroundings) { frozen(m) }, "Narrowed Unreachable 1", []string{poll, override, except}},
		"frozen, with nothing to restore": {func(m *mirror, _ *surroundings) {
			frozen(m)
			m.Status.LastConfirmedAt = nil
		}, "Narrowed Unreachable 1", []string{poll, except}},
		"frozen, with no list to hold an exception": {func(m *mirror, _ *surroundings) {
			frozen(m)
			m.Spec.OnUnconfirmed.Action = v1alpha1.ActionDelete
		}, "Narrowed Unreachable 1", []string{poll, override}},
		"a missing right": {func(m *mirror, _ *surroundings) { stale(m, "Forbidden") }, "Stale Forbidden 1", []string{"Grant the controller", override}},
		"held": {func(m *mirror, _ *surroundings) {
			stale(m, "GrowthHeld")
			m.Status.Held = &v1alpha1.Held{Revision: "sha256:1", Additions: 1}
		}, "Stale GrowthHeld 1", []string{"vapmirror approve classes --revision sha256:1", override}},
		"suspended": {func(m *mirror, _ *surroundings) {
			stale(m, "Suspended")
			m.Spec.Suspend = true
		}, "Stale Suspended 1", []string{`-p '{"spec":{"suspend":false}}'`, override}},
		"unpublished": {func(m *mirror, _ *surroundings) {
			stale(m, "PublishFailed")
			set(m, v1alpha1.ConditionFailClosed, "False", "PublishFailed")
			m.Status.State = v1alpha1.StateUnpublished
		}, "Unpublished PublishFailed 1", []string{"Remove what stops the write"}},
		"an older controller can't publish": {func(m *mirror, _ *surroundings) {
			set(m, v1alpha1.ConditionReady, "False", "PublishFailed")
		}, "Unpublished PublishFailed 1", []string{"Remove what stops the write"}},
		"no leader":                 {func(_ *mirror, s *surroundings) { s.absence = "gone" }, "Unknown ControllerAbsent 1", []string{pods, override, breakGlass}},
		"the lease ended unnoticed": {func(m *mirror, _ *surroundings) { m.Status.NarrowsAt = in(0) }, "Narrowed ControllerAbsent 1", []string{pods, override, except, breakGlass}},
		"the lease runs down":       {func(m *mirror, _ *surroundings) { m.Status.NarrowsAt = in(time.Minute) }, "Unknown RenewalOverdue 1", []string{poll}},
		"edited since":              {func(m *mirror, _ *surroundings) { m.Generation++ }, "Unknown NotObserved 1", []string{poll}},
		"no status":                 {func(m *mirror, _ *surroundings) { m.Status = v1alpha1.InventoryMirrorStatus{} }, "Pending NotObserved 1", []string{poll}},
		"the leader can't be seen":  {func(_ *mirror, s *surroundings) { s.leaseErr = errors.New("forbidden") }, "Unknown ControllerUnseen 2", []string{"vapmirror-explainer"}},
		"a fault shows although the leader can't be seen": {func(m *mirror, s *surroundings) {
			stale(m, "Timeout")
			s.leaseErr = errors.New("forbidden")
		}, "Stale Timeout 1", []string{poll, override}},
		"a head that agrees": {func(_ *mirror, s *surroundings) { s.rendered(headUntil(8 * time.Minute)) }, "Confirmed Confirmed 0", nil},
		"a head that is ahead of the status": {func(m *mirror, s *surroundings) {
			m.Status.NarrowsAt = in(-time.Second)
			s.rendered(headUntil(8 * time.Minute))
		}, "Confirmed Confirmed 0", nil},
		"a head with a lease that a frozen status lacks": {func(m *mirror, s *surroundings) {
			frozen(m)
			s.rendered(headUntil(time.Hour))
		}, "Unknown NotObserved 1", []string{poll}},
		"the timer ended the lease": {func(_ *mirror, s *surroundings) {
			s.rendered(headUntil(-time.Minute).deleted(-time.Minute))
		}, "Narrowed ControllerAbsent 1", []string{pods, override, except, breakGlass}},
		"no timer ended the lease": {func(_ *mirror, s *surroundings) {
			s.rendered(headUntil(-time.Minute))
		}, "Narrowed ControllerAbsent 1", []string{pods, override, except, breakGlass, "TTL-after-finished"}},
		"the head was deleted early": {func(_ *mirror, s *surroundings) {
			s.rendered(headUntil(time.Minute).deleted(0))
		}, "Narrowed HeadDeleted 1", []string{logs, override, except}},
		"no head": {func(_ *mirror, s *surroundings) { s.rendered(nil) }, "Narrowed HeadMissing 1", []string{logs, override, except}},
		"the wrong namespace": {func(_ *mirror, s *surroundings) {
			s.rendered(nil)
			s.leaseErr = errors.New("not found")
		}, "Unknown ControllerUnseen 2", []string{"--operator-namespace"}},
		"the head can't be seen": {func(_ *mirror, s *surroundings) {
			s.rendered(nil)
			s.headErr = errors.New("forbidden")
		}, "Unknown ListUnseen 2", []string{"vapmirror-explainer"}},
		"neither the head nor the rules can be seen": {func(_ *mirror, s *surroundings) {
			s.rules, s.headErr = nil, errors.New("forbidden")
		}, "Unknown ListUnseen 2", []string{"vapmirror-explainer"}},
		"no policy reads the head that can't be seen": {func(_ *mirror, s *surroundings) {
			s.rules, s.headErr = []Dependent{{Policy: "own", Reads: FormList}}, errors.New("forbidden")
		}, "Confirmed Confirmed 0", nil},
		"timers don't work": {func(m *mirror, _ *surroundings) {
			set(m, v1alpha1.ConditionFailClosed, "False", reasonTimerFails)
		}, "Confirmed Confirmed 1", []string{"TTL-after-finished"}},
		"too long for the Allowlist that policies read": {func(m *mirror, s *surroundings) {
			set(m, v1alpha1.ConditionOutgrown, "True", "TooLong")
			s.rules = []Dependent{{Policy: "own", Reads: FormList}, {Rule: "old", Policy: "old-lookup", Reads: FormList}}
			s.rendered(headUntil(8 * time.Minute))
		}, "Confirmed Confirmed 1", []string{"Replace the policy own", "Render the rule old again"}},
		"a packed lookup": {func(_ *mirror, s *surroundings) {
			s.rules = []Dependent{{Rule: "old", Policy: "old.1-shards", Reads: FormPacked, FreezesAt: in(5 * time.Minute), bindings: []string{"old.1-shards.0"}}}
		}, "Confirmed Confirmed 1", []string{"before 2026-01-01T12:05:00Z (in 5m), when its packed shards freeze. Then delete the earlier policy and its bindings:" +
			"kubectl delete validatingadmissionpolicy/old.1-shards validatingadmissionpolicybinding/old.1-shards.0"}},
		"fails open": {func(m *mirror, _ *surroundings) {
			set(m, v1alpha1.ConditionFailClosed, "False", "FailsOpen")
		}, "Confirmed Confirmed 1", []string{"vapmirror lint --cluster"}},
		"no binding": {func(m *mirror, _ *surroundings) {
			set(m, v1alpha1.ConditionFailClosed, "False", "NoBinding")
		}, "Confirmed Confirmed 1", []string{"Nothing enforces"}},
		"no binding, and a ConfigMap for another engine": {func(m *mirror, _ *surroundings) {
			set(m, v1alpha1.ConditionFailClosed, "False", "NoBinding")
			m.Spec.ConfigMap = &v1alpha1.ConfigMapTarget{}
		}, "Confirmed Confirmed 0", nil},
		"a short wait": {func(m *mirror, _ *surroundings) {
			stale(m, "BadStatus")
			waiting(m, "LeaseOutlastsWait", time.Minute)
		}, "Stale BadStatus 1", []string{"Wait."}},
		"a wait that explains a late renewal": {func(m *mirror, _ *surroundings) {
			m.Status.NarrowsAt = in(time.Minute)
			waiting(m, "LeaseOutlastsWait", time.Second)
		}, "Confirmed Confirmed 0", nil},
		"a good answer that used up the rate limit": {func(m *mirror, _ *surroundings) {
			waiting(m, "LeaseEndsFirst", time.Hour)
		}, "Confirmed Confirmed 1", []string{poll, override}},
		"an override that is no longer needed": {func(m *mirror, _ *surroundings) {
			m.Spec.Override = &v1alpha1.Override{Until: *in(time.Hour)}
			set(m, v1alpha1.ConditionOverridden, "True", "Overridden")
		}, "Confirmed Confirmed 0", []string{"vapmirror override classes --end"}},
	} {
		t.Run(name, func(t *testing.T) {
			m, s := confirmed(), around()
			test.edit(m, &s)
			status := s.assess(m)
			code := (&Survey{Mirrors: []Status{status}}).ExitCode()
			require.Equal(t, test.want, fmt.Sprintf("%s %s %d", status.State, status.Reason, code))
			require.Equal(t, code == 0, status.Healthy)
			require.False(t, status.FailClosed && status.State == v1alpha1.StateUnpublished)
			require.Len(t, status.Next, len(test.next))
			for i, step := range status.Next {
				require.Contains(t, step.Advice+step.Command, test.next[i])
			}
		})
	}
}

func TestTheStrictestHeadCounts(t *testing.T) {
	object := func(lease time.Duration, deletedAt *metav1.Time) *corev1.ConfigMap {
		head := param.Publication{Mirror: "classes", Spec: &list.Spec{ValidUntil: *in(lease)}}.Head()
		head.DeletionTimestamp = deletedAt
		return head
	}
	short, long, deleted := object(time.Minute, nil), object(time.Hour, nil), object(2*time.Hour, in(0))
	for want, all := range map[time.Duration][]*corev1.ConfigMap{time.Minute: {long, short, long}, 2 * time.Hour: {long, deleted, short}} {
		h, err := strictest(all)
		require.NoError(t, err)
		require.Equal(t, want, h.ValidUntil.Sub(noon))
	}
}

func TestAFaultOutranksADoubt(t *testing.T) {
	unseen, faulty := Status{Reason: reasonControllerUnseen}, Status{Reason: "Timeout"}
	require.Equal(t, 1, (&Survey{Mirrors: []Status{unseen, faulty, unseen}}).ExitCode())
	require.Equal(t, 2, (&Survey{Mirrors: []Status{unseen, {Healthy: true}}}).ExitCode())
}

func TestSurveyText(t *testing.T) {
	m := confirmed()
	stale(m, "BadStatus")
	exception := func(key string, until time.Duration) v1alpha1.Exception {
		return v1alpha1.Exception{Key: key, Kind: "Job", Namespace: "shop", Name: "web", Override: v1alpha1.Override{Until: *in(until), Reason: "a\nother: Confirmed\x1b[2J", By: "ana"}}
	}
	m.Spec.Exceptions = []v1alpha1.Exception{exception("ended", 0), exception("gen5", 30*time.Minute)}
	m.Annotations = map[string]string{v1alpha1.LastPollAnnotation: "2026-01-01T11:59:00Z bo: asked for a poll", v1alpha1.LastExceptionAnnotation: "2026-01-01T11:00:00Z ana: allowed"}
	status := around().assess(m)
	status.Rules = []Dependent{{Rule: "node-class", Policy: "node-class-lookup", Actions: []admissionv1.ValidationAction{admissionv1.Deny}}}
	var text strings.Builder
	require.NoError(t, (&Survey{Time: noon, Mirrors: []Status{status}}).WriteText(&text))
	require.Equal(t, `classes: Stale
  Cause:       BadStatus: about BadStatus
  List:        Allowlist, match Exact, 2 entries
  Time left:   8m0s; unless it is renewed, the lease ends at 2026-01-01T12:08:00Z
  Rules:       node-class (policy node-class-lookup, Deny)
  Exceptions:  "gen5" for Job shop/web until 2026-01-01T12:30:00Z (in 30m): a\nother: Confirmed\x1b[2J (by ana)
  Last action: 2026-01-01T11:59:00Z bo: asked for a poll
  Warnings:    only 0 of the 1 exceptions are published
  Next:        Check the inventory, its credentials and the network between it and the controller, and then poll:
                 vapmirror poll classes --wait
               If that will take longer than the time left, keep the last confirmed list in force:
                 vapmirror override classes --for 2h --reason WHY

1 mirror: 0 healthy, 1 in need of attention.
`, text.String())
}

func TestAbsenceGoesByTheServersClock(t *testing.T) {
	lease := func(holder string, written, renewTime time.Duration) *coordinationv1.Lease {
		return &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{{Time: in(-time.Hour)}, {Time: in(written)}}},
			Spec:       coordinationv1.LeaseSpec{HolderIdentity: &holder, LeaseDurationSeconds: new(int32(12)), RenewTime: &metav1.MicroTime{Time: noon.Add(renewTime)}},
		}
	}
	require.Empty(t, absence(lease("a", -time.Second, -time.Hour), noon))
	require.Equal(t, "no controller has led since 2026-01-01T11:59:00Z (60s ago)", absence(lease("a", -time.Minute, time.Hour), noon))
	require.NotEmpty(t, absence(lease("", 0, 0), noon), "a leader that stops gives the Lease up")
	require.NotEmpty(t, absence(&coordinationv1.Lease{}, noon))
}
