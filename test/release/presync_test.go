package release

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/test/harness"
)

const widgets = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

// application has a custom resource and 600 KB of data. Only its overlay gives it the class that the inventory decides.
func application() map[string]string {
	files := map[string]string{
		"kustomization.yaml": `resources: [web.yaml, widget.yaml, a.yaml, b.yaml, c.yaml]
patches:
- target: {kind: Deployment}
  patch: '[{"op": "add", "path": "/spec/template/spec/nodeSelector", "value": {"example.com/node-class": "gpu"}}]'
`,
		"web.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "web:1"}]}
`,
		"widget.yaml": "{apiVersion: example.com/v1, kind: Widget, metadata: {name: web}, spec: {size: 1}}\n",
	}
	for _, name := range []string{"a", "b", "c"} {
		files[name+".yaml"] = fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {text: %s}}\n", name, strings.Repeat("x", 200_000))
	}
	return files
}

// TestLookupJob does the part of the GitOps tool and of the kubelet. Everything else comes from the page.
func TestLookupJob(t *testing.T) {
	t.Parallel()
	ctx, kubectl := t.Context(), harness.Asset("kubectl")
	cluster, err := harness.Start(ctx, harness.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Stop()) })
	admin := []string{"KUBECONFIG=" + cluster.Kubeconfig, "KUBECACHEDIR=" + t.TempDir()}
	must(t, cluster.CreateNamespace(ctx, "shop"))
	must(t, cluster.ApplyManifests(ctx, widgets))
	inventory := harness.StartInventory("gpu")
	defer inventory.Close()

	app := run(t, write(t, application()), nil, kubectl, "kustomize")
	rule, job := read(t, checkout+"/config/samples/node-class/rule.yaml"), recipe(t, "kind: Job")
	mirror := strings.Replace(read(t, checkout+"/config/samples/node-class/mirror.yaml"),
		"https://inventory.example.com/api/node-classes", inventory.URL+"\n    allowPlainHTTP: true", 1)
	repository := write(t, map[string]string{
		"argo/kustomization.yaml": recipe(t, "resources: [app.yaml, job.yaml]"),
		"argo/app.yaml":           app, "argo/job.yaml": job, "argo/rule.yaml": rule, "argo/mirror.yaml": mirror,
		"lookup/kustomization.yaml": recipe(t, "resources: [job.yaml]"),
		"app/app.yaml":              app, "lookup/job.yaml": job, "lookup/rule.yaml": rule, "lookup/mirror.yaml": mirror,
	})
	apply := func(manifests string, args ...string) *exec.Cmd {
		cmd := command(t, repository, admin, append([]string{kubectl, "apply", "-f", "-"}, args...)...)
		cmd.Stdin = strings.NewReader(manifests)
		return cmd
	}

	// Flux applies everything on the server side.
	flux := run(t, repository, nil, kubectl, "kustomize", "--load-restrictor", "LoadRestrictionsNone", "lookup")
	expect(t, apply(flux, "--server-side", "--dry-run=server"), 0, "job.batch/lookup serverside-applied")

	// Argo CD applies the hooks first, and each on the client side unless it asks otherwise.
	for document := range strings.SplitSeq(run(t, repository, nil, kubectl, "kustomize", "argo"), "\n---\n") {
		objects, err := harness.Objects(document)
		must(t, err)
		switch annotations := objects[0].GetAnnotations(); {
		case annotations["argocd.argoproj.io/hook"] != "PreSync":
		case annotations["argocd.argoproj.io/sync-options"] == "ServerSideApply=true":
			expect(t, apply(document), 1, "262144 bytes")
			expect(t, apply(document, "--server-side"), 0, "")
		default:
			expect(t, apply(document), 0, "")
		}
	}

	var stored batchv1.Job
	var input corev1.ConfigMap
	must(t, cluster.Get(ctx, client.ObjectKey{Namespace: "shop", Name: "lookup"}, &stored))
	pod := stored.Spec.Template.Spec
	must(t, cluster.Get(ctx, client.ObjectKey{Namespace: "shop", Name: pod.Volumes[0].ConfigMap.Name}, &input))
	volume, container := write(t, input.Data), pod.Containers[0]
	lookup := func(kubeconfig string, more ...string) *exec.Cmd {
		args := []string{harness.Program("vapmirror")}
		for _, arg := range container.Args {
			args = append(args, strings.Replace(arg, container.VolumeMounts[0].MountPath, volume, 1))
		}
		env := []string{container.Env[0].Name + "=" + harness.InventoryToken, "KUBECONFIG=" + kubeconfig}
		return command(t, t.TempDir(), env, append(args, more...)...)
	}

	must(t, cluster.ApplyManifests(ctx, read(t, checkout+"/config/rbac/reader.yaml")+"---\n"+recipe(t, "kind: ServiceAccount")))
	config, err := clientcmd.LoadFromFile(cluster.Kubeconfig)
	must(t, err)
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &clientcmdapi.AuthInfo{
		Token: run(t, repository, admin, kubectl, "create", "token", "-n", "shop", "lookup"),
	}
	account, none := t.TempDir()+"/kubeconfig", t.TempDir()+"/none"
	must(t, clientcmd.WriteToFile(*config, account))
	must(t, harness.Eventually(ctx, func() error {
		return command(t, repository, admin, kubectl, "--kubeconfig", account, "get", "widgets", "-n", "shop").Run()
	}))

	expect(t, lookup(none), 0, "Widget.example.com: there is no schema")
	expect(t, lookup(account, "--cluster"), 0, "5 objects, 2 policies: 0 rejected (")

	// The next sync finds the application in place.
	expect(t, apply(app, "-n", "shop"), 0, "")
	expect(t, lookup(account, "--cluster"), 0, "5 objects, 2 policies: 0 rejected (")
	inventory.Put("general", "*")
	inventory.Withdraw("gpu")
	expect(t, lookup(none), 1, "gpu")
	// With the cluster's state, a workload that runs and doesn't change may keep its class.
	expect(t, lookup(account, "--cluster"), 0, "0 rejected")
	run(t, repository, admin, kubectl, "delete", "deployment", "-n", "shop", "web")
	expect(t, lookup(account, "--cluster"), 1, "gpu")
	inventory.Close()
	expect(t, lookup(none), 2, "node-classes")
}
