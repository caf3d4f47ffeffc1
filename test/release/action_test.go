package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/vapmirror/vapmirror/test/harness"
)

const (
	goodManifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: good}}\n"
	badManifest  = "{apiVersion: v1, kind: ConfigMap, metadata: {name: bad}, dta: {}}\n"
	settings     = "paths: [apps]\nleave-out:\n- {path: old.yaml, reason: no longer deployed}\n"
)

type action struct {
	Inputs map[string]struct{ Default string }
	Runs   struct{ Steps []yaml.Node }
}

func readAction(t *testing.T) (a action) {
	must(t, yaml.Unmarshal([]byte(read(t, checkout+"/action.yml")), &a))
	return a
}

func TestActionlint(t *testing.T) {
	t.Parallel()
	need(t, "actionlint")
	// actionlint reads only the metadata of an action, so its steps are given as a workflow too.
	a, inputs := readAction(t), map[string]any{}
	for name := range a.Inputs {
		inputs[name] = map[string]string{"type": "string"}
	}
	steps, err := yaml.Marshal(map[string]any{
		"on":   map[string]any{"workflow_call": map[string]any{"inputs": inputs}},
		"jobs": map[string]any{"steps": map[string]any{"runs-on": "ubuntu-latest", "steps": a.Runs.Steps}},
	})
	must(t, err)
	local := regexp.MustCompile(`vapmirror/vapmirror@\S+`).ReplaceAllString(recipe(t, "uses: vapmirror/vapmirror@"), "./action")
	repository := write(t, map[string]string{
		"action/action.yml":             read(t, checkout+"/action.yml"),
		".github/workflows/release.yml": read(t, checkout+"/.github/workflows/release.yml"),
		".github/workflows/test.yml":    read(t, checkout+"/.github/workflows/test.yml"),
		".github/workflows/recipe.yml":  local,
		".github/workflows/steps.yml":   string(steps),
	})
	run(t, repository, nil, "git", "init")
	run(t, repository, nil, "actionlint")

	// This shows that the recipe was compared with the action's inputs.
	must(t, os.WriteFile(repository+"/.github/workflows/recipe.yml", []byte(strings.Replace(local, "args:", "flags:", 1)), 0o600))
	expect(t, command(t, repository, nil, "actionlint"), 1, `input "flags" is not defined`)
}

// TestActionScripts runs the steps that are scripts, as a runner would when its cache is empty.
func TestActionScripts(t *testing.T) {
	t.Parallel()
	const odd = "$(touch spliced) a*.yaml"
	repository := write(t, map[string]string{
		".vapmirror.yaml": settings, "apps/good.yaml": goodManifest, "apps/old.yaml": badManifest, odd: badManifest,
	})
	a, temporary := readAction(t), t.TempDir()
	runner := []string{
		"GITHUB_ACTION_PATH=" + harness.Root(), "GITHUB_OUTPUT=" + temporary + "/output",
		"RUNNER_TEMP=" + temporary, "RUNNER_OS=Linux", "RUNNER_ARCH=X64",
	}
	type script struct {
		Run string
		Env map[string]string
	}
	start := func(s script, with map[string]string) *exec.Cmd {
		env := append([]string{}, runner...)
		for variable, expression := range s.Env {
			name := strings.TrimSuffix(strings.TrimPrefix(expression, "${{ inputs."), " }}")
			value, given := with[name]
			if !given && !strings.Contains(a.Inputs[name].Default, "${{") { // Outside a pull request, the base is empty.
				value = a.Inputs[name].Default
			}
			env = append(env, variable+"="+value)
		}
		return command(t, repository, env, "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", s.Run)
	}
	var check script
	for _, step := range a.Runs.Steps {
		var s script
		if must(t, step.Decode(&s)); strings.Contains(s.Run, "${{") {
			t.Errorf("an expression is spliced into a script:\n%s", s.Run)
		}
		if s.Run != "" {
			expect(t, start(s, nil), 0, "")
			check = s
		}
	}
	if output := read(t, temporary+"/output"); !regexp.MustCompile(`^key=vapmirror-Linux-X64-[0-9a-f]{40}\n$`).MatchString(output) {
		t.Errorf("the cache's key is %q", output)
	}

	expect(t, start(check, nil), 0, "no longer deployed")
	expect(t, start(check, map[string]string{"paths": "apps\n\n" + odd + "\n", "args": "--output=json=a report.json\n"}), 1, "file="+odd)
	if !strings.Contains(read(t, repository+"/a report.json"), "good") {
		t.Error("the report lacks the first path")
	}
	expect(t, start(check, map[string]string{"paths": "--report-only"}), 2, "--report-only: no such file")
	if _, err := os.Stat(filepath.Join(repository, "spliced")); err == nil {
		t.Error("an input was run as code")
	}

	// A pull request is checked out as actions/checkout does: one commit, and no other branch.
	origin := write(t, map[string]string{".vapmirror.yaml": "paths: [.]\n", "old.yaml": badManifest})
	commit := func() {
		run(t, origin, nil, "git", "add", ".")
		run(t, origin, nil, "git", "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-qm", "change")
	}
	run(t, origin, nil, "git", "init", "-qb", "main")
	commit()
	run(t, origin, nil, "git", "checkout", "-qb", "change")
	must(t, os.WriteFile(origin+"/new.yaml", []byte(goodManifest), 0o600))
	commit()
	repository = t.TempDir()
	run(t, repository, nil, "git", "clone", "-q", "--depth=1", "file://"+origin, ".")
	expect(t, start(check, map[string]string{"base": "--upload-pack=touch spliced"}), 2, "that is no ref")
	expect(t, start(check, map[string]string{"base": "absent"}), 2, "no such ref")
	expect(t, start(check, map[string]string{"base": "main", "format": "text"}), 0, "ADDED   ConfigMap default/good")
	expect(t, start(check, nil), 1, "old.yaml")
}

func TestActionLeavesItsCallerAlone(t *testing.T) {
	for _, step := range readAction(t).Runs.Steps {
		var s struct{ Uses, Run string }
		must(t, step.Decode(&s))
		if s.Uses != "" && !strings.HasPrefix(s.Uses, "actions/cache/") || regexp.MustCompile(`GITHUB_(PATH|ENV)|go env -w`).MatchString(s.Run) {
			t.Errorf("a step may change the caller's PATH or Go toolchain: %s%s", s.Uses, s.Run)
		}
	}
}
