// Package config reads .vapmirror.yaml, in which a repository keeps the flags of check, the paths to check and the
// paths to leave out. The file can arrive with a pull request, so it may name nothing outside the repository.
package config

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"
)

const fileName = ".vapmirror.yaml"

// Flag is the name of the flag that gives the file's path. An empty value means that no file is read.
const Flag = "config"

// CommandLine is how check was called. It takes precedence over the file.
type CommandLine struct {
	// Flags are check's flags, already parsed. They must include Flag.
	Flags *pflag.FlagSet
	// Scratch is a second set of the same flags, which nothing reads. A value that the command line overrides is
	// parsed into it, so that a bad value is an error for everyone who uses the file.
	Scratch *pflag.FlagSet
	// ConnectionFlags names the flags that choose a cluster or its credentials, which the file may not set.
	ConnectionFlags []string
	// Arguments are the paths on the command line.
	Arguments []string
	// Piped says that stdin is a pipe or a file.
	Piped bool
	// Stored, if set, returns where another commit's version of a path lies. That commit's file is then read, and its
	// paths are still those of the working tree.
	Stored func(path string) string
}

// Config is a repository's configuration. Its methods also work if the repository has no file.
type Config struct {
	// file is the path as the user would write it, or "" if there is no file.
	file string
	// working is the current folder, folder holds the file, and root is the top of the file's repository.
	// All are absolute, with links resolved.
	working, folder, root string
	stored                func(path string) string

	paths    []string
	leaveOut []leftOut

	arguments []string
	piped     bool
}

// Load finds and reads the file, and gives its values to the flags that the command line didn't set.
func Load(line CommandLine) (*Config, error) {
	flag := line.Flags.Lookup(Flag)
	c := &Config{file: flag.Value.String(), arguments: line.Arguments, piped: line.Piped, stored: line.Stored}
	if c.stored == nil {
		c.stored = func(path string) string { return path }
	} else if !exists(c.stored(c.file)) { // The file that the command line names may be new.
		c.file = ""
	}
	if err := c.locate(flag.Changed); err != nil {
		return nil, err
	}
	if c.file == "" {
		return c, nil
	}
	if err := c.read(line); err != nil {
		return nil, err
	}
	return c, nil
}

// File returns the path of the file that was read, or "" if there is none.
func (c *Config) File() string { return c.file }

// Paths returns the paths to check. None means stdin.
func (c *Config) Paths() []string {
	// A pipe wins over the file's paths even if it is empty, or else a renderer that failed would go unnoticed.
	if len(c.arguments) > 0 || c.piped {
		return c.arguments
	}
	return c.paths
}

// NoManifests returns the error for an input that holds nothing, with advice that depends on where the paths came from.
func (c *Config) NoManifests() error {
	const message = "no manifests were found in the input"
	switch {
	case c.file == "" || len(c.arguments) > 0:
		return errors.New(message)
	case len(c.paths) == 0:
		return fmt.Errorf("%s; name a path, or set %s in %s", message, pathsKey, c.file)
	case c.piped:
		return fmt.Errorf("%s; the paths of %s count only if stdin is a terminal or </dev/null", message, c.file)
	default:
		return fmt.Errorf("no manifests were found in the paths of %s", c.file)
	}
}
