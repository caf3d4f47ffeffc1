package creators_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
	"github.com/vapmirror/vapmirror/internal/rule/lint/creators"
)

const (
	// plainRule is edited by each case.
	plainRule = `apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: team}
spec:
  match: {workloads: true}
  keys: "[object.metadata.?labels.?team.orValue('')]"
  lookup: {mirror: teams}`
	exemptOperator = `teams, exempt: [{user: "system:serviceaccount:db:operator", group: example.com, kind: Database, resource: databases}]`
	replicaSet     = "apiVersion: apps/v1, kind: ReplicaSet"
	database       = "apiVersion: example.com/v1, kind: Database"
	podSpec        = "spec: {containers: [{name: a, image: a}]}"
	controls       = ", controller: true"
	lookupRefusal  = `rule team: "a" is not in the inventory teams`
)

var installedAt = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func pod(namespace, name, owner string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s, ownerReferences: [{%s, name: a, uid: a}]}, %s}\n", namespace, name, owner, podSpec)
}

func account(namespace, name string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: %s, name: %s}}\n", namespace, name)
}

func refusal(afterInstall time.Duration, message string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Event, metadata: {namespace: shop, name: a}, involvedObject: {%s, namespace: shop, name: web}, lastTimestamp: %q, message: %q}\n",
		replicaSet, installedAt.Add(afterInstall).Format(time.RFC3339), "ValidatingAdmissionPolicy 'team-lookup' with binding 'team-lookup' denied request: "+message)
}

func render(t *testing.T, edits ...string) rule.Bound {
	parsed, err := rule.Parse(manifest.Parse("rule.yaml", []byte(strings.NewReplacer(edits...).Replace(plainRule)))[0], kinds.Oldest)
	require.NoError(t, err)
	bound := parsed.Render(rule.Options{Namespaces: []string{"shop", "kube-system"}})[0]
	bound.Policy.CreationTimestamp = metav1.NewTime(installedAt)
	return bound
}

func stateOf(t *testing.T, objects string) cluster.State {
	state, err := cluster.FromDocuments(manifest.Parse("state.yaml", []byte(objects)), installedAt)
	require.NoError(t, err)
	return state
}

func check(t *testing.T, state cluster.State, bound rule.Bound) ([]lint.Finding, []report.Gap) {
	return creators.Check(t.Context(), state, []*admissionv1.ValidatingAdmissionPolicy{bound.Policy}, bound.Bindings, lint.Options{})
}

func TestCheck(t *testing.T) {
	web, ownAccount := pod("shop", "web", replicaSet+controls), account("kube-system", "replicaset-controller")
	db := pod("shop", "db-1", database+controls) + pod("shop", "db-0", database)
	expecting := func(owners string) []string {
		return []string{"{name: team}", fmt.Sprintf("{name: team, annotations: {vapmirror.io/expected-owners: %q}}", owners)}
	}
	matching := func(rules string) []string {
		return []string{"workloads: true", `resourceRules: [{apiGroups: ["", apps], apiVersions: [v1], resources: [` + rules + `]}]`}
	}
	for name, c := range map[string]struct {
		edits               []string
		objects             string
		finding, notChecked string
	}{
		"a controller with its own account": {objects: web + ownAccount},
		"a Pod with no owner":               {objects: "{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: a}, " + podSpec + "}"},
		"a mirror Pod":                      {objects: strings.Replace(pod("shop", "a", "apiVersion: v1, kind: Node"), "metadata: {", "metadata: {annotations: {kubernetes.io/config.mirror: a}, ", 1)},
		"namespaces that the rule spares":   {objects: pod("kube-system", "a", database) + pod("other", "a", database)},

		"an operator that isn't exempt":     {objects: db, finding: "exempts nobody for the Pods of a Database.example.com (shop/db-0, and 1 more)"},
		"an exempt operator":                {objects: db + account("db", "operator"), edits: []string{"teams", exemptOperator}},
		"a misspelt operator":               {objects: db + account("db", "manager"), edits: []string{"teams", exemptOperator}, finding: "don't come from the exempt user system:serviceaccount:db:operator"},
		"an operator that isn't an account": {objects: db, edits: []string{"teams", strings.Replace(exemptOperator, "system:serviceaccount:db:", "", 1)}},
		"an expected owner":                 {objects: db, edits: expecting("Build.example.com, Database.example.com")},
		"an owner of another group":         {objects: db, edits: expecting("Database"), finding: "Database.example.com"},
		"an owner that isn't a controller":  {objects: pod("shop", "a", replicaSet) + ownAccount, finding: "exempts nobody"},
		"a lookup that exempts nobody":      {objects: db + web, edits: []string{"teams", "teams, when: Always"}},
		"a lookup that sees no Pod":         {objects: db + web, edits: matching("deployments")},
		"a kind that the rule misses":       {objects: web + ownAccount, edits: matching("pods, deployments"), finding: "exempts nobody for the Pods of a ReplicaSet.apps"},
		"a rule of Pods alone":              {objects: web + ownAccount, edits: matching("pods"), finding: "exempts nobody for the Pods of a ReplicaSet.apps"},

		"controllers that share a user":        {objects: web, notChecked: "if the audit log shows that they come from system:kube-controller-manager"},
		"a shared user that has been verified": {objects: web, edits: expecting("ReplicaSet.apps")},
		"a shared user that can't be exempt":   {objects: web, edits: matching("pods, replicasets"), finding: "there is no such service account"},

		"a refused controller":            {objects: ownAccount + refusal(time.Minute, lookupRefusal), edits: expecting("ReplicaSet.apps"), finding: "refused the controller of the ReplicaSet shop/web"},
		"a refusal by an earlier version": {objects: ownAccount + refusal(-time.Minute, lookupRefusal)},
		"a refusal for a missing list":    {objects: ownAccount + refusal(time.Minute, "failed to configure binding: no params found")},
	} {
		t.Run(name, func(t *testing.T) {
			findings, gaps := check(t, stateOf(t, c.objects), render(t, c.edits...))
			if c.finding == "" {
				require.Empty(t, findings)
			} else {
				require.Len(t, findings, 1)
				require.Contains(t, findings[0].Message, c.finding)
			}
			if c.notChecked == "" {
				require.Empty(t, gaps)
			} else {
				require.Len(t, gaps, 1)
				require.Equal(t, report.NotChecked, gaps[0].Grade)
				require.Contains(t, gaps[0].Reason, c.notChecked)
			}
		})
	}
}

func TestAnEditedExemptionIsNamed(t *testing.T) {
	bound := render(t)
	for i, condition := range bound.Policy.Spec.MatchConditions {
		if condition.Name == lookup.ExemptionCondition {
			bound.Policy.Spec.MatchConditions[i].Expression = "!request.userInfo.username.startsWith('system:')"
		}
	}
	findings, gaps := check(t, stateOf(t, pod("shop", "a", database)), bound)
	require.Empty(t, findings)
	require.Len(t, gaps, 1)
	require.Contains(t, gaps[0].Reason, "in a way that lint can't read")
}

// failingState can't read one resource.
type failingState struct {
	cluster.State
	plural string
}

var errDown = errors.New("the server is down")

func (s failingState) List(ctx context.Context, resource kinds.Resource, namespace string, visit func([]runtime.Object) error) error {
	if resource.Plural == s.plural {
		return errDown
	}
	return s.State.List(ctx, resource, namespace, visit)
}

func (s failingState) Get(ctx context.Context, resource kinds.Resource, namespace, name string) (runtime.Object, error) {
	if resource.Plural == s.plural {
		return nil, errDown
	}
	return s.State.Get(ctx, resource, namespace, name)
}

func TestAFailedReadIsNotChecked(t *testing.T) {
	state := stateOf(t, pod("shop", "web", replicaSet+controls)+account("kube-system", "replicaset-controller"))
	for _, plural := range []string{"pods", "namespaces", "events", "serviceaccounts"} {
		findings, gaps := check(t, failingState{state, plural}, render(t))
		require.Empty(t, findings, plural)
		require.Len(t, gaps, 1, plural)
		require.Equal(t, report.NotChecked, gaps[0].Grade)
		require.Contains(t, gaps[0].Reason, errDown.Error())
	}
}
