package match

import (
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/importer/kyverno/logic"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// Kind is an item of a filter's kinds. Each part may be a wildcard.
type Kind struct {
	Group, Version, Name, Subresource string
}

// NoKind stands in a filter that is to select nothing.
const NoKind = "(none)"

var version = regexp.MustCompile(`^(v\d+((alpha|beta)\d+)?|\*)$`)

// ParseKind reads [[GROUP/]VERSION/]KIND[/SUBRESOURCE]. The subresource may also follow a dot.
func ParseKind(text string) (Kind, bool) {
	parts := strings.Split(text, "/")
	parts = append(parts[:len(parts)-1], strings.Split(parts[len(parts)-1], ".")...)
	switch {
	case len(parts) > 4 || parts[len(parts)-1] == "":
		return Kind{}, false
	case len(parts) == 1, len(parts) == 2 && (!version.MatchString(parts[0]) || parts[0] == "*" && parts[1] == strings.ToLower(parts[1])):
		parts = append([]string{"*", "*"}, parts...)
	case len(parts) < 4 && version.MatchString(parts[0]):
		parts = append([]string{"*"}, parts...)
	}
	parts = append(parts, "")
	return Kind{parts[0], parts[1], parts[2], parts[3]}, true
}

// Builtin returns the built-in kind that this one is taken to mean.
func (k Kind) Builtin() (kinds.Resource, bool) {
	if resource, ok := kinds.BuiltinByKind(k.Name); ok && logic.Covers(k.Group, resource.Group) {
		return resource, true
	}
	served := kinds.Builtin(kinds.Newest)
	if i := slices.IndexFunc(served, func(r kinds.Resource) bool { return r.Kind == k.Name && r.Group == k.Group }); i >= 0 {
		return served[i], true
	}
	return kinds.Resource{}, false
}

// Covers reports whether the kind selects objects of a given one.
func (k Kind) Covers(group, version, name string) bool {
	return logic.Covers(k.Group, group) && logic.Covers(k.Version, version) && logic.Covers(k.Name, name)
}

// Object returns the kind of the object that a request carries, or nothing if that isn't built in.
func (k Kind) Object() schema.GroupVersionKind {
	resource, ok := k.Builtin()
	switch {
	case !ok:
	case k.keepsKind():
		if !logic.HasWildcard(k.Version) {
			resource.Version = k.Version
		}
		return resource.GVK()
	case k.Subresource == "scale":
		return schema.GroupVersionKind{Group: "autoscaling", Version: "v1", Kind: "Scale"}
	case k.Subresource == "exec":
		return schema.GroupVersionKind{Version: "v1", Kind: "PodExecOptions"}
	}
	return schema.GroupVersionKind{}
}

// coversEphemeralContainers is true of every kind that covers Pods, whatever its subresource.
func (k Kind) coversEphemeralContainers() bool {
	return k.Covers("", "v1", "Pod")
}

func (k Kind) connects() bool {
	return slices.Contains([]string{"exec", "attach", "portforward", "proxy"}, k.Subresource)
}

// operations returns those of the wanted ones that can occur.
func (k Kind) operations(wanted []admissionv1.OperationType) []admissionv1.OperationType {
	return slices.DeleteFunc(slices.Clone(wanted), func(operation admissionv1.OperationType) bool {
		return k.Subresource != "*" && k.connects() != (operation == admissionv1.Connect)
	})
}

// Plurals holds the resource of each custom kind whose definition is known.
type Plurals map[schema.GroupKind]string

// of returns the resources of a kind, or nil if they aren't known. None is guessed: a wrong one would match nothing,
// and nobody would be told.
func (p Plurals) of(k Kind) []string {
	var plurals []string
	if resource, ok := k.Builtin(); ok {
		plurals = append(plurals, resource.Plural)
	}
	for kind, plural := range p {
		if kind.Kind == k.Name && logic.Covers(k.Group, kind.Group) {
			plurals = append(plurals, plural)
		}
	}
	slices.Sort(plurals)
	return slices.Compact(plurals)
}

// keepsKind reports whether a request for the subresource carries the kind of its parent.
func (k Kind) keepsKind() bool {
	return k.Subresource == "" || k.Subresource == "status" || k.Subresource == "ephemeralcontainers"
}

const subresource = "request.?subResource.orValue('')"

// test is true of a request for the kind. Unless subresources is set, no subresource but a Pod's ephemeral containers
// can reach it.
func (k Kind) test(plurals Plurals, subresources bool) logic.Bool {
	name := logic.Matches("request.kind.kind", k.Name)
	if known := plurals.of(k); subresources && known != nil {
		name = logic.In("request.resource.resource", known)
	}
	part := logic.Of(logic.Covers(k.Subresource, ""))
	if subresources {
		part = logic.Matches(subresource, k.Subresource)
	}
	if k.coversEphemeralContainers() {
		part = logic.Or(part, logic.In(subresource, []string{"ephemeralcontainers"}))
	}
	return logic.And(logic.Matches("request.resource.group", k.Group), logic.Matches("request.resource.version", k.Version), name, part)
}

// rule returns what sends the kind's requests to a policy, and whether it sends no others.
func (k Kind) rule(plurals Plurals) (rule admissionv1.Rule, isExact bool) {
	resources := plurals.of(k)
	isExact = resources != nil || k.Name == "*"
	if resources == nil {
		resources = []string{"*"}
	}
	widen := func(part string) string {
		if logic.HasWildcard(part) {
			isExact = isExact && part == "*"
			return "*"
		}
		return part
	}
	rule = admissionv1.Rule{APIGroups: []string{widen(k.Group)}, APIVersions: []string{widen(k.Version)}}
	for _, resource := range resources {
		if k.Subresource != "" {
			resource += "/" + widen(k.Subresource)
		}
		rule.Resources = append(rule.Resources, resource)
	}
	if k.Subresource == "" && k.coversEphemeralContainers() {
		rule.Resources = append(rule.Resources, "pods/ephemeralcontainers")
	}
	return rule, isExact
}
