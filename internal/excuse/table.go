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
	rowsVariable   = "_waiverRows"
	// inForceVariable holds the request's waivers that haven't ended. In a lookup, those that are limited to one
	// cause are in ofCausesVariable instead.
	inForceVariable  = "_waivers"
	ofCausesVariable = "_waiversOfCauses"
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

// search returns the variables that find the rows which apply to a request, and the time stamps to compare their ends
// with.
func (t Table) search() []admissionv1.Variable {
	variables := cel.Variables(t, "_waiverMetadata", "_waiverOwners", "_waiverNames")
	for i, part := range t.parts {
		variables = append(variables, admissionv1.Variable{Name: tableVariable + strconv.Itoa(i), Expression: cel.Fill(tableVariable, part)})
	}
	return slices.Concat(variables, cel.Variables(t.parts, rowsVariable), cel.Variables(t, "_waiverTimes"))
}

// inForce fills the slots of a variable that holds those of a request's waivers which haven't ended and meet a condition.
type inForce struct {
	// Condition is about the waiver `w`, and Earliest is a list of times that the request can't be older than. Both are CEL.
	Condition, Earliest string
}

func (f inForce) as(name string) admissionv1.Variable {
	return admissionv1.Variable{Name: name, Expression: cel.Fill("inForce", f)}
}

// LookupVariables returns the variables that a lookup's slots for waivers read. earliest is the CEL of a list of times
// that the request can't be older than.
func (t Table) LookupVariables(earliest string) []admissionv1.Variable {
	if len(t.Rows) == 0 {
		return nil
	}
	return append(t.search(), inForce{"w[2] == '*'", earliest}.as(inForceVariable), inForce{"w[2] != '*'", earliest}.as(ofCausesVariable))
}

// CoversEveryKey returns the CEL that says whether a waiver is for the whole lookup.
func (Table) CoversEveryKey() string { return cel.Fill("coversEveryKey", nil) }

// WithoutKeys returns a CEL filter to append to a list of keys. It drops the keys that a waiver covers.
func (Table) WithoutKeys() string { return cel.Fill("withoutKeys", nil) }

// WithoutKeysFor takes the CEL of the keys that one of a lookup's validations refuses. It adds a filter that drops those
// covered by a waiver which is limited to that validation.
func (t Table) WithoutKeysFor(validation int, keys string) string {
	if !slices.ContainsFunc(t.Rows, func(row Excuse) bool { return row.Validation != nil && *row.Validation == validation }) {
		return keys
	}
	return "(" + keys + ")" + cel.Fill("withoutKeysFor", validation)
}
