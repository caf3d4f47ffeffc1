package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/vapmirror/vapmirror/internal/rule/bundle"
	"github.com/vapmirror/vapmirror/internal/util/outfile"
)

// refusedFlags says which flags a configuration file may not set, and why. The file arrives with a pull request,
// before anyone has reviewed it, so it must not direct the credentials or the network of whoever checks that.
func refusedFlags(connection []string) map[string]string {
	const useFlag = "; give the flag on the command line"
	refused := map[string]string{
		"mirror":                  "a mirror says where a token is sent" + useFlag,
		"secrets-dir":             "it reads credentials" + useFlag,
		"fetch":                   "it reaches other hosts, with Helm's and Git's credentials" + useFlag,
		"report-only":             "a change could then switch off its own check" + useFlag,
		"owner":                   "a change could then leave out its own findings" + useFlag,
		"base":                    "a change could then choose what it is compared with" + useFlag,
		"accept-loosening":        "a change could then accept itself" + useFlag,
		"ignore-filename-pattern": "list the paths under " + leaveOutKey + ", with their reasons",
		Flag:                      "one file can't include another",
		"help":                    "it is no setting",
	}
	for _, name := range connection {
		refused[name] = "it concerns the connection to a cluster" + useFlag
	}
	return refused
}

// flagValue turns a value of the file into one for the command line. Every flag that takes a path needs a case
// here, which makes the path relative to the file and keeps it inside the repository.
func (c *Config) flagValue(name, text string, mayFetch bool) (string, error) {
	switch name {
	case "state", "baseline", "values":
		return c.resolve(text)
	case "policy":
		if strings.HasPrefix(text, bundle.Prefix) {
			return text, nil
		}
		return c.resolve(text)
	case "output":
		format, path, _ := strings.Cut(text, "=")
		if outfile.IsStdout(path) {
			return text, nil
		}
		path, err := c.resolve(path)
		return format + "=" + path, err
	case "schema-location":
		return c.schemaLocation(text, mayFetch)
	default:
		return text, nil
	}
}

var placeholder = regexp.MustCompile(`\{\{ *\.\w+ *\}\}`)

func (c *Config) schemaLocation(text string, mayFetch bool) (string, error) {
	switch isURL := strings.Contains(text, "://"); {
	case strings.Contains(placeholder.ReplaceAllString(text, ""), "{{"): // Any other action could print a path or a host of its own.
		return "", errors.New("a template in this file may hold only plain placeholders, such as {{.Group}}")
	case isURL && !mayFetch:
		return "", fmt.Errorf("%s is on another host; give --schema-location or --fetch on the command line, or keep the schemas in the repository", text)
	case isURL || text == "default":
		return text, nil
	default:
		return c.resolve(text)
	}
}
