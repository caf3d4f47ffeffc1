package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/oncall"
	"github.com/vapmirror/vapmirror/internal/oncall/keyreport"
	"github.com/vapmirror/vapmirror/internal/report"
)

// This file completes names from the cluster. A shell has no place for an error, so a failure offers nothing.

func completeFlag(command *cobra.Command, name string, complete cobra.CompletionFunc) {
	_ = command.RegisterFlagCompletionFunc(name, complete) // Fails only for an unknown flag.
}

func firstOnly(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(command, args, typed)
	}
}

// startingWith also leaves out a name that holds a control character, since a shell takes a newline or a tab for a separator.
func startingWith(typed string, names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !strings.HasPrefix(name, typed) || report.Printable(name) != name })
}

// completionTimeout keeps a cluster that is down from hanging the shell.
const completionTimeout = "5s"

func (f *oncallFlags) fromCluster(typed string, find func(*oncall.Client) []string) ([]string, cobra.ShellCompDirective) {
	f.kube.overrides.Timeout = completionTimeout
	client, err := f.client()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return startingWith(typed, find(client)), cobra.ShellCompDirectiveNoFileComp
}

func (f *oncallFlags) completeMirrors(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return f.fromCluster(typed, func(client *oncall.Client) []string {
		mirrors, _ := client.Mirrors(command.Context())
		return slices.DeleteFunc(oncall.Names(mirrors), func(name string) bool { return slices.Contains(args, name) })
	})
}

func (f *oncallFlags) completeRevision(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return f.fromCluster(typed, func(client *oncall.Client) []string {
		if m, err := client.Mirror(command.Context(), strings.Join(args, "")); err == nil && m.Status.Held != nil {
			return []string{m.Status.Held.Revision}
		}
		return nil
	})
}

func (f *oncallFlags) completeNamespaces(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return f.fromCluster(typed, func(client *oncall.Client) []string {
		names, _ := client.ObjectNames(command.Context(), kinds.Namespaces, "")
		return names
	})
}

func (f *oncallFlags) completeContexts(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	config, _ := f.kube.loader().RawConfig()
	return startingWith(typed, slices.Collect(maps.Keys(config.Contexts))), cobra.ShellCompDirectiveNoFileComp
}

// completeObjects offers kinds, and after the slash their objects. otherwise is what the shell does if none fits.
func (f *oncallFlags) completeObjects(otherwise cobra.ShellCompDirective) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		kind, _, hasKind := strings.Cut(typed, "/")
		found, directive := f.fromCluster(typed, func(client *oncall.Client) (words []string) {
			if !hasKind {
				for _, name := range client.KindNames() {
					words = append(words, name+"/")
				}
				return words
			}
			target, err := f.target(client, kind+"/any")
			if err != nil {
				return nil
			}
			names, _ := client.ObjectNames(command.Context(), target.Resource, target.Namespace)
			for _, name := range names {
				words = append(words, kind+"/"+name)
			}
			return words
		})
		if len(found) == 0 {
			return nil, otherwise
		}
		if !hasKind {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
		return found, directive
	}
}

// completeKeys offers the keys of the workload's exceptions under --end, and otherwise the keys that it has.
func (f *exceptFlags) completeKeys(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return f.fromCluster(typed, func(client *oncall.Client) (keys []string) {
		target, err := f.target(client, strings.Join(args, ""))
		if err != nil {
			return nil
		}
		if f.grant.end {
			keys, _ = client.ExceptedKeys(command.Context(), target)
		} else if explainer, err := f.explainer(command, client, keyreport.Question{}); err == nil {
			keys, _ = explainer.Keys(command.Context(), target)
		}
		return keys
	})
}
