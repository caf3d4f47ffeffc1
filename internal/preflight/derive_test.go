package preflight_test

import (
	"bytes"
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/internal/fixture"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
)

// liveCluster makes some manifests pass for a cluster, whose user may list ConfigMaps at most by their label.
type liveCluster struct {
	cluster.State
	served        []kinds.Resource
	hidesTheLists bool
}

var errNoRole = apierrors.NewForbidden(kinds.ConfigMaps.Storage(), "", errors.New("no role"))

func newLiveCluster(t *testing.T, hidesTheLists bool, texts ...string) liveCluster {
	texts = append(texts, "{apiVersion: v1, kind: Namespace, metadata: {name: default}}")
	return liveCluster{fixture.State(t, texts...), fixture.Cache(t).Catalog.All(), hidesTheLists}
}

func (c liveCluster) About() cluster.About {
	return cluster.About{Origin: cluster.OriginCluster, Time: time.Now(), Version: kinds.Newest, Served: c.served}
}

func (c liveCluster) List(ctx context.Context, resource kinds.Resource, namespace string, visit func([]runtime.Object) error) error {
	if resource.GroupKind() == kinds.ConfigMaps.GroupKind() {
		return errNoRole
	}
	return c.State.List(ctx, resource, namespace, visit)
}

func (c liveCluster) ListLabelled(ctx context.Context, wanted cluster.Labelled, visit func([]runtime.Object) error) error {
	if c.hidesTheLists {
		return errNoRole
	}
	return c.State.ListLabelled(ctx, wanted, visit)
}

func (c liveCluster) snapshot(t *testing.T, onTop ...string) cluster.State {
	var saved bytes.Buffer
	_, err := cluster.WriteSnapshot(t.Context(), &saved, c, "", false)
	require.NoError(t, err)
	state, err := cluster.FromDocuments(append(fixture.Documents(saved.String()), fixture.Documents(onTop...)...), time.Now())
	require.NoError(t, err)
	return state
}

// installedLookup returns the lookup of fixture.Rules, and its bindings.
func installedLookup(t *testing.T) string {
	rendered := fixture.Rules(t, "")[0].Render(rule.Options{})[1]
	return fixture.Text(t, rendered.Policy) + "\n---\n" + fixture.Text(t, rendered.Bindings...)
}

func paramsOf(t *testing.T, at time.Time, keys ...string) string {
	params, err := fixture.List(v1alpha1.KindAllowlist, keys...).Params(v1alpha1.DefaultNamespace, at)
	require.NoError(t, err)
	return fixture.Text(t, params...)
}

// judge returns the verdict on the key "a", which is Error if anything wasn't checked.
func judge(t *testing.T, options preflight.Options) report.Verdict {
	e := build(t, options)
	if len(fixture.Coverage(e).NotChecked) > 0 {
		return report.Error
	}
	return report.VerdictOf(fixture.Submit(t, e, fixture.ConfigMap("x", "a")))
}

func TestWhichFormOfAClustersListCounts(t *testing.T) {
	lookup, current, ended := installedLookup(t), fixture.List(v1alpha1.KindAllowlist, "a"), fixture.List(v1alpha1.KindAllowlist, "a")
	ended.Spec.ValidUntil = metav1.NewTime(time.Now().Add(-time.Hour))
	plain, abandoned := fixture.Text(t, current.Plain()), fixture.Text(t, ended.Plain())
	other := fixture.Rules(t, "")
	other[0].Metadata.Name = "other"
	for name, c := range map[string]struct {
		objects []string
		hidden  bool
		tried   []*rule.Rule
		want    report.Verdict
	}{
		"an installed lookup reads the head and shards":  {[]string{lookup, paramsOf(t, time.Now(), "a")}, false, nil, report.Admit},
		"a deleted head is frozen":                       {[]string{lookup, plain, paramsOf(t, time.Now().Add(2*time.Hour), "a")}, false, nil, report.Reject},
		"an installed lookup without a head refuses":     {[]string{lookup, plain}, false, nil, report.Reject},
		"also beside a rule that is tried":               {[]string{lookup, plain}, false, other, report.Reject},
		"and has no verdict if the head is hidden":       {[]string{lookup, plain}, true, nil, report.Error},
		"not even beside a rule that is tried":           {[]string{lookup, plain}, true, other, report.Error},
		"a rule that is tried reads the head and shards": {[]string{plain, paramsOf(t, time.Now(), "b")}, false, other, report.Reject},
		"or else the Allowlist":                          {[]string{plain}, false, other, report.Admit},
		"also if the head is hidden":                     {[]string{lookup, plain}, true, fixture.Rules(t, ""), report.Admit},
		"unless the Allowlist isn't renewed":             {[]string{abandoned}, true, other, report.Error},
	} {
		t.Run(name, func(t *testing.T) {
			live := newLiveCluster(t, c.hidden, c.objects...)
			require.Equal(t, c.want, judge(t, preflight.Options{State: live, Rules: c.tried}), "in the cluster")
			require.Equal(t, c.want, judge(t, preflight.Options{State: live.snapshot(t), Rules: c.tried}), "in its snapshot")
		})
	}
}

func TestAListBesideASnapshotReplacesItsHeadAndShards(t *testing.T) {
	live := newLiveCluster(t, false, installedLookup(t), paramsOf(t, time.Now(), "b"))
	require.Equal(t, report.Reject, judge(t, preflight.Options{State: live.snapshot(t)}))
	require.Equal(t, report.Admit, judge(t, preflight.Options{State: live.snapshot(t, fixture.Text(t, fixture.List(v1alpha1.KindAllowlist, "a").Plain()))}))
}

func TestATenantsConfigMapsBesideASnapshotAreNoList(t *testing.T) {
	live := newLiveCluster(t, false, installedLookup(t), paramsOf(t, time.Now(), "b"))
	forged, err := fixture.List(v1alpha1.KindAllowlist, "a").Params("default", time.Now())
	require.NoError(t, err)
	require.Equal(t, report.Reject, judge(t, preflight.Options{State: live.snapshot(t, fixture.Text(t, forged...))}))
	require.Equal(t, report.Admit, judge(t, preflight.Options{State: live.snapshot(t, paramsOf(t, time.Now(), "a"))}))
}

func TestTheCoverageSaysThatAClusterHasNoShardsYet(t *testing.T) {
	live := newLiveCluster(t, false, fixture.Text(t, fixture.List(v1alpha1.KindAllowlist, "a").Plain()))
	e := build(t, preflight.Options{State: live, Rules: fixture.Rules(t, "")})
	fixture.RequireGap(t, fixture.Coverage(e).LeftOut, "it has no head and shards")
}
