package config_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/config"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
)

// repository makes a repository with the files, and makes it the working folder.
func repository(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir(".git", 0o700))
	for path, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
}

// checkFlags has a flag of each sort that the file treats differently.
func checkFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("check", pflag.ContinueOnError)
	for _, name := range []string{config.Flag, "baseline", "kubernetes-version", "server", "secrets-dir"} {
		flags.String(name, "", "")
	}
	for _, name := range []string{"policy", "state", "output", "values", "mirror", "schema-location"} {
		flags.StringArray(name, nil, "")
	}
	for _, name := range []string{"render", "fetch", "cluster", "report-only"} {
		flags.Bool(name, false, "")
	}
	flags.Duration("max-age", 0, "")
	return flags
}

func commandLine(t *testing.T, args ...string) config.CommandLine {
	t.Helper()
	flags := checkFlags()
	require.NoError(t, flags.Parse(args))
	return config.CommandLine{Flags: flags, Scratch: checkFlags(), ConnectionFlags: []string{"server"}, Arguments: flags.Args()}
}

func mustLoad(t *testing.T, line config.CommandLine) *config.Config {
	t.Helper()
	c, err := config.Load(line)
	require.NoError(t, err)
	return c
}

func valueOf(line config.CommandLine, name string) string {
	return filepath.ToSlash(line.Flags.Lookup(name).Value.String())
}

func TestPathsAreRelativeToTheFile(t *testing.T) {
	repository(t, map[string]string{"apps/web/a.yaml": "", ".vapmirror.yaml": `
paths: apps
policy: [rules, "bundle:pss-baseline"]
output: [text, json=out/report.json]
kubernetes-version: 1.30
render: true
`})
	t.Chdir("apps/web")
	line := commandLine(t)
	c := mustLoad(t, line)

	assert.Equal(t, filepath.FromSlash("../../.vapmirror.yaml"), c.File())
	assert.Equal(t, []string{".."}, c.Paths())
	assert.Equal(t, filepath.FromSlash("../../policy"), c.Beside("policy"))
	assert.Equal(t, "[../../rules,bundle:pss-baseline]", valueOf(line, "policy"))
	assert.Equal(t, "[text,json=../../out/report.json]", valueOf(line, "output"))
	assert.Equal(t, "1.30", valueOf(line, "kubernetes-version"))
	assert.Equal(t, "true", valueOf(line, "render"))
}

func TestTheCommandLineWins(t *testing.T) {
	repository(t, map[string]string{".vapmirror.yaml": "{paths: apps, policy: rules, render: true, state: snapshot.json}"})
	line := commandLine(t, "--policy=mine", "--render=false", "--cluster", "one.yaml")
	assert.Equal(t, []string{"one.yaml"}, mustLoad(t, line).Paths())
	assert.Equal(t, "[mine]", valueOf(line, "policy"))
	assert.Equal(t, "false", valueOf(line, "render"))
	assert.Equal(t, "[]", valueOf(line, "state"), "--cluster takes the place of the file's state")

	piped := commandLine(t)
	piped.Piped = true
	c := mustLoad(t, piped)
	assert.Empty(t, c.Paths())
	assert.ErrorContains(t, c.NoManifests(), "count only if stdin is a terminal")
}

func TestAnOverriddenValueIsStillChecked(t *testing.T) {
	repository(t, map[string]string{".vapmirror.yaml": "max-age: soon"})
	_, err := config.Load(commandLine(t, "--max-age=1h"))
	assert.ErrorContains(t, err, ".vapmirror.yaml:1: max-age: ")
}

func TestWhichFileIsRead(t *testing.T) {
	repository(t, map[string]string{
		".vapmirror.yaml": "render: true", "other.yaml": "", "inner/.git": "", "misnamed/.vapmirror.yml": "",
	})
	assert.Equal(t, ".vapmirror.yaml", mustLoad(t, commandLine(t)).File())
	assert.Equal(t, "other.yaml", mustLoad(t, commandLine(t, "--config=other.yaml")).File())
	assert.Empty(t, mustLoad(t, commandLine(t, "--config=")).File())
	_, err := config.Load(commandLine(t, "--config=missing.yaml"))
	require.ErrorIs(t, err, fs.ErrNotExist)

	t.Chdir("inner")
	assert.Empty(t, mustLoad(t, commandLine(t)).File(), "the search ends at the nearest repository's root")

	t.Chdir("../misnamed")
	_, err = config.Load(commandLine(t))
	assert.ErrorContains(t, err, "rename it to .vapmirror.yaml")
}

func TestRefusedFiles(t *testing.T) {
	repository(t, nil)
	require.NoError(t, os.Symlink(t.TempDir(), "outside"))
	for text, fault := range map[string]string{
		"polcy: rules":                   `unknown key "polcy"; did you mean "policy"?`,
		"render: true\nrender: false":    ":2: render is already set on line 1",
		"render: 'true'":                 "takes true or false",
		"baseline: [a, b]":               "takes one value",
		"policy:":                        "has no value",
		"policy: {a: b}":                 "takes text",
		"[render]":                       "expected keys with values",
		"render: true\n---\npaths: apps": "starts a second document",

		"mirror: mirror.yaml": "mirror can't be set in this file",
		"secrets-dir: keys":   "secrets-dir can't be set in this file",
		"fetch: true":         "fetch can't be set in this file",
		"report-only: true":   "report-only can't be set in this file",
		"server: elsewhere":   "server can't be set in this file",
		"config: other.yaml":  "one file can't include another",

		"paths: /apps":                      "is absolute",
		"policy: ../rules":                  "outside the repository's files",
		"state: outside/snapshot.json":      "outside the repository's files",
		"values: .GIT/config":               "outside the repository's files",
		"output: json=outside/new/out.json": "outside the repository's files",

		"schema-location: https://schemas.example": "is on another host",
		`schema-location: '{{print "x"}}'`:         "only plain placeholders",

		"leave-out: [old/]":                          "needs a reason",
		"leave-out: [{path: old/}]":                  "needs a reason",
		"leave-out: [{reason: unused}]":              "names no path",
		"leave-out: [{path: ./old, reason: unused}]": "can't hold . or ..",
	} {
		require.NoError(t, os.WriteFile(".vapmirror.yaml", []byte(text), 0o600))
		_, err := config.Load(commandLine(t))
		assert.ErrorContains(t, err, fault, text)
	}
}

func TestEveryFaultIsReportedAtOnce(t *testing.T) {
	repository(t, map[string]string{".vapmirror.yaml": "fetch: true\nrender: true\npolicy: ../rules\n"})
	_, err := config.Load(commandLine(t))
	require.ErrorContains(t, err, ".vapmirror.yaml:1: ")
	assert.ErrorContains(t, err, ".vapmirror.yaml:3: ")
}

func TestPathsThatAreLeftOut(t *testing.T) {
	repository(t, map[string]string{"old/a.yaml": "", ".vapmirror.yaml": `
leave-out:
- {path: old/, reason: not deployed}
- {path: ["*.tpl.yaml", "!keep.tpl.yaml"], reason: templates}
`})
	c := mustLoad(t, commandLine(t, ".", ".vapmirror.yaml"))
	for path, leftOut := range map[string]bool{
		"old": true, "old/a.yaml": true, "apps/web.tpl.yaml": true, ".vapmirror.yaml": true,
		".": false, "apps/web.yaml": false, "apps/keep.tpl.yaml": false, "../web.tpl.yaml": false,
	} {
		assert.Equal(t, leftOut, c.LeavesOut(filepath.FromSlash(path)), path)
	}

	r := &report.Report{}
	r.Record(report.Gap{Grade: report.LeftOut, About: report.AboutFile, What: "old", Reason: string(manifest.SkipIgnored)})
	c.Explain(r)
	assert.Equal(t, "not deployed (.vapmirror.yaml)", r.Coverage().LeftOut[0].Reason)
	assert.Equal(t, []string{"the settings in .vapmirror.yaml were used"}, r.Notices)
}
