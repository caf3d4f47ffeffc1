package keyreport_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/explain"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/oncall"
	"github.com/vapmirror/vapmirror/internal/oncall/keyreport"
	"github.com/vapmirror/vapmirror/internal/rule"
)

// ask explains a stored object that has the key "old", under the mirror "a" and any more state.
func ask(t *testing.T, more string, question keyreport.Question) (string, error) {
	state := "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}" + site("old") + more +
		rendered(t, rule.Options{}, "a", "expression: entry.team == request.namespace") + published(t, "Allowlist", "a", valid+", entries: {old: {team: shop}, theirs: {team: pay}}")
	files, err := cluster.FromDocuments(manifest.Parse("state.yaml", []byte(state)), noon)
	require.NoError(t, err)
	e, err := keyreport.New(t.Context(), files, &user.DefaultInfo{Name: "dev"}, "shop", oncall.Commands{Program: "vapmirror"}, question)
	require.NoError(t, err)
	explanation, err := e.Stored(t.Context(), oncall.Target{Resource: kinds.ConfigMaps, Namespace: "shop", Name: "site"})
	if err != nil {
		return "", err
	}
	var text strings.Builder
	require.NoError(t, explanation.WriteText(&text))
	return text.String(), nil
}

func TestAskingAboutAKey(t *testing.T) {
	text, err := ask(t, "", keyreport.Question{})
	require.NoError(t, err)
	assert.Contains(t, text, "vapmirror explain configmap/site -n shop --key KEY")

	text, err = ask(t, "", keyreport.Question{Keys: []string{"new'", "theirs"}, Tracing: explain.TraceFailures})
	require.NoError(t, err)
	assert.Contains(t, text, `"new'": refused`)
	assert.Contains(t, text, "--mirror a --key theirs --for 1h")
	assert.Contains(t, text, `entry.team => "pay"`)
	assert.NotContains(t, text, `"old": `)

	second := rendered(t, rule.Options{}, "b", "") + published(t, "Allowlist", "b", valid+", entries: {old: {}}")
	_, err = ask(t, second, keyreport.Question{Keys: []string{"new"}})
	require.ErrorContains(t, err, "give --mirror with one of: a, b")
	_, err = ask(t, second, keyreport.Question{Keys: []string{"new"}, Mirror: "c"})
	require.ErrorContains(t, err, `isn't looked up in the mirror "c"`)
	text, err = ask(t, second, keyreport.Question{Keys: []string{"new"}, Mirror: "b"})
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(text, `"new": refused`))
}

func TestAHeldKeyAwaitsApproval(t *testing.T) {
	with := func(held *v1alpha1.Held, fault error) string {
		text, err := ask(t, "", keyreport.Question{Keys: []string{"new"}, ReadMirror: func(context.Context, string) (*v1alpha1.InventoryMirror, error) {
			return &v1alpha1.InventoryMirror{Status: v1alpha1.InventoryMirrorStatus{Held: held}}, fault
		}})
		require.NoError(t, err)
		return text
	}
	text := with(&v1alpha1.Held{Revision: "r1", Additions: 1, Sample: []string{"new"}}, nil)
	assert.Contains(t, text, "the key awaits approval")
	assert.Contains(t, text, "vapmirror approve a --revision r1")
	assert.NotContains(t, text, "Use another key")
	assert.Contains(t, with(&v1alpha1.Held{Additions: 30, Sample: []string{"other"}}, nil), "the key may be part of it")
	assert.NotContains(t, with(&v1alpha1.Held{Additions: 1, Sample: []string{"other"}}, nil), "approval")
	assert.NotContains(t, with(nil, nil), "approval")
	assert.Contains(t, with(nil, errors.New("forbidden")), "it may await approval")
}
