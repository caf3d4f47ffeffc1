package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/vapmirror/vapmirror/internal/util/suggest"
)

const (
	pathsKey    = "paths"
	leaveOutKey = "leave-out"
	maxBytes    = 1 << 20
)

// read reports every fault of the file at once.
func (c *Config) read(line CommandLine) error {
	top, err := c.parse()
	if err != nil {
		return fmt.Errorf("%s: %w", c.file, err)
	}
	if top == nil {
		return nil
	}
	flags, keys := line.Flags, []string{pathsKey, leaveOutKey}
	flags.VisitAll(func(flag *pflag.Flag) { keys = append(keys, flag.Name) })
	refused := refusedFlags(line.ConnectionFlags)
	return c.eachKey(top, keys, func(key, value *yaml.Node) error {
		switch name := key.Value; {
		case name == pathsKey:
			return c.eachText(key, value, func(text string) error {
				path, err := c.resolve(text)
				c.paths = append(c.paths, path)
				return err
			})
		case name == leaveOutKey:
			return c.readLeaveOut(value)
		case refused[name] != "":
			return c.errorf(key, "%s can't be set in this file: %s", name, refused[name])
		case flags.Changed(name), name == "state" && isOn(flags, "cluster"): // The command line overrides it.
			return c.set(line.Scratch, key, value, true)
		default:
			return c.set(flags, key, value, isOn(flags, "fetch"))
		}
	})
}

func isOn(flags *pflag.FlagSet, name string) bool {
	on, err := flags.GetBool(name)
	return err == nil && on
}

// parse returns the file's only document, or nil if it has none.
func (c *Config) parse() (top *yaml.Node, err error) {
	info, err := os.Stat(c.stored(c.file))
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if !info.Mode().IsRegular() || info.Size() > maxBytes {
		return nil, errors.New("it must be a plain file of at most 1 MiB")
	}
	file, err := os.Open(c.stored(c.file))
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	decoder := yaml.NewDecoder(file)
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return top, nil
		case err != nil:
			return nil, err
		case document.Content[0].Tag == "!!null":
		case top != nil:
			return nil, fmt.Errorf("line %d starts a second document; remove the ---", document.Line)
		default:
			top = document.Content[0]
		}
	}
}

// set gives a key's value to the flag of its name. mayFetch says that the command line allows other hosts to be asked.
func (c *Config) set(flags *pflag.FlagSet, key, value *yaml.Node, mayFetch bool) error {
	flag := flags.Lookup(key.Value)
	if flag.Value.Type() == "bool" {
		var on bool
		if value.Tag == "!!null" || value.Decode(&on) != nil {
			return c.errorf(key, "%s takes true or false, without quotes", flag.Name)
		}
		return flags.Set(flag.Name, strconv.FormatBool(on))
	}
	if _, repeatable := flag.Value.(pflag.SliceValue); !repeatable && value.Kind == yaml.SequenceNode {
		return c.errorf(key, "%s takes one value, not a list", flag.Name)
	}
	return c.eachText(key, value, func(text string) error {
		text, err := c.flagValue(flag.Name, text, mayFetch)
		if err != nil {
			return err
		}
		flag.Changed = true
		return flag.Value.Set(text)
	})
}

// eachKey visits a mapping's keys, which must be among those that are known, and be given once.
func (c *Config) eachKey(mapping *yaml.Node, known []string, visit func(key, value *yaml.Node) error) error {
	if mapping.Kind != yaml.MappingNode {
		return c.errorf(mapping, "expected keys with values, such as \"%s: ...\"", known[0])
	}
	var faults []error
	lines := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		switch key := pair[0]; {
		case !slices.Contains(known, key.Value):
			faults = append(faults, c.errorf(key, "unknown key %q; %s", key.Value, suggestKey(key.Value, known)))
		case lines[key.Value] > 0:
			faults = append(faults, c.errorf(key, "%s is already set on line %d; keep one, with a list if it takes several values", key.Value, lines[key.Value]))
		default:
			lines[key.Value] = key.Line
			faults = append(faults, visit(key, followAlias(pair[1])))
		}
	}
	return errors.Join(faults...)
}

func suggestKey(key string, known []string) string {
	if meant := suggest.Misspelling(strings.TrimLeft(key, "-"), known); meant != "" {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	if slices.Contains(known, leaveOutKey) {
		return "the keys are paths, leave-out and the long names of check's flags"
	}
	return "the keys are " + strings.Join(known[:len(known)-1], ", ") + " and " + known[len(known)-1]
}

// eachText visits one value, or each of a list, as it is written. So the version 1.30 doesn't become 1.3.
func (c *Config) eachText(key, value *yaml.Node, visit func(string) error) error {
	items := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		items = value.Content
	}
	var faults []error
	for _, item := range items {
		item = followAlias(item)
		switch {
		case item.Kind != yaml.ScalarNode || item.Tag == "!!bool":
			faults = append(faults, c.errorf(item, "%s takes text; put the value in quotes if it is meant as text", key.Value))
		case item.Tag == "!!null" || strings.TrimSpace(item.Value) == "":
			faults = append(faults, c.errorf(item, "%s has no value; give it one, in quotes if it starts with ! or #", key.Value))
		default:
			if err := visit(item.Value); err != nil {
				faults = append(faults, c.errorf(item, "%s: %w", key.Value, err))
			}
		}
	}
	return errors.Join(faults...)
}

func followAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (c *Config) errorf(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", c.file, node.Line, fmt.Errorf(format, args...))
}
