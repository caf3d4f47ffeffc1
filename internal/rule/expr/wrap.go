package expr

import (
	"regexp"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
)

// maxLine leaves room within 160 characters for the indentation of a policy's YAML.
const maxLine = 152

// unbreakable matches CEL's comments and its strings, raw or not.
var unbreakable = regexp.MustCompile(`(?s)//[^\n]*|[rR][bB]?(?:'''.*?'''|""".*?"""|'[^']*'|"[^"]*")|` +
	`'''(?:\\.|.)*?'''|"""(?:\\.|.)*?"""|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"`)

// breaksAfter are the places to break a line, the best first.
var breaksAfter = []string{" || ", " ? ", " : ", " && ", " != ", " + ", ", ", " "}

// Wrap breaks the lines of an expression that are too long to read. It changes only the space between tokens, so a line
// with one very long string or comment stays long.
func Wrap(source string) string {
	masked := unbreakable.ReplaceAllStringFunc(source, func(text string) string {
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			lines[i] = strings.Repeat("x", len(line))
		}
		return strings.Join(lines, "\n")
	})
	var wrapped strings.Builder
	for line := range strings.Lines(masked) {
		indent := strings.Repeat(" ", min(len(line)-len(strings.TrimLeft(line, " "))+2, maxLine/2))
		for room := maxLine; len(strings.TrimSuffix(line, "\n")) > room; room = maxLine - len(indent) {
			end := breakIn(line[:room+1])
			if end == 0 {
				break
			}
			wrapped.WriteString(source[:end-1] + "\n" + indent)
			line, source = line[end:], source[end:]
		}
		wrapped.WriteString(source[:len(line)])
		source = source[len(line):]
	}
	return wrapped.String()
}

// breakIn returns where the next line should start, or 0 if nowhere.
func breakIn(line string) int {
	for _, place := range breaksAfter {
		i := strings.LastIndex(line, place)
		if i > len(line)/3 || place == " " && strings.TrimSpace(line[:max(i, 0)]) != "" {
			return i + len(place)
		}
	}
	return 0
}

// WrapVariables wraps a policy's variables and match conditions.
func WrapVariables(spec *admissionv1.ValidatingAdmissionPolicySpec) {
	for i, variable := range spec.Variables {
		spec.Variables[i].Expression = Wrap(variable.Expression)
	}
	for i, condition := range spec.MatchConditions {
		spec.MatchConditions[i].Expression = Wrap(condition.Expression)
	}
}
