package chart

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/test/harness"
)

func TestPodsAreAdmittedWherePriorityNeedsAQuota(t *testing.T) {
	t.Parallel()
	limited := filepath.Join(harness.Root(), "test/chart/testdata/limited-priority.yaml")
	i := newInstallation(t, harness.Options{Controllers: true, AdmissionConfig: limited})
	i.helm("install", "vapmirror", chartPath)
	i.waitForControllerPods()

	// This shows that the quota was what let them in.
	i.helm("upgrade", "vapmirror", chartPath, "--set", "priorityClassQuota=false,replicas=3")
	eventually(t, "a Pod is refused", func() bool {
		require.Zero(t, i.kubectl("delete", "pods", "--all", "-n", harness.OperatorNamespace).Code)
		return strings.Contains(i.kubectl("get", "events", "-n", harness.OperatorNamespace).Stdout, "insufficient quota to match these scopes")
	})
}

const openShiftAPI = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: securitycontextconstraints.security.openshift.io}
spec:
  group: security.openshift.io
  scope: Cluster
  names: {kind: SecurityContextConstraints, plural: securitycontextconstraints}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`

func TestOpenShiftIsRecognizedByItsAPI(t *testing.T) {
	t.Parallel()
	i := newInstallation(t, harness.Options{})
	require.NoError(t, i.ApplyManifests(t.Context(), openShiftAPI))
	eventually(t, "the API is served", func() bool { return strings.Contains(i.kubectl("api-versions").Stdout, "security.openshift.io/v1") })
	i.helm("install", "vapmirror", chartPath)

	var deployment appsv1.Deployment
	require.NoError(t, i.Get(t.Context(), client.ObjectKey{Namespace: harness.OperatorNamespace, Name: "vapmirror-controller"}, &deployment))
	security := deployment.Spec.Template.Spec.SecurityContext
	require.Nil(t, security.RunAsUser)
	require.Nil(t, security.RunAsGroup)
	require.Equal(t, new(true), security.RunAsNonRoot)
}
