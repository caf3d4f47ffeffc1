package damage

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/util/seeded"
	"github.com/vapmirror/vapmirror/test/harness"
)

func TestMain(m *testing.M) {
	flag.Parse()
	checks := 12
	if testing.Short() {
		checks = 30 // Under -short rapid makes a fifth of the checks, and two for each scenario would be too few.
	}
	seeded.Run(m, checks)
}

const nobody = 65534

// runner runs the program as a user to whom files' modes apply, which they don't to root.
type runner struct{ root, program string }

type outcome struct {
	stdout, stderr string
	code           int
}

func (o outcome) String() string {
	return fmt.Sprintf("exit code %d\n%s%s", o.code, o.stdout, o.stderr)
}

// newRunner copies the program, since another user may not be able to reach the repository.
func newRunner(t *testing.T) runner {
	root, err := os.MkdirTemp("", "vapmirror-damage-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(root)) })
	require.NoError(t, os.Chmod(root, 0o755))
	content, err := os.ReadFile(harness.Program("vapmirror"))
	require.NoError(t, err)
	r := runner{root, filepath.Join(root, "vapmirror")}
	require.NoError(t, os.WriteFile(r.program, content, 0o755))
	return r
}

// folder returns a new folder that holds the files.
func (r runner) folder(t require.TestingT, files map[string]string) string {
	folder, err := os.MkdirTemp(r.root, "run-")
	require.NoError(t, err)
	require.NoError(t, os.Chmod(folder, 0o755))
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644))
	}
	return folder
}

func (r runner) run(t require.TestingT, folder string, args ...string) outcome {
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, r.program, args...)
	command.Dir, command.Env, command.Stdout, command.Stderr = folder, []string{"HOME=" + folder}, &stdout, &stderr
	if os.Geteuid() == 0 {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	err := command.Run()
	result := outcome{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
	require.Contains(t, []int{0, 1, 2}, result.code, "%v: %v", args, err)
	require.NotContains(t, result.stderr, "goroutine ", "%v panicked", args)
	return result
}

// requireRefusal looks at an undamaged run, so that a scenario can't hold merely because it never works.
func requireRefusal(t require.TestingT, args []string, result outcome) {
	require.False(t, passes(t, args, result), "the undamaged run passes: %s", result)
	require.NotEqual(t, 2, result.code, "the undamaged run is undecided: %s", result)
	if result.code == 0 {
		require.Contains(t, enforcedIn(t, result.stdout), "clean")
	}
}
