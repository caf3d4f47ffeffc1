package manifest

import (
	"bytes"
	"errors"
	"regexp"
	"strconv"
	"strings"
)

var yamlErrorPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// grammarFault matches the errors in which the YAML library counts lines from 0. In those that come from its scanner it
// counts from 1.
var grammarFault = regexp.MustCompile(`did not find expected (key|node content|'-' indicator|',' or|<document start>)|found undefined tag handle`)

// explain rewrites an error of the YAML library. It turns the line within the chunk into the line within the file, and
// adds a hint if the text shows one of the usual causes.
func (c *chunk) explain(text []byte, err error) (line int, explained error) {
	message, line := err.Error(), c.contentLine
	switch match := yamlErrorPrefix.FindStringSubmatch(message); {
	case match != nil:
		if relative, err := strconv.Atoi(match[1]); err == nil {
			if grammarFault.MatchString(message) {
				relative++
			}
			line = c.line + min(relative, bytes.Count(text, newline)) - 1
		}
		message = "not valid YAML: " + message[len(match[0]):]
		if strings.Contains(message, "invalid map key") {
			message = "not valid YAML: a key is a map or a list"
		}
	case strings.HasPrefix(message, "unsupported map key"):
		message = "not valid YAML: a key is null or too large a number"
	default:
		return line, err
	}
	switch {
	case bytes.Contains(text, []byte("{{")):
		message += " (if this is a template, render it first)"
	case bytes.Contains(text, []byte("\n\t")):
		message += " (YAML doesn't allow tabs for indentation)"
	case bytes.Contains(text, []byte("\u00a0")):
		message += " (the text holds a no-break space)"
	case bytes.Contains(text, []byte{0}):
		message += " (save the file as UTF-8)"
	}
	return line, errors.New(message)
}
