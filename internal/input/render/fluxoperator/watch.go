package fluxoperator

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// A template may print an unknown value, since the stand-in then shows in the object. It may not decide anything by it.
// Running it with two stand-ins wouldn't reveal that, as neither equals "prod". So the template is rewritten to pass
// each condition and each argument through a guard, which stops it at a stand-in.
const (
	// shallowGuard lets a list or a map with unknown members pass, and deepGuard doesn't.
	shallowGuard = "vapmirrorKnown"
	deepGuard    = "vapmirrorAllKnown"
)

var (
	// carriers return one of their arguments, or a collection of them, so a stand-in stays visible.
	carriers = strings.Fields("default coalesce list tuple dict append prepend concat")
	// converters return a single value. If they were given a stand-in and their result doesn't show it, they return one.
	converters = strings.Fields(`print printf println quote squote cat join indent nindent toString toYaml mustToYaml toJson mustToJson
		toPrettyJson toRawJson lower upper title trim trimAll trimPrefix trimSuffix trunc replace slugify b64enc b64dec sha1sum
		sha256sum adler32sum int int64 atoi float64`)
	// accessors look at a collection's keys or length, but not at its members.
	accessors = strings.Fields("index get dig hasKey keys pick omit len first last empty and or not")
)

// watch rewrites a template, whose functions are given, so that it fails as undecided where a stand-in would decide.
func watch(t *template.Template, functions template.FuncMap) {
	functions["print"], functions["printf"], functions["println"] = fmt.Sprint, fmt.Sprintf, fmt.Sprintln
	added := template.FuncMap{shallowGuard: guard(showsStandIn), deepGuard: guard(holdsStandIn)}
	for _, name := range converters {
		added[name] = keepingStandIns(functions[name])
	}
	t.Funcs(added)
	for _, defined := range t.Templates() {
		guardNode(defined.Root)
	}
}

func guard(isUnknown func(any) bool) func(user string, value any) (any, error) {
	return func(user string, value any) (any, error) {
		if isUnknown(value) {
			return nil, undecided(fmt.Sprintf("gives an unknown value to `%s`", user))
		}
		return value, nil
	}
}

// keepingStandIns wraps a converter. Arguments of the wrong type make it panic, which a template reports as an error.
func keepingStandIns(function any) func(arguments ...any) (any, error) {
	return func(arguments ...any) (any, error) {
		given := make([]reflect.Value, len(arguments))
		for i, argument := range arguments {
			given[i] = reflect.ValueOf(argument)
			if argument == nil {
				given[i] = reflect.Zero(reflect.TypeFor[any]())
			}
		}
		results := reflect.ValueOf(function).Call(given)
		result := results[0].Interface()
		if err, failed := results[len(results)-1].Interface().(error); failed {
			return nil, err
		}
		if holdsStandIn(arguments) && !holdsStandIn(result) {
			return manifest.StandIn, nil
		}
		return result, nil
	}
}

func guardNode(node parse.Node) {
	switch typed := node.(type) {
	case *parse.ListNode:
		if typed != nil {
			for _, child := range typed.Nodes {
				guardNode(child)
			}
		}
	case *parse.ActionNode:
		guardNode(typed.Pipe)
	case *parse.TemplateNode:
		guardNode(typed.Pipe)
	case *parse.ChainNode:
		guardNode(typed.Node)
	case *parse.IfNode:
		guardBranch(&typed.BranchNode, "if")
	case *parse.WithNode:
		guardBranch(&typed.BranchNode, "with")
	case *parse.RangeNode:
		guardBranch(&typed.BranchNode, "range")
	case *parse.PipeNode:
		if typed != nil {
			guardPipe(typed)
		}
	}
}

func guardBranch(branch *parse.BranchNode, keyword string) {
	guardPipe(branch.Pipe)
	branch.Pipe.Cmds = append(branch.Pipe.Cmds, guardCall(shallowGuard, keyword))
	guardNode(branch.List)
	guardNode(branch.ElseList)
}

func guardPipe(pipe *parse.PipeNode) {
	var commands []*parse.CommandNode
	for position, command := range pipe.Cmds {
		for _, argument := range command.Args {
			guardNode(argument)
		}
		function, isCall := command.Args[0].(*parse.IdentifierNode)
		if !isCall || slices.Contains(carriers, function.Ident) || slices.Contains(converters, function.Ident) {
			commands = append(commands, command)
			continue
		}
		name := deepGuard
		if slices.Contains(accessors, function.Ident) {
			name = shallowGuard
		}
		for i, argument := range command.Args {
			// A number or nil takes its type from the function that gets it, so it must stay as it is.
			if kind := argument.Type(); i > 0 && kind != parse.NodeNumber && kind != parse.NodeNil {
				command.Args[i] = &parse.PipeNode{NodeType: parse.NodePipe, Cmds: []*parse.CommandNode{guardCall(name, function.Ident, argument)}}
			}
		}
		if position > 0 {
			commands = append(commands, guardCall(name, function.Ident))
		}
		commands = append(commands, command)
	}
	pipe.Cmds = commands
}

// guardCall returns a call of a guard. Without a value, it guards what is piped into it.
func guardCall(name, user string, value ...parse.Node) *parse.CommandNode {
	label := &parse.StringNode{NodeType: parse.NodeString, Quoted: "`" + user + "`", Text: user}
	return &parse.CommandNode{NodeType: parse.NodeCommand, Args: append([]parse.Node{parse.NewIdentifier(name), label}, value...)}
}
