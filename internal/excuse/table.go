package excuse

import (
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

const (
	// variablePrefix starts the name of every variable that waivers add to a policy.
	variablePrefix = "_waiver"
	tableVariable  = "_waiverTable"
	namesVariable  = "_waiverNames"
	rowsVariable   = "_waiverRows"
	// inForceVariable holds the request's waivers that haven't ended. In a lookup, those that are limited to one
	// cause are in ofCausesVariable instead.
	inForceVariable  = "_waivers"
	ofCausesVariable = "_waiversOfCauses"
	// claimedVariable holds, in a lookup, those that the request's stamps don't show to have ended. doubtedVariable holds
	// those of them that may have ended all the same.
	claimedVariable = "_waiversClaimed"
	doubtedVariable = "_waiversDoubted"
)

// Table is the waivers of one policy, ready to be rendered. The zero value stands for a policy that was given no Waivers file.
type Table struct {
	Rows []Excuse
	// Creators are the users that act for custom kinds, as Kind.group=USER.
	Creators []string
	// count is the number of waivers, as Annotate writes it. parts are the rows as CEL strings, each short enough for one
	// expression.
	count string
	parts []string
}

// NewTable returns the table of some waivers. One waiver may take several rows, so count says how many there are.
func NewTable(rows []Excuse, count int, creators []string) (Table, error) {
	parts, err := asStrings(rows)
	return Table{Rows: rows, Creators: creators, count: strconv.Itoa(count), parts: parts}, err
}

// Annotate records on a policy that it was rendered with the table.
func (t Table) Annotate(policy *metav1.ObjectMeta) {
	if t.count == "" {
		return
	}
	metav1.SetMetaDataAnnotation(policy, v1alpha1.WaiversAnnotation, t.count)
	delete(policy.Annotations, v1alpha1.WaiverCreatorsAnnotation)
	if len(t.Rows) > 0 && len(t.Creators) > 0 {
		policy.Annotations[v1alpha1.WaiverCreatorsAnnotation] = strings.Join(t.Creators, "\n")
	}
}

// WaiversWereGiven reports whether a policy was rendered with a Waivers file, even an empty one.
func WaiversWereGiven(p *admissionv1.ValidatingAdmissionPolicy) bool {
	return p.Annotations[v1alpha1.WaiversAnnotation] != ""
}

// HasWaivers reports whether a policy holds any.
func HasWaivers(p *admissionv1.ValidatingAdmissionPolicy) bool {
	return slices.ContainsFunc(p.Spec.Variables, func(v admissionv1.Variable) bool { return v.Name == rowsVariable })
}

// IsIn reports whether a policy holds just these waivers.
func (t Table) IsIn(p *admissionv1.ValidatingAdmissionPolicy) bool {
	own, err := asStrings(WaiversIn(p))
	return err == nil && slices.Equal(own, t.parts)
}

// search returns the variables that find the rows which apply to a request.
func (t Table) search() []admissionv1.Variable {
	variables := cel.Variables(t, "_waiverMetadata", "_waiverOwners", namesVariable)
	for i, part := range t.parts {
		variables = append(variables, admissionv1.Variable{Name: tableVariable + strconv.Itoa(i), Expression: cel.Fill(tableVariable, part)})
	}
	return slices.Concat(variables, cel.Variables(t.parts, rowsVariable), cel.Variables(t, "_waiverNeedsNoTime"))
}

// LookupVariables returns the variables that a lookup's slots for waivers read. They read its variable stamps. honours is
// the CEL that says whether the waiver `w`, which those don't show to have ended, is in force.
func (t Table) LookupVariables(honours string) []admissionv1.Variable {
	if len(t.Rows) == 0 {
		return nil
	}
	inForce := admissionv1.Variable{Name: inForceVariable, Expression: cel.Fill("ofLookup", honours)}
	return slices.Concat(t.search(), cel.Variables(nil, claimedVariable), []admissionv1.Variable{inForce}, cel.Variables(honours, ofCausesVariable, doubtedVariable))
}

// AnyIsClaimed returns the CEL that says whether a request has a waiver that its stamps don't show to have ended.
func (Table) AnyIsClaimed() string { return "size(variables." + claimedVariable + ") > 0" }

// CoversEveryKey returns the CEL that says whether a waiver is for the whole lookup.
func (Table) CoversEveryKey() string { return cel.Fill("coversEveryKey", nil) }

// In the rest, covers is the CEL that says whether the entry `p` covers the key `k`.

// WithoutKeys returns a CEL filter to append to a list of keys. It drops the keys that a waiver covers.
func (Table) WithoutKeys(covers string) string { return cel.Fill("withoutKeys", covers) }

// IsDoubted returns the CEL that says whether the key `k` has a waiver which may have ended.
func (Table) IsDoubted(covers string) string { return cel.Fill("isDoubted", covers) }

// limited fills the slots of the filter for one validation.
type limited struct {
	Validation int
	Covers     string
}

// WithoutKeysFor takes the CEL of the keys that one of a lookup's validations refuses. It adds a filter that drops those
// covered by a waiver which is limited to that validation.
func (t Table) WithoutKeysFor(validation int, keys, covers string) string {
	if !slices.ContainsFunc(t.Rows, func(row Excuse) bool { return row.Validation != nil && *row.Validation == validation }) {
		return keys
	}
	return "(" + keys + ")" + cel.Fill("withoutKeysFor", limited{validation, covers})
}
