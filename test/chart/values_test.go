package chart

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/test/harness"
)

// find returns the object that a manifest has as KIND/NAME, or nil.
func find[T any](t *testing.T, rendered harness.Outcome, kindAndName string) *T {
	t.Helper()
	require.Zero(t, rendered.Code, rendered.Stderr)
	objects, err := harness.Objects(rendered.Stdout)
	require.NoError(t, err)
	for _, object := range objects {
		if object.GetKind()+"/"+object.GetName() == kindAndName {
			typed := new(T)
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, typed, true))
			return typed
		}
	}
	return nil
}

func podsOf(t *testing.T, rendered harness.Outcome) (controller, scan corev1.PodSpec) {
	t.Helper()
	return find[appsv1.Deployment](t, rendered, "Deployment/vapmirror-controller").Spec.Template.Spec,
		find[batchv1.CronJob](t, rendered, "CronJob/vapmirror-scan").Spec.JobTemplate.Spec.Template.Spec
}

func toJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

func TestSecurityContexts(t *testing.T) {
	t.Parallel()
	need(t, "helm")
	const (
		openShift = "--api-versions=security.openshift.io/v1"
		nonRoot   = `"runAsNonRoot":true,"seccompProfile":{"type":"RuntimeDefault"}`
		hardened  = `"allowPrivilegeEscalation":false,"capabilities":{"drop":["ALL"]}`
		readOnly  = hardened + `,"readOnlyRootFilesystem":true`
	)
	for _, c := range []struct{ name, args, pod, container string }{
		{"defaults", "", nonRoot + `,"runAsUser":65532,"runAsGroup":65532`, readOnly},
		{"OpenShift", openShift, nonRoot, readOnly},
		{"a chosen ID on OpenShift", openShift + " --set=podSecurityContext.runAsUser=1000680000", nonRoot + `,"runAsUser":1000680000`, readOnly},
		{"no IDs", "--set=podSecurityContext.runAsUser=null,podSecurityContext.runAsGroup=null", nonRoot, readOnly},
		{"group 0", "--set=podSecurityContext.runAsGroup=0,podSecurityContext.fsGroup=7", nonRoot + `,"runAsUser":65532,"runAsGroup":0,"fsGroup":7`, readOnly},
		{"false replaces true", openShift + " --set=securityContext.readOnlyRootFilesystem=false", nonRoot, hardened + `,"readOnlyRootFilesystem":false`},
	} {
		t.Run(c.name, func(t *testing.T) {
			controller, scan := podsOf(t, template(t, strings.Fields("--set=scan.enabled=true "+c.args)...))
			for _, pod := range []corev1.PodSpec{controller, scan} {
				require.JSONEq(t, "{"+c.pod+"}", toJSON(t, pod.SecurityContext))
				require.JSONEq(t, "{"+c.container+"}", toJSON(t, pod.Containers[0].SecurityContext))
			}
		})
	}
}

func TestAccountsAndVolumes(t *testing.T) {
	t.Parallel()
	need(t, "helm")
	values := func(name string) string {
		return strings.ReplaceAll(`"serviceAccount":{"annotations":{"example.com/role":"NAME"}},
			"extraVolumes":[{"name":"NAME","configMap":{"name":"NAME"}}],"extraVolumeMounts":[{"name":"NAME","mountPath":"/NAME"}]`, "NAME", name)
	}
	rendered := template(t, "--set-json", "{"+values("controller")+`,"scan":{"enabled":true,`+values("scan")+"}}")
	controller, scan := podsOf(t, rendered)
	for _, name := range []string{"controller", "scan"} {
		require.Equal(t, map[string]string{"example.com/role": name}, find[corev1.ServiceAccount](t, rendered, "ServiceAccount/vapmirror-"+name).Annotations)
	}
	require.JSONEq(t, `[{"name":"pages","emptyDir":{}},{"name":"controller","configMap":{"name":"controller"}}]`, toJSON(t, controller.Volumes))
	require.JSONEq(t, `[{"name":"pages","mountPath":"/tmp"},{"name":"controller","mountPath":"/controller"}]`, toJSON(t, controller.Containers[0].VolumeMounts))
	require.JSONEq(t, `[{"name":"scan","configMap":{"name":"scan"}}]`, toJSON(t, scan.Volumes))
	require.JSONEq(t, `[{"name":"scan","mountPath":"/scan"}]`, toJSON(t, scan.Containers[0].VolumeMounts))
}

func TestQuotaIsOnlyForSystemClasses(t *testing.T) {
	t.Parallel()
	need(t, "helm")
	quota := func(arg string) *corev1.ResourceQuota {
		return find[corev1.ResourceQuota](t, template(t, arg), "ResourceQuota/vapmirror-priority")
	}
	require.Equal(t, []string{"system-node-critical"}, quota("--set=priorityClassName=system-node-critical").Spec.ScopeSelector.MatchExpressions[0].Values)
	for _, arg := range []string{"--set=priorityClassName=high", "--set=priorityClassName=", "--set=priorityClassQuota=false", "--namespace=kube-system"} {
		require.Nil(t, quota(arg), arg)
	}
}

func TestReceiverValues(t *testing.T) {
	t.Parallel()
	need(t, "helm")
	require.NotRegexp(t, `vapmirror-receiver|receiver-bind-address|8082`, template(t, "--set=networkPolicy.enabled=true").Stdout)

	rendered := template(t, "--set=receiver.enabled=true,receiver.service.port=80,networkPolicy.enabled=true,receiver.from[0].ipBlock.cidr=192.0.2.0/24")
	pod := find[appsv1.Deployment](t, rendered, "Deployment/vapmirror-controller").Spec.Template
	require.Contains(t, pod.Spec.Containers[0].Args, "--receiver-bind-address=:8082")
	require.Contains(t, pod.Spec.Containers[0].Ports, corev1.ContainerPort{Name: "receiver", ContainerPort: 8082})
	service := find[corev1.Service](t, rendered, "Service/vapmirror-receiver").Spec
	require.Equal(t, pod.Labels, service.Selector)
	require.JSONEq(t, `[{"name":"receiver","port":80,"targetPort":"receiver"}]`, toJSON(t, service.Ports))
	require.JSONEq(t, `{"ports":[{"port":"receiver"}],"from":[{"ipBlock":{"cidr":"192.0.2.0/24"}}]}`,
		toJSON(t, find[networkingv1.NetworkPolicy](t, rendered, "NetworkPolicy/vapmirror").Spec.Ingress[1]))
}

func TestBadValuesNameTheirCause(t *testing.T) {
	t.Parallel()
	need(t, "helm")
	for values, cause := range map[string]string{
		`guard.enabled=null`:                                             "enabled",
		`onCall.maxDuration="1d"`:                                        "maxDuration",
		`sourceKinds=[{"apiGroup":"","resource":"secrets"}]`:             "sourceKinds[0]: Secrets can't be a source",
		`sourceKinds=[{"resource":"nodes"},{"resource":"Secrets"}]`:      "sourceKinds[1]: Secrets can't be a source",
		`sourceKinds=[{"apiGroup":"","resource":"*"}]`:                   "a wildcard could include Secrets",
		`sourceKinds=[{"apiGroup":"*","resource":"secrets"}]`:            "a wildcard could include Secrets",
		`sourceKinds=[{"apiGroup":"","resource":"pods/log"}]`:            `"pods/log" is not a resource`,
		`sourceKinds=[{"apiGroup":"","resource":""}]`:                    `"" is not a resource`,
		`sourceKinds=[{"apiGroup":"apps/v1","resource":"deployments"}]`:  `"apps/v1" is not an API group`,
		`sourceKinds=[{"resource":"configmaps","namespace":""}]`:         "namespace",
		`sourceKinds=[{"resource":"configmaps","namespaces":["a"]}]`:     "namespaces",
		`receiver={"enabled":true,"from":[{"podSelector":{}}]}`:          "set networkPolicy.enabled=true",
		`extraVolumes=[{"name":"pages","emptyDir":{"medium":"Memory"}}]`: `the name "pages" is taken`,
	} {
		outcome := template(t, "--set-json", values)
		require.NotZero(t, outcome.Code, values)
		require.Contains(t, outcome.Stderr, cause, values)
	}
}

func TestSourceKindsGrantListAndWatch(t *testing.T) {
	t.Parallel()
	i := newInstallation(t, harness.Options{})
	require.NoError(t, i.CreateNamespace(t.Context(), "directory"))
	i.helm("install", "vapmirror", chartPath, "--set", "receiver.enabled=true,networkPolicy.enabled=true", "--set-json", `sourceKinds=[
		{"apiGroup":"","resource":"nodes"}, {"apiGroup":"apps","resource":"deployments","namespace":"directory"}, {"resource":"configmaps","namespace":"directory"}]`)
	for _, right := range []string{"list nodes", "watch nodes", "watch deployments -n directory", "list configmaps -n directory", "get namespaces/directory -n directory", "patch inventorymirrors --subresource=status"} {
		eventually(t, "the controller may "+right, func() bool { return i.mayController(right) })
	}
	for _, right := range []string{"update nodes", "list namespaces", "list deployments -A", "list configmaps -n default", "list secrets -n directory"} {
		require.False(t, i.mayController(right), right)
	}

	i.helm("upgrade", "vapmirror", chartPath, "--reset-values")
	eventually(t, "the rights are gone", func() bool { return !i.mayController("list nodes") && !i.mayController("list configmaps -n directory") })
}
