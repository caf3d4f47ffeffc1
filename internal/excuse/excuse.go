// Package excuse says which objects and which failures a waiver or an exception covers: in CEL for the API server, and
// in Go for a report that must name the excuse.
package excuse

import (
	"embed"
	"slices"
	"text/template"
	"time"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/celfile"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

//go:embed cel
var files embed.FS

var cel = celfile.New(files, template.FuncMap{
	"controllers": controllers, "withBuiltinCreators": withBuiltinCreators, "garbageCollector": garbageCollector,
	"lineages": func() []lineage { return lineages }, "scheduledSuffix": scheduledSuffix.String,
}, "cel/*.cel")

// Excuse lets one object fail for a while. A waiver is written into a policy, and an exception into a list.
type Excuse struct {
	Object kinds.Identity
	// Validation, if set, is the index of the only validation that is excused.
	Validation *int
	// Key, if set, limits the excuse to the keys that it covers when it is read as a list entry.
	Key   string
	Until time.Time
	// Owner is who is responsible for a waiver, or who made an exception.
	Owner string
	// Reason is why it was granted. A policy's rows don't hold it, so a waiver has one only if its file was read.
	Reason      string
	IsException bool
}

// AnyGroup stands in for the group in a waiver that names a custom kind without one. The real group is filled in when the
// waiver is paired with its rule or policy.
const AnyGroup = "*"

// OfExceptions returns a list's exceptions as excuses.
func OfExceptions(exceptions []v1alpha1.Exception) []Excuse {
	excuses := make([]Excuse, len(exceptions))
	for i, e := range exceptions {
		object := Object(kinds.Identity{Kind: e.GroupKind(), Namespace: e.Namespace, Name: e.Name})
		excuses[i] = Excuse{Object: object, Key: e.Key, Until: e.Until.UTC(), Owner: e.By, Reason: e.Reason, IsException: true}
	}
	return excuses
}

// Object returns the identity by which excuses name a request's object. It differs only for a Namespace: the API server
// sets such a request's namespace to the Namespace's own name, though the kind is cluster-scoped.
func Object(requested kinds.Identity) kinds.Identity {
	if requested.Kind == kinds.Namespaces.GroupKind() && requested.Namespace == requested.Name {
		requested.Namespace = ""
	}
	return requested
}

// Names reports whether the excuse is for an object.
func (e Excuse) Names(object kinds.Identity) bool {
	if e.Object.Namespace != object.Namespace || e.Object.Name != object.Name {
		return false
	}
	if e.IsException { // Only an exception may leave out the group of a kind that has one.
		return kinds.MayName(e.Object.Kind, object.Kind)
	}
	return e.Object.Kind.Kind == object.Kind.Kind && (e.Object.Kind.Group == AnyGroup || e.Object.Kind.Group == object.Kind.Group)
}

// Failure is what an object may need an excuse for.
type Failure struct {
	// Validation is nil if the policy failed as a whole.
	Validation *int
	// Key is the key that a lookup refused, and Match is how that lookup matches keys.
	Key   string
	Match v1alpha1.Match
}

// Covers reports whether the excuse is for a failure of the object that it names, whether or not it has ended.
func (e Excuse) Covers(failure Failure) bool {
	if e.Validation != nil && (failure.Validation == nil || *e.Validation != *failure.Validation) {
		return false
	}
	// A malformed key has no covering patterns, but a waiver still covers it if it is for every key or for exactly that
	// one.
	if !e.IsException && (e.Key == "" || e.Key == failure.Key) {
		return true
	}
	return slices.Contains(pattern.Covering(failure.Match, failure.Key), e.Key)
}

// Naming returns the excuses that are for one of some objects.
func Naming(excuses []Excuse, objects ...kinds.Identity) (own []Excuse) {
	for _, e := range excuses {
		if slices.ContainsFunc(objects, e.Names) {
			own = append(own, e)
		}
	}
	return own
}

// Deciding returns, of an object's excuses that cover a failure, the one that ends last. In a tie, the first wins.
func Deciding(own []Excuse, failure Failure) (deciding Excuse, found bool) {
	for _, e := range own {
		if e.Until.After(deciding.Until) && e.Covers(failure) {
			deciding, found = e, true
		}
	}
	return deciding, found
}

// Exceptions says which objects the exceptions of a lookup's list can name.
type Exceptions struct {
	// BuiltinGroups and CustomKinds, as Kind.group, are what an exception that names no group can mean.
	BuiltinGroups, CustomKinds []string
	// CoverRevivals lets a Deployment's exception cover the earlier ReplicaSet that its controller scales up.
	CoverRevivals bool
}

// NamesObject returns the CEL that says whether the exception `e`, a map of strings, is for the request's object.
func (e Exceptions) NamesObject() string { return cel.Fill("namesObject", e) }
