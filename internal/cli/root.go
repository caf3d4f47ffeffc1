// Package cli holds the commands of vapmirror. Each parses its flags, calls a package and prints.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/vapmirror/vapmirror/internal/input/render"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/panics"
)

// exitCode is the error of a command that has printed its result, and only needs to set the exit code.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

func exitWith(code int) error {
	if code == report.ExitClean {
		return nil
	}
	return exitCode(code)
}

// gracePeriod is how long an interrupted command has to remove its unfinished files before the process ends.
const gracePeriod = 500 * time.Millisecond

// Main runs the program and returns its exit code. After SIGINT or SIGTERM that is always 2.
func Main() int {
	render.ServeIfWorker()
	klog.SetLogger(logr.Discard()) // Kubernetes' code would log the errors that we report as findings.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The signal cancels the context, but some waits, such as a read of stdin, take no notice of that.
	announced := make(chan struct{})
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(gracePeriod, func() { os.Exit(report.ExitUndecided) })
		fmt.Fprintln(os.Stderr, "vapmirror: interrupted")
		close(announced)
	})()

	err := panics.Try(func() error { return invokedAs(os.Args[0], os.Args[1:]).ExecuteContext(ctx) })
	if ctx.Err() != nil {
		<-announced
		return report.ExitUndecided
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if err != nil {
		for line := range strings.Lines(err.Error()) {
			fmt.Fprintln(os.Stderr, "vapmirror:", report.Printable(strings.TrimRight(line, "\n")))
		}
		return report.ExitUndecided
	}
	return report.ExitClean
}

// invokedAs returns the command tree for the name that the program was started under.
func invokedAs(program string, args []string) *cobra.Command {
	root := NewRoot()
	switch strings.TrimSuffix(filepath.Base(program), ".exe") {
	case "kubectl_complete-vapmirror": // What kubectl runs to complete a plugin's arguments.
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
		fallthrough
	case "kubectl-vapmirror":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl vapmirror"}
	}
	root.SetArgs(args)
	return root
}

// NewRoot returns the command tree.
func NewRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "vapmirror",
		Short: "Enforce an inventory's allowlist with ValidatingAdmissionPolicies, and know the verdict beforehand",
		Long: `vapmirror gives the API server's verdict before a policy is installed, and without write rights.

Exit codes: 0 if nothing is rejected, 1 if something is, and 2 if it couldn't decide.`,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, command.CommandPath())
	})
	root.AddCommand(newInit(), newCheck(), newScan(), newMerge(), newSnapshot(), newFetch(), newRender(), newDiff(), newLint(), newTest(), newImport(), newBundle(), newSchemas(), newVersion())
	root.AddCommand(newStatus(), newHistory(), newExplain(), newPoll(), newApprove(), newOverride(), newExcept())
	return root
}
