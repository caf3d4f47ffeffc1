package explain_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/explain"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
)

func TestAnOwnersExceptionMustBeInEveryParam(t *testing.T) {
	end := metav1.NewTime(time.Date(2026, 1, 1, 13, 0, 0, 0, time.UTC))
	spec := &list.Spec{ValidUntil: end, Exceptions: []v1alpha1.Exception{
		{Key: "new.example", Kind: "ConfigMap", Namespace: "shop", Name: "site", Override: v1alpha1.Override{Until: end}},
	}}
	for lacking, wantExcused := range map[param.Role]bool{"": true, param.RoleHead: false, param.RoleShard: false} {
		params, err := param.Publication{Mirror: "known", Namespace: v1alpha1.DefaultNamespace, Spec: spec}.Objects()
		require.NoError(t, err)
		var objects string
		for _, object := range params {
			if _, role, _ := param.Of(object); role == lacking {
				delete(object.Annotations, v1alpha1.ExceptionsAnnotation)
			}
			text, err := json.Marshal(object)
			require.NoError(t, err)
			objects += "\n---\n" + string(text)
		}
		e, err := preflight.New(t.Context(), preflight.Options{State: installed(t, ruleHead+"  lookup: {mirror: known}", asRendered, objects)})
		require.NoError(t, err)
		finding := report.Finding{Binding: "hosts-lookup", Subject: "new.example", Severity: report.SeverityDeny}
		owner := kinds.Identity{Kind: kinds.ConfigMaps.GroupKind(), Namespace: "shop", Name: "site"}
		explain.NewOwnerExcuses(e.Cache(), e.Policies()[0], nil).Excuse(t.Context(), &finding, []kinds.Identity{owner})
		require.Equal(t, wantExcused, finding.Waiver != nil, "without it in %q", string(lacking))
	}
}
