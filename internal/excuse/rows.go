package excuse

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/cel-go/common/ast"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// A policy holds its waivers as the lines of a text, which the API server compiles and searches much faster than a
// list or a map:
//
//	KIND/NAMESPACE/NAME/ UNTIL GROUP VALIDATION OWNER KEY
//
// No name has a slash, so no object can pass for the start of another's line. Installed policies hold this format,
// whichever release rendered them.
const (
	everyValidation = "*"
	// A key follows keyMark, so that none can be mistaken for everyKey.
	everyKey, keyMark = "-", "="
	coreGroup         = "core"
	fieldsAfterName   = 5
)

func (e Excuse) row() string {
	validation, key := everyValidation, everyKey
	if e.Validation != nil {
		validation = strconv.Itoa(*e.Validation)
	}
	if e.Key != "" {
		key = keyMark + e.Key
	}
	return fmt.Sprintf("%s/%s/%s/ %s %s %s %s %s", e.Object.Kind.Kind, e.Object.Namespace, e.Object.Name,
		e.Until.Format(time.RFC3339), cmp.Or(e.Object.Kind.Group, coreGroup), validation, url.PathEscape(e.Owner), key)
}

// parseFields reads what follows the name in a row.
func parseFields(text string) (waiver Excuse, ok bool) {
	fields := strings.SplitN(text, " ", fieldsAfterName)
	if len(fields) < fieldsAfterName {
		return waiver, false
	}
	until, timeErr := time.Parse(time.RFC3339, fields[0])
	owner, ownerErr := url.PathUnescape(fields[3])
	waiver = Excuse{Until: until.UTC(), Owner: owner}
	if fields[1] != coreGroup {
		waiver.Object.Kind.Group = fields[1]
	}
	if fields[2] != everyValidation {
		index, err := strconv.Atoi(fields[2])
		if err != nil {
			return waiver, false
		}
		waiver.Validation = &index
	}
	if key, isLimited := strings.CutPrefix(fields[4], keyMark); isLimited {
		waiver.Key = key
	}
	return waiver, timeErr == nil && ownerErr == nil
}

// OwnRows is the expression that gives, in a policy with waivers, the rows that name a request's object or its owners.
const OwnRows = "variables." + rowsVariable

// OfOwnRows returns the waivers that OwnRows gave. They lack their object, which the policy has matched already.
func OfOwnRows(rows []string) (waivers []Excuse) {
	for _, row := range rows {
		if waiver, ok := parseFields(row); ok {
			waivers = append(waivers, waiver)
		}
	}
	return waivers
}

// OwnNames is the expression that gives, in a policy with waivers, the objects whose rows OwnRows gives. Each is its
// group and the start of its rows.
const OwnNames = "variables." + namesVariable

// OfOwnNames returns the objects that OwnNames gave.
func OfOwnNames(names [][]string) (objects []kinds.Identity) {
	for _, name := range names {
		if len(name) != 2 {
			continue
		}
		if parts := strings.Split(strings.TrimPrefix(name[1], "\n"), "/"); len(parts) == 4 {
			object := kinds.Identity{Kind: schema.GroupKind{Kind: parts[0]}, Namespace: parts[1], Name: parts[2]}
			if name[0] != coreGroup {
				object.Kind.Group = name[0]
			}
			objects = append(objects, object)
		}
	}
	return objects
}

// WaiversIn returns the waivers that were written into a policy.
func WaiversIn(p *admissionv1.ValidatingAdmissionPolicy) (waivers []Excuse) {
	for _, variable := range p.Spec.Variables {
		if !strings.HasPrefix(variable.Name, tableVariable) {
			continue
		}
		for line := range strings.SplitSeq(firstString(variable.Expression), "\n") {
			parts := strings.SplitN(line, "/", 4)
			if len(parts) < 4 {
				continue
			}
			if waiver, ok := parseFields(strings.TrimPrefix(parts[3], " ")); ok {
				waiver.Object.Kind.Kind, waiver.Object.Namespace, waiver.Object.Name = parts[0], parts[1], parts[2]
				waivers = append(waivers, waiver)
			}
		}
	}
	return waivers
}

// firstString returns the first string literal in an expression. In a _waiverTable variable, that literal holds the rows.
func firstString(source string) (first string) {
	tree, err := expr.Parse(source)
	if err != nil {
		return ""
	}
	expr.Walk(tree.Root(), func(node ast.Expr, _ []string) bool {
		if first == "" && node.Kind() == ast.LiteralKind {
			first, _ = node.AsLiteral().Value().(string)
		}
		return first == ""
	})
	return first
}

const (
	// CEL refuses an expression of more than 100,000 characters.
	maxPartBytes = 90_000
	// maxBytes leaves room for the rest of the policy in etcd's 1.5 MiB.
	maxBytes = 1 << 20
)

var escaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

// asStrings returns the waivers as CEL strings, in which each row follows a line break.
func asStrings(waivers []Excuse) (parts []string, err error) {
	lines, size := make([]string, len(waivers)), 0
	for i, waiver := range waivers {
		lines[i] = "\n" + escaper.Replace(waiver.row())
		size += len(lines[i])
	}
	if size > maxBytes {
		return nil, fmt.Errorf("its waivers take %d KiB, and at most %d fit; use shorter keys, or waive whole checks", size>>10, maxBytes>>10)
	}
	slices.Sort(lines)
	var part strings.Builder
	for i, line := range lines {
		part.WriteString(line)
		if part.Len() > maxPartBytes || i == len(lines)-1 {
			parts = append(parts, "'''"+part.String()+"\n'''")
			part.Reset()
		}
	}
	return parts, nil
}
