package cli_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/test/gitops"
)

var seeds = flag.Uint64("seeds", 1, "how many repositories TestBaseAgreesWithWholeRuns generates")

// fault is a finding as two whole runs can compare it. The generated policies quote all that they read of an object.
// So a policy's finding with the same ID and another message is one whose object was changed in what the policy reads,
// as when one forbidden image takes the place of another, and --base must report it as new.
type fault struct {
	ID, Message, Object, Unit string
	Severity                  report.Severity
}

func faultsOf(results []report.Result, wanted func(report.Finding) bool) (faults []fault) {
	for _, result := range results {
		for _, finding := range result.Findings {
			if wanted(finding) && finding.Severity != report.SeverityInfo {
				faults = append(faults, fault{finding.ID, finding.Message, result.String(), result.Unit, finding.Severity})
			}
		}
	}
	return faults
}

func anyFinding(report.Finding) bool { return true }

func without(faults []fault, unwanted func(fault) bool) []fault {
	return slices.DeleteFunc(slices.Clone(faults), unwanted)
}

func TestBaseAgreesWithWholeRuns(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			c := newClone(t)
			base := gitops.New(seed, 6)
			c.commit(base)
			before, _ := c.check()
			for changes := range slices.Chunk(base.Changes(), 2) {
				changed, names, mayLoosen := base.Clone(), []string{}, false
				for _, change := range changes {
					changed.Apply(change)
					names, mayLoosen = append(names, change.Name), mayLoosen || change.Loosens
				}
				require.NoError(t, changed.Write(c.folder))
				after, _ := c.check()
				answer, code := c.check("--base", "main", "--accept-loosening")
				t.Logf("%q: %d objects differ, %+v", names, len(answer.Change.Objects), answer.Summary())
				builds := compareWithWholeRuns(t, before, after, answer, code)
				if !mayLoosen {
					assert.Empty(t, answer.Change.Loosened)
				}
				require.False(t, t.Failed(), "after the changes %q", names)
				if builds { // Whole runs can't tell whether a change touches a unit that was broken already.
					c.commit(changed)
					base, before = changed, after
				}
			}
		})
	}
}

// compareWithWholeRuns checks the answer of --base, and reports whether every unit builds.
func compareWithWholeRuns(t *testing.T, before, after, answer *report.Report, code int) (builds bool) {
	was, is := faultsOf(before.Results, anyFinding), faultsOf(after.Results, anyFinding)
	// An object that was and is undecided has the same finding, whatever is changed in it. So any change makes that new.
	added := without(is, func(f fault) bool {
		isChanged := slices.ContainsFunc(answer.Change.Objects, func(o report.ObjectChange) bool { return o.String() == f.Object && o.Unit == f.Unit })
		return slices.Contains(was, f) && (f.Severity != report.SeverityError || !isChanged)
	})
	assert.ElementsMatch(t, added, faultsOf(answer.Results, func(f report.Finding) bool { return f.Baseline == report.New }), "new findings")
	assert.ElementsMatch(t, after.Coverage().BeyondResults(), answer.Coverage().BeyondResults())

	wantedCode := report.ExitClean
	for _, f := range added {
		wantedCode = max(wantedCode, map[report.Severity]int{report.SeverityDeny: report.ExitRejected, report.SeverityError: report.ExitUndecided}[f.Severity])
	}
	assert.Equal(t, wantedCode, code)

	// What is gone only because its object is undecided, its unit no longer builds or a policy was loosened, isn't fixed.
	builds = !slices.ContainsFunc(is, func(f fault) bool { return f.Object == "" })
	gone := without(was, func(f fault) bool {
		return slices.ContainsFunc(is, func(own fault) bool {
			return own.ID == f.ID || own.Severity == report.SeverityError && own.Object == f.Object && own.Unit == f.Unit
		})
	})
	if fixed := faultsOf(answer.Fixed, anyFinding); builds && len(answer.Change.Loosened) == 0 {
		assert.ElementsMatch(t, gone, fixed, "fixed findings")
	} else {
		assert.Subset(t, gone, fixed, "fixed findings")
	}
	return builds
}

// clone is a Git repository on the branch main.
type clone struct {
	*testing.T
	folder, policy string
}

func newClone(t *testing.T) clone {
	c := clone{T: t, folder: t.TempDir(), policy: filepath.Join(t.TempDir(), "policy.yaml")}
	require.NoError(t, os.WriteFile(c.policy, []byte(gitops.Policy), 0o600))
	c.git("init", "-q", "-b", "main")
	c.git("remote", "add", "origin", gitops.Remote)
	return c
}

func (c clone) git(args ...string) {
	output, err := exec.CommandContext(c.Context(), "git", append([]string{"-C", c.folder, "-c", "user.name=t", "-c", "user.email=t@example.com"}, args...)...).CombinedOutput()
	require.NoError(c, err, string(output))
}

func (c clone) commit(r *gitops.Repository) {
	require.NoError(c, r.Write(c.folder))
	c.git("add", "-A")
	c.git("commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "change")
}

func (c clone) check(flags ...string) (r *report.Report, code int) {
	command := exec.CommandContext(c.Context(), "vapmirror", append([]string{"check", "--render", "--ignore-missing-schemas", "-p", c.policy, "-o", "json", "."}, flags...)...)
	var stderr bytes.Buffer
	command.Dir, command.Stderr, command.Env = c.folder, &stderr, append(os.Environ(), "GOGC=400")
	output, _ := command.Output() // The exit code is part of the answer.
	r, err := report.Read(bytes.NewReader(output))
	require.NoError(c, err, stderr.String())
	return r, command.ProcessState.ExitCode()
}
