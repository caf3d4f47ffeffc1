package cli_test

import (
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/vapmirror/vapmirror/internal/cli"
)

var update = flag.Bool("update", false, "rewrite the files that cmp compares with")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"vapmirror": func() { os.Exit(cli.Main()) }})
}

// TestTranscripts runs testdata/*.txtar. $INVENTORY serves each script's own files, to callers with
// the token "s3cret" under /private/, and $SAMPLES is config/samples.
func TestTranscripts(t *testing.T) {
	samples, err := filepath.Abs("../../config/samples")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata", UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			files := http.FileServer(http.Dir(env.WorkDir))
			mux := http.NewServeMux()
			mux.Handle("/", files)
			mux.HandleFunc("/private/", func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Authorization") != "Bearer s3cret" {
					w.WriteHeader(http.StatusUnauthorized)
					return
				}
				http.StripPrefix("/private", files).ServeHTTP(w, r)
			})
			server := httptest.NewServer(mux)
			env.Defer(server.Close)
			env.Setenv("INVENTORY", server.URL)
			env.Setenv("SAMPLES", samples)
			// The real program's main package tunes these. Without that, each run takes a fifth longer.
			env.Setenv("GOGC", "400")
			env.Setenv("GODEBUG", "memprofilerate=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "expand": expand, "replace": replace, "commit": commit, "restore": restore},
	})
}

// exits CODE PROGRAM ARGS... runs a program and checks its exit code.
func exits(script *testscript.TestScript, _ bool, args []string) {
	got := 0
	if err := script.Exec(args[1], args[2:]...); err != nil {
		failure, ok := err.(interface{ ExitCode() int })
		if !ok {
			script.Fatalf("%v", err)
		}
		got = failure.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		script.Fatalf("exit code %d, want %s", got, args[0])
	}
}

// expand FILE... replaces environment variables in files.
func expand(script *testscript.TestScript, _ bool, files []string) {
	for _, file := range files {
		script.Check(os.WriteFile(script.MkAbs(file), []byte(os.Expand(script.ReadFile(file), script.Getenv)), 0o600))
	}
}

// replace FILE OLD NEW replaces a text wherever a file has it. In NEW, \n is a line break and \\ a backslash.
func replace(script *testscript.TestScript, _ bool, args []string) {
	text := script.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		script.Fatalf("%s lacks %q", args[0], args[1])
	}
	text = strings.ReplaceAll(text, args[1], strings.NewReplacer(`\\`, `\`, `\n`, "\n").Replace(args[2]))
	script.Check(os.WriteFile(script.MkAbs(args[0]), []byte(text), 0o600))
}

// commit commits all files, and first makes the working folder a repository on the branch main if it is none.
func commit(script *testscript.TestScript, _ bool, _ []string) {
	script.Check(script.Exec("git", "init", "-q", "-b", "main"))
	script.Check(script.Exec("git", "add", "-A"))
	script.Check(script.Exec("git", "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-qm", "change"))
}

// restore undoes all that isn't committed.
func restore(script *testscript.TestScript, _ bool, _ []string) {
	script.Check(script.Exec("git", "reset", "-q", "--hard"))
	script.Check(script.Exec("git", "clean", "-qfdx"))
}
