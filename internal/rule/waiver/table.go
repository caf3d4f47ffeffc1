package waiver

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// Row is a waiver as a policy holds it. A policy's rows are the lines of a text, which the API server
// compiles and searches much faster than a list or a map:
//
//	KIND/NAMESPACE/NAME/ UNTIL GROUP VALIDATION OWNER KEY
//
// No name has a slash, so no object can pass for the start of another's line.
type Row struct {
	kinds.Identity
	Until time.Time
	Owner string
	// validation is an index, or everyValidation. An empty key stands for every key.
	validation, key string
}

const (
	everyValidation = "*"
	// A key follows keyMark, so that none can be mistaken for everyKey.
	everyKey, keyMark = "-", "="
	coreGroup         = "core"
	// rowFields is the number of fields after the name.
	rowFields = 5
)

func (r Row) String() string {
	key := everyKey
	if r.key != "" {
		key = keyMark + r.key
	}
	return fmt.Sprintf("%s/%s/%s/ %s %s %s %s %s", r.Kind.Kind, r.Namespace, r.Name,
		r.Until.Format(time.RFC3339), cmp.Or(r.Kind.Group, coreGroup), r.validation, url.PathEscape(r.Owner), key)
}

// parseFields reads what follows the name in a line.
func parseFields(text string) (row Row, ok bool) {
	fields := strings.SplitN(text, " ", rowFields)
	if len(fields) < rowFields {
		return row, false
	}
	until, timeErr := ParseTime(fields[0])
	owner, ownerErr := url.PathUnescape(fields[3])
	row = Row{Until: until, Owner: owner, validation: fields[2]}
	if fields[1] != coreGroup {
		row.Kind.Group = fields[1]
	}
	if key, limited := strings.CutPrefix(fields[4], keyMark); limited {
		row.key = key
	}
	return row, timeErr == nil && ownerErr == nil
}

// RowsOf returns the waivers that were written into a policy.
func RowsOf(p *policy) (found []Row) {
	for _, variable := range p.Spec.Variables {
		parts := strings.Split(variable.Expression, "\n"+quotes)
		if !strings.HasPrefix(variable.Name, tablePrefix) || len(parts) < 2 {
			continue
		}
		for line := range strings.SplitSeq(unescaper.Replace(parts[0]), "\n") {
			name := strings.SplitN(line, "/", 4)
			if len(name) < 4 {
				continue
			}
			if row, ok := parseFields(strings.TrimPrefix(name[3], " ")); ok {
				row.Identity = kinds.Identity{Kind: schema.GroupKind{Group: row.Kind.Group, Kind: name[0]}, Namespace: name[1], Name: name[2]}
				found = append(found, row)
			}
		}
	}
	return found
}

// OwnRows is the expression that gives, in a policy with waivers, those that name a request's object or its owners.
const OwnRows = "variables." + ownRowsVariable

// Deciding returns, of the rows that OwnRows gave, the one that excuses a failure for longest.
func Deciding(own []string, validation int, key string, match v1alpha1.Match) (deciding Row, found bool) {
	for _, text := range own {
		if row, ok := parseFields(text); ok && row.covers(validation, key, match) && row.Until.After(deciding.Until) {
			deciding, found = row, true
		}
	}
	return deciding, found
}

func (r Row) covers(validation int, key string, match v1alpha1.Match) bool {
	return (r.validation == everyValidation || r.validation == strconv.Itoa(validation)) &&
		(r.key == "" || r.key == key || slices.Contains(pattern.Covering(match, key), r.key))
}

const quotes = "'''"

var (
	escaper   = strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	unescaper = strings.NewReplacer(`\\`, `\`, `\'`, `'`)
)

const (
	// CEL refuses an expression of more than 100,000 characters.
	maxTableBytes = 90_000
	// maxBytes leaves room for the rest of the policy in etcd's 1.5 MiB.
	maxBytes = 1 << 20
)

// tables returns the rows as CEL texts, in which each line follows a line break.
func tables(rows []Row) (texts []string, err error) {
	lines, size := make([]string, len(rows)), 0
	for i, row := range rows {
		lines[i] = "\n" + escaper.Replace(row.String())
		size += len(lines[i])
	}
	if size > maxBytes {
		return nil, fmt.Errorf("its waivers take %d KiB, and at most %d fit; use shorter keys, or waive whole checks", size>>10, maxBytes>>10)
	}
	slices.Sort(lines)
	var text strings.Builder
	for i, line := range lines {
		if text.WriteString(line); text.Len() > maxTableBytes || i == len(lines)-1 {
			texts = append(texts, quotes+text.String()+"\n"+quotes)
			text.Reset()
		}
	}
	return texts, nil
}
