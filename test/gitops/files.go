package gitops

import (
	"cmp"
	"fmt"
	"strings"
)

// Files returns each file's text by its path.
func (r *Repository) Files() map[string]string {
	files := map[string]string{"README.md": "What we deploy.\n"}
	for e, environment := range environments {
		r.clusters[e].write(files, environment)
	}
	for n, a := range r.apps {
		if a.isChart {
			a.writeChart(files, n)
		} else {
			a.writeOverlays(files, n)
		}
		for e, t := range a.targets {
			if t.deployer != nobody {
				files[fmt.Sprintf("clusters/%s/app-%d.yaml", environments[e], n)] = t.manifest(n, environments[e], r.apps[t.source].isChart)
			}
		}
	}
	for n, image := range r.loose {
		if image != "" {
			files[fmt.Sprintf("manifests/loose-%d.yaml", n)] = app{replicas: 1}.deployment(fmt.Sprint("loose-", n), "team-0", image)
		}
	}
	return files
}

func (a app) deployment(name, namespace, image string) string {
	text := fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, namespace: %[2]s}
spec:
  replicas: %[3]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers:
      - name: app
        image: "%[4]s"
        envFrom: [{configMapRef: {name: %[1]s}}, {configMapRef: {name: shared}}]
`, name, namespace, a.replicas, image)
	if a.sidecar != "" {
		text += fmt.Sprintf("      - {name: sidecar, image: %q}\n", a.sidecar)
	}
	return text
}

func configMap(name, namespace, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: %s}\ndata: {%s}\n", name, namespace, data)
}

func namesOf(n int) (name, namespace string) {
	return fmt.Sprint("app-", n), fmt.Sprint("team-", n%teams)
}

func (a app) writeOverlays(files map[string]string, n int) {
	name, namespace := namesOf(n)
	base := "apps/" + name + "/base/"
	files[base+"kustomization.yaml"] = "resources: [deployment.yaml]\n"
	if !a.lacksFile {
		files[base+"deployment.yaml"] = a.deployment(name, namespace, a.image)
	}
	if !a.lacksSettings {
		files[base+"kustomization.yaml"] = "resources: [deployment.yaml, settings.yaml]\n"
		files[base+"settings.yaml"] = configMap(name, namespace, "colour: blue")
	}
	for e, t := range a.targets {
		if t.lacksOverlay {
			continue
		}
		overlay := "apps/" + name + "/" + environments[e] + "/"
		files[overlay+"own.yaml"] = configMap(name+"-own", namespace, "environment: "+environments[e])
		text := "resources: [own.yaml, ../base]\n"
		if t.lacksBase {
			text = "resources: [own.yaml]\n"
		} else if t.image != "" {
			text += "patches: [{path: patch.yaml}]\n"
			files[overlay+"patch.yaml"] = fmt.Sprintf(
				"apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: %s, namespace: %s}\nspec: {template: {spec: {containers: [{name: app, image: %q}]}}}\n", name, namespace, t.image)
		}
		files[overlay+"kustomization.yaml"] = text
	}
}

func (a app) writeChart(files map[string]string, n int) {
	name, namespace := namesOf(n)
	chart := "charts/" + name + "/"
	files[chart+"Chart.yaml"] = "apiVersion: v2\nversion: 1.0.0\nname: " + name + "\n"
	files[chart+"values.yaml"] = fmt.Sprintf("image: %q\n", a.image)
	files[chart+"templates/deployment.yaml"] = a.deployment(name, namespace, `{{ include "image" . }}`)
	if !a.lacksFile {
		files[chart+"templates/_helpers.tpl"] = `{{ define "image" }}{{ .Values.image }}{{ end }}` + "\n"
	}
	if !a.lacksSettings {
		files[chart+"templates/settings.yaml"] = configMap(name, namespace, "colour: blue")
	}
}

// manifest returns the deployer of an app in one environment.
func (t target) manifest(n int, environment string, isChart bool) string {
	name, namespace := namesOf(n)
	path, values := fmt.Sprintf("apps/app-%d/%s", t.source, environment), "{}"
	if isChart {
		path = fmt.Sprint("charts/app-", t.source)
	}
	if t.image != "" {
		values = fmt.Sprintf("{image: %q}", t.image)
	}
	switch {
	case t.deployer == argo:
		return fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %s, namespace: argocd}
spec:
  project: default
  destination: {server: "https://kubernetes.default.svc", namespace: %s}
  source: {repoURL: %q, path: %s%s}
`, name, namespace, Remote, path, map[bool]string{true: ", helm: {valuesObject: " + values + "}"}[isChart])
	case isChart:
		return fmt.Sprintf(`apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: %s, namespace: %s}
spec:
  interval: 10m
  chart: {spec: {chart: ./%s, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}
  values: %s
`, name, namespace, path, values)
	default:
		return kustomization(name, path) + "  postBuild: {substituteFrom: [{kind: ConfigMap, name: variables}]}\n"
	}
}

func kustomization(name, path string) string {
	return fmt.Sprintf(`apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %s, namespace: flux-system}
spec:
  interval: 10m
  prune: true
  path: ./%s
  sourceRef: {kind: GitRepository, name: flux-system}
`, name, path)
}

func (c cluster) write(files map[string]string, environment string) {
	files["clusters/"+environment+"/infrastructure.yaml"] = kustomization("infrastructure", "infrastructure/"+environment)
	folder := "infrastructure/" + environment + "/"
	files[folder+"variables.yaml"] = configMap("variables", "flux-system", "REGISTRY: "+c.registry)
	var namespaces, shared []string
	for team, enforced := range c.enforced {
		level := cmp.Or(map[bool]string{true: "enforced"}[enforced], "free")
		namespaces = append(namespaces, fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata: {name: team-%d, labels: {size: %s}}\n", team, level))
		shared = append(shared, configMap("shared", fmt.Sprint("team-", team), "region: north"))
	}
	files[folder+"namespaces.yaml"] = strings.Join(namespaces, "---\n")
	if !c.lacksShared {
		files[folder+"shared.yaml"] = strings.Join(shared, "---\n")
	}
	if c.maxReplicas > 0 {
		files[folder+"policy.yaml"] = fmt.Sprintf(deployedPolicy, c.maxReplicas)
	}
}

const deployedPolicy = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: size}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}]}
  validations: [{expression: "object.spec.replicas <= %d", messageExpression: "string(object.spec.replicas) + ' replicas are too many'"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: size}
spec:
  policyName: size
  validationActions: [Deny]
  matchResources: {namespaceSelector: {matchLabels: {size: enforced}}}
`
