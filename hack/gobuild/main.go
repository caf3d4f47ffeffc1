// Command gobuild runs "go build" with the given arguments and shows how far it has come, since a cold
// build of Kubernetes is otherwise silent for ten minutes. It uses only the standard library, so that
// it starts at once.
//
// Usage: gobuild LABEL DIRECTORY OUTPUT LDFLAGS PACKAGE...
package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

const reportEvery = 10 * time.Second

func main() {
	if len(os.Args) < 6 {
		fmt.Fprintln(os.Stderr, "usage: gobuild LABEL DIRECTORY OUTPUT LDFLAGS PACKAGE...")
		os.Exit(2)
	}
	if err := build(context.Background(), os.Args[1], os.Args[2], os.Args[3], os.Args[4], os.Args[5:]); err != nil {
		fmt.Fprintf(os.Stderr, "building %s: %v\n", os.Args[1], err)
		os.Exit(1)
	}
}

func build(ctx context.Context, label, directory, output, ldflags string, packages []string) error {
	goCommand := func(args ...string) *exec.Cmd {
		command := exec.CommandContext(ctx, "go", append(args, packages...)...)
		command.Dir = directory
		command.Env = append(os.Environ(), "GOWORK=off") // An editor's workspace lacks the tools' modules.
		return command
	}
	list := goCommand("list", "-deps", "-f", "{{if .Stale}}{{.ImportPath}}{{end}}")
	list.Stderr = os.Stderr // Shows the downloads.
	stale, err := list.Output()
	if err != nil {
		return err
	}
	total := bytes.Count(stale, []byte("\n"))
	fmt.Fprintf(os.Stderr, "Building %s: %d packages to compile\n", label, total)

	compile := goCommand("build", "-v", "-o", output, "-ldflags", ldflags)
	messages, err := compile.StderrPipe()
	if err != nil {
		return err
	}
	if err := compile.Start(); err != nil {
		return err
	}
	start, lastReport, done := time.Now(), time.Now(), 0
	for lines := bufio.NewScanner(messages); lines.Scan(); {
		if strings.ContainsAny(lines.Text(), " \t") { // Not a package's name, so the compiler is speaking.
			fmt.Fprintln(os.Stderr, lines.Text())
			continue
		}
		done++
		if time.Since(lastReport) >= reportEvery {
			lastReport = time.Now()
			fmt.Fprintf(os.Stderr, "  %d of %d packages, %s\n", min(done, total), total, time.Since(start).Round(time.Second))
		}
	}
	return compile.Wait()
}
