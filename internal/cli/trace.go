package cli

import (
	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/explain"
)

type traceFlag struct {
	on bool
}

func addTrace(command *cobra.Command) *traceFlag {
	f := &traceFlag{}
	command.Flags().BoolVar(&f.on, "trace", false, "show the values that made an expression false or fail, and why a policy didn't match")
	return f
}

func (f *traceFlag) level() explain.Tracing {
	if f.on {
		return explain.TraceFailures
	}
	return explain.TraceNothing
}
