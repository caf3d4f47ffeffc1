package bench

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/test/gitops"
	"github.com/vapmirror/vapmirror/test/harness"
)

var earlier = flag.String("check-with", "", "the vapmirror of another release, for BenchmarkPullRequest to compare with")

// renderEach is the pipeline that --render replaces. It starts vapmirror only once, which is the least it could do.
const renderEach = `cd "$1" && shift && {
  for chart in charts/*; do helm template "${chart#*/}" "$chart"; done
  for overlay in overlays/*; do echo ---; kustomize build "$overlay"; done
} | "$@" -`

func BenchmarkRender(b *testing.B) {
	const each = 40
	for _, program := range []string{"helm", "kustomize"} {
		if _, err := exec.LookPath(program); err != nil {
			b.Skip(program, "is not on PATH")
		}
	}
	root := b.TempDir()
	write := func(name, text string) {
		require.NoError(b, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(b, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	deployments := only("Deployment", generate(b, 2*each, 0))
	var number int
	for text := range strings.SplitSeq(string(deployments), string(separator)) {
		if strings.TrimSpace(text) == "" {
			continue
		}
		name := fmt.Sprint("app-", number)
		if number++; number <= each {
			write("charts/"+name+"/Chart.yaml", "apiVersion: v2\nversion: 1.0.0\nname: "+name)
			write("charts/"+name+"/values.yaml", "annotations: {team: shop}")
			write("charts/"+name+"/templates/app.yaml", text)
			write("charts/"+name+"/templates/settings.yaml",
				"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Chart.Name }}\n  annotations: {{- toYaml .Values.annotations | nindent 4 }}\n")
			continue
		}
		write("bases/"+name+"/app.yaml", text)
		write("bases/"+name+"/kustomization.yaml", "resources: [app.yaml]")
		write("overlays/"+name+"/kustomization.yaml", fmt.Sprintf(`resources: [../../bases/%s]
configMapGenerator: [{name: %[1]s, literals: [team=shop]}]
patches: [{target: {kind: Deployment}, patch: "{kind: Deployment, metadata: {name: any}, spec: {minReadySeconds: 5}}"}]`, name))
	}
	require.Equal(b, 2*each, number)

	check := []string{"check", "--server-only", "-p", save(b, "policies.yaml", policies(b))}
	ours := vapmirror("check --render", append(check, "--render", root)...)
	piped := vapmirror("helm and kustomize, piped", check...)
	piped.program, piped.args = "sh", append([]string{"-c", renderEach, "sh", root, harness.Program("vapmirror")}, piped.args...)
	got := race(b, fmt.Sprint(each, " charts and ", each, " overlays"), noCluster, 3, 2*each/10, ours, piped)
	ratio(b, "x-faster-than-piping", got[piped.name].seconds, got[ours.name].seconds)
}

// BenchmarkPullRequest takes a repository of about 1,750 files, which Flux and Argo CD deploy to two clusters.
func BenchmarkPullRequest(b *testing.B) {
	root, repository := b.TempDir(), gitops.New(1, 250)
	require.NoError(b, repository.Write(root))
	for _, arguments := range []string{"init -q -b main", "remote add origin " + gitops.Remote, "add -A", "commit -q --no-gpg-sign -m first"} {
		command := exec.CommandContext(b.Context(), "git", append([]string{"-C", root, "-c", "user.name=t", "-c", "user.email=t@example.com"}, strings.Fields(arguments)...)...)
		output, err := command.CombinedOutput()
		require.NoError(b, err, string(output))
	}
	repository.PatchOverlay("other.example/app:1")
	require.NoError(b, repository.Write(root))

	check := func(name, program string, code int, flags ...string) tool {
		arguments := []string{"-c", `cd "$0" && exec "$@"`, root, program, "check", "--render", "--ignore-missing-schemas", "-p", save(b, "policy.yaml", []byte(gitops.Policy)), "."}
		return tool{name: name, program: "sh", args: append(arguments, flags...), code: code}
	}
	whole := check("the whole repository", harness.Program("vapmirror"), report.ExitRejected)
	change := check("one overlay's change", harness.Program("vapmirror"), report.ExitRejected, "--base", "main")
	tools := []tool{whole, change}
	if *earlier != "" {
		tools = append(tools, check("the other release", *earlier, report.ExitRejected))
	}
	got := race(b, "a GitOps repository", noCluster, 3, 0, tools...)
	ratio(b, "change/whole-cpu", got[change.name].cpu, got[whole.name].cpu)
	ratio(b, "whole/other-release-cpu", got[whole.name].cpu, got["the other release"].cpu)
}
