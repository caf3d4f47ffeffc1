package release

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vapmirror/vapmirror/test/harness"
)

func TestHookDefinitions(t *testing.T) {
	t.Parallel()
	need(t, "pre-commit")
	directory := write(t, map[string]string{"config.yaml": recipe(t, "repos:")})
	env := []string{"PRE_COMMIT_HOME=" + t.TempDir()}
	run(t, checkout, env, "pre-commit", "validate-manifest", ".pre-commit-hooks.yaml")
	run(t, directory, env, "pre-commit", "validate-config", "config.yaml")
}

// TestHook runs the hooks of the last commit, not of the working tree, from real commits.
func TestHook(t *testing.T) {
	t.Parallel()
	need(t, "pre-commit")
	if _, err := os.Stat(checkout + "/.git"); err != nil {
		t.Skip("not a git checkout")
	}
	config := strings.NewReplacer(
		"https://"+module, harness.Root(), "v0.1.0", run(t, checkout, nil, "git", "rev-parse", "HEAD"),
	).Replace(recipe(t, "repos:")) + "  - {id: vapmirror-check, exclude: pre-commit, verbose: true}\n"
	repository := write(t, map[string]string{
		".pre-commit-config.yaml": config, ".vapmirror.yaml": settings, "apps/good.yaml": goodManifest, "apps/old.yaml": badManifest,
	})
	home := harness.Program("hook-test")
	must(t, os.RemoveAll(home))
	t.Cleanup(func() { must(t, os.RemoveAll(home)) })
	env := []string{"PRE_COMMIT_HOME=" + home}
	commit := func(code int, want string) string {
		t.Helper()
		run(t, repository, env, "git", "add", ".")
		return expect(t, command(t, repository, env, "git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-am", "Change"), code, want)
	}
	run(t, repository, env, "git", "init")
	run(t, repository, env, "pre-commit", "install", "--install-hooks")
	pinClone(t, home)
	commit(0, "apps/old.yaml: no longer deployed")
	if files := run(t, repository, env, "git", "ls-tree", "-r", "--name-only", "HEAD"); len(strings.Fields(files)) != 4 {
		t.Errorf("the build changed what was committed:\n%s", files)
	}

	built, err := filepath.Glob(home + "/repo*/bin/pre-commit/*")
	if must(t, err); len(built) != 1 || filepath.Base(built[0]) != "vapmirror" {
		t.Fatalf("built %q, want the CLI alone", built)
	}
	if installed, _ := filepath.Glob(home + "/repo*/golangenv*"); len(installed) > 0 {
		t.Errorf("pre-commit built the whole module in %s", installed)
	}

	// Go would refuse this flag, so the commit also shows that nothing is built again.
	env = append(env, "GOFLAGS=-no-such-flag")
	must(t, os.WriteFile(repository+"/apps/bad.yaml", []byte(badManifest), 0o600))
	if output := commit(1, `unknown field "dta"`); strings.Count(output, "- exit code: 1") != 2 {
		t.Errorf("both hooks should have refused:\n%s", output)
	}
}

// pinClone moves pre-commit's clone from its random folder to one that is the same in every run, and leaves a link. Go's
// build cache is keyed by a package's path, so the hook would otherwise compile the whole module each time.
func pinClone(t *testing.T, home string) {
	clones, err := filepath.Glob(home + "/repo*")
	must(t, err)
	if len(clones) != 1 {
		t.Fatalf("pre-commit made the clones %q, want one", clones)
	}
	must(t, os.Rename(clones[0], home+"/clone"))
	must(t, os.Symlink(home+"/clone", clones[0]))
}
