package chart

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

func (i installation) issueToken(account string, audiences ...string) string {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
	require.NoError(i.t, i.SubResource("token").Create(i.t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: harness.OperatorNamespace, Name: account}}, request))
	return request.Status.Token
}

// projectTokens writes a Pod's projected tokens as a kubelet would, and returns each mount's path with the folder that stands for it.
func (i installation) projectTokens(pod corev1.PodSpec) (oldAndNew []string) {
	for _, volume := range pod.Volumes {
		for _, mount := range pod.Containers[0].VolumeMounts {
			if volume.Projected == nil || mount.Name != volume.Name {
				continue
			}
			folder := i.t.TempDir()
			for _, source := range volume.Projected.Sources {
				token := source.ServiceAccountToken
				require.NoError(i.t, os.WriteFile(filepath.Join(folder, token.Path), []byte(i.issueToken(pod.ServiceAccountName, token.Audience)), 0o600))
			}
			oldAndNew = append(oldAndNew, mount.MountPath, folder)
		}
	}
	return oldAndNew
}

func TestIdentities(t *testing.T) {
	t.Parallel()
	i := newInstallation(t, harness.Options{})
	var refused atomic.Int64
	inventory := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), Audiences: []string{"inventory"}}}
		if i.Create(t.Context(), review) != nil || review.Status.User.Username != "system:serviceaccount:vapmirror-system:vapmirror-controller" {
			refused.Add(1)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_, _ = io.WriteString(w, `["a"]`)
	}))
	defer inventory.Close()
	stranger := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { refused.Add(1) }))
	defer stranger.Close()

	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "any"}}
	ordinary := &authenticationv1.TokenRequest{}
	require.NoError(t, i.Create(t.Context(), account))
	require.NoError(t, i.SubResource("token").Create(t.Context(), account, ordinary))
	serversOwn := ordinary.Spec.Audiences[0]
	i.helm("install", "vapmirror", filepath.Join(harness.Root(), "config/chart"), "--create-namespace", "--set-json", fmt.Sprintf(
		`identities=[{"audience": "inventory", "origins": [%[1]q]}, {"audience": %[2]q, "origins": [%[1]q]}, {"role": "arn:aws:iam::1:role/a", "origins": [%[1]q]}]`, inventory.URL, serversOwn))
	i.startReplica()

	for name, c := range map[string]struct{ url, auth, fault string }{
		"named":          {inventory.URL, `serviceAccountToken: {audience: inventory}`, ""},
		"other-origin":   {stranger.URL, `serviceAccountToken: {audience: inventory}`, "no item of the chart's value identities"},
		"other-audience": {inventory.URL, `serviceAccountToken: {audience: vault}`, "no item of the chart's value identities"},
		"of-a-role":      {inventory.URL, `serviceAccountToken: {audience: sts.amazonaws.com}`, "no item of the chart's value identities"},
		"other-role":     {inventory.URL, fmt.Sprintf(`aws: {roleARN: "arn:aws:iam::1:role/b", region: r, stsURL: %q}`, inventory.URL), "no item of the chart's value identities"},
		"api-server":     {inventory.URL, fmt.Sprintf(`serviceAccountToken: {audience: %q}`, serversOwn), "the API server accepts tokens for the audience"},
	} {
		require.NoError(t, i.ApplyManifests(t.Context(), fmt.Sprintf("apiVersion: vapmirror.io/v1alpha1\nkind: InventoryMirror\nmetadata: {name: %s}\n"+
			"spec: {source: {url: %q, allowPlainHTTP: true, auth: {%s}}, select: {key: item}, maxStaleness: 5m}", name, c.url, c.auth)))
		eventually(t, name+" has its answer", func() bool {
			var m v1alpha1.InventoryMirror
			require.NoError(t, i.Get(t.Context(), client.ObjectKey{Name: name}, &m))
			ready := meta.FindStatusCondition(m.Status.Conditions, v1alpha1.ConditionReady)
			if c.fault == "" {
				return m.Status.State == v1alpha1.StateConfirmed
			}
			return ready != nil && ready.Reason == "InvalidSpec" && strings.Contains(ready.Message, c.fault)
		})
	}
	require.Zero(t, refused.Load())
}
