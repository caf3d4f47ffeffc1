package chart

import (
	"context"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/test/harness"
)

type installation struct {
	*harness.Cluster
	t *testing.T
}

// newInstallation starts a cluster that has nothing of the chart yet.
func newInstallation(t *testing.T, options harness.Options) installation {
	need(t, "helm")
	options.WithoutCRDs = true
	cluster, err := harness.Start(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, cluster.Stop()) })
	return installation{cluster, t}
}

func (i installation) helm(args ...string) string {
	return must(i.t, i.Kubeconfig, "", "helm", append(args, "--namespace", harness.OperatorNamespace)...)
}

func (i installation) kubectl(args ...string) harness.Outcome {
	return try(i.t, i.Kubeconfig, "", harness.Asset("kubectl"), append(args, "--cache-dir", filepath.Join(i.Directory, "cache"))...)
}

// kubeconfigOf returns a kubeconfig with a token of one of the chart's service accounts.
func (i installation) kubeconfigOf(account string) string {
	path := filepath.Join(i.t.TempDir(), "kubeconfig")
	require.NoError(i.t, clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "a", Contexts: map[string]*clientcmdapi.Context{"a": {Cluster: "a", AuthInfo: "a"}},
		Clusters:  map[string]*clientcmdapi.Cluster{"a": {Server: i.Config.Host, CertificateAuthorityData: i.Config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"a": {Token: i.issueToken(account)}},
	}, path))
	return path
}

type replica struct {
	*harness.Process
	metrics string
}

func (i installation) startReplica() replica { return i.startReplicaFrom(harness.Program("")) }

// startReplicaFrom stands in for the kubelet, with a folder in place of the image. Only the two listening
// addresses and the folder of tokens differ from the chart's arguments.
func (i installation) startReplicaFrom(image string) replica {
	var deployment appsv1.Deployment
	require.NoError(i.t, i.Get(i.t.Context(), client.ObjectKey{Namespace: harness.OperatorNamespace, Name: "vapmirror-controller"}, &deployment))
	pod := deployment.Spec.Template.Spec
	metrics, health := i.freeAddress(), i.freeAddress()
	args := strings.Fields(strings.NewReplacer(append(i.projectTokens(pod), "=:8080", "="+metrics, "=:8081", "="+health)...).Replace(strings.Join(pod.Containers[0].Args, " ")))
	process, err := i.Run(filepath.Join(image, pod.Containers[0].Command[0]), append(args, "--kubeconfig="+i.kubeconfigOf(pod.ServiceAccountName))...)
	require.NoError(i.t, err)
	eventually(i.t, "the probes pass", func() bool {
		return i.fetch(health+pod.Containers[0].ReadinessProbe.HTTPGet.Path)+i.fetch(health+pod.Containers[0].LivenessProbe.HTTPGet.Path) == "okok"
	})
	return replica{process, metrics + "/metrics"}
}

func (i installation) freeAddress() string {
	listener, err := (&net.ListenConfig{}).Listen(i.t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(i.t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func (i installation) fetch(address string) string {
	request, err := http.NewRequestWithContext(i.t.Context(), http.MethodGet, "http://"+address, nil)
	require.NoError(i.t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func (i installation) create(ctx context.Context, class string) error {
	return i.Create(ctx, harness.Deployment("shop", "probe", class, 0), client.DryRunAll)
}

func (i installation) waitFor(class, refusal string) {
	i.t.Helper()
	eventually(i.t, class+" gets the answer '"+refusal+"'", func() bool {
		err := i.create(i.t.Context(), class)
		return err == nil && refusal == "" || err != nil && refusal != "" && strings.Contains(err.Error(), refusal)
	})
}

func (i installation) waitForControllerPods() {
	eventually(i.t, "the controller's Pods are admitted", func() bool {
		return strings.Count(i.kubectl("get", "pods", "-n", harness.OperatorNamespace, "-o", "name").Stdout, "vapmirror-controller") == 2
	})
}

// mayController reports whether the controller's account has a right, given as for kubectl auth can-i.
func (i installation) mayController(right string) bool {
	answer := i.kubectl(slices.Concat([]string{"auth", "can-i", "--as=system:serviceaccount:vapmirror-system:vapmirror-controller"}, strings.Fields(right))...)
	require.Contains(i.t, []string{"yes\n", "no\n"}, answer.Stdout, answer.Stderr)
	return answer.Code == 0
}

func (i installation) heals() {
	require.NoError(i.t, i.DeleteAllOf(i.t.Context(), &corev1.Pod{}, client.InNamespace("shop")))
	_, err := i.WaitForPods(i.t.Context(), "shop", "web", 1)
	require.NoError(i.t, err)
}

func (i installation) setLease(lease string) {
	require.Zero(i.t, i.kubectl("patch", "mirror", "node-classes", "--type=merge", "-p", `{"spec":{"maxStaleness":"`+lease+`"}}`).Code)
}
