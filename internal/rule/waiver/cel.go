package waiver

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
	"github.com/vapmirror/vapmirror/internal/rule/stamp"
)

// This file writes the CEL variables that find a request's waivers. A variable is evaluated only when it is
// read, so a request that passes its checks pays nothing for them.

const (
	variablePrefix  = "_waiver"
	tablePrefix     = "_waiverTable"
	ownRowsVariable = "_waiverRows"
	// inForceVariable holds the request's waivers that haven't ended, each as the list of a row's fields.
	// In a lookup, those that are limited to one cause are in ofCausesVariable instead.
	inForceVariable  = "_waivers"
	ofCausesVariable = "_waiversOfCauses"
)

// A create of a subresource, such as an eviction, doesn't get its time from the server.
const metadata = `request.operation == 'UPDATE' || request.operation == 'CREATE' && request.?subResource.orValue('') == '' ?
dyn(object).?metadata.orValue({}) : {}`

// owners gives the object's controller as [group, kind, name]. Anyone can write an owner reference, so it
// counts only in a request from the user that acts for that kind of owner.
func owners(creators []string) string {
	for _, kind := range workload.Kinds {
		for _, username := range []string{kind.Username(), user.KubeControllerManager} {
			creators = append(creators, kind.Kind+"."+kind.Group+"="+username)
		}
	}
	return `variables._waiverMetadata.?ownerReferences.orValue([]).filter(o, o.?controller.orValue(false) == true).map(o,
  [string(o.apiVersion).contains('/') ? string(o.apiVersion).split('/')[0] : '', string(o.kind), string(o.name)]).filter(o,
  request.operation == 'UPDATE' && request.userInfo.username == ` + expr.Quote(garbageCollector) + ` ||
  o[1] + '.' + o[0] + '=' + request.userInfo.username in ` + expr.List(creators) + `)`
}

var garbageCollector = workload.ControllerUsername("generic-garbage-collector")

// step leads from a Pod's owner to the owner's owner, which a policy can't read. The controller of the latter
// gives the former its own name, a dash and a suffix.
type step struct {
	fromGroup, from, toGroup, to string
	// label is the Pod's label that holds the suffix. Without one it is a scheduledSuffix.
	label string
}

// A CronJob names a Job by its time, in minutes since 1970.
var scheduledSuffix = regexp.MustCompile(`-[0-9]{8,}$`)

var steps = []step{
	{"apps", "ReplicaSet", "apps", "Deployment", appsv1.DefaultDeploymentUniqueLabelKey},
	{"apps", "ReplicaSet", workload.Rollout.Group, workload.Rollout.Kind, workload.RolloutHashLabel},
	{"batch", "Job", "batch", "CronJob", ""},
}

func (s step) cel() string {
	fits := "o[2].matches('" + scheduledSuffix.String() + "')"
	if s.label != "" {
		fits = fmt.Sprintf("o[2].substring(o[2].lastIndexOf('-') + 1) == variables._waiverMetadata.?labels[?%s].orValue('/')", expr.Quote(s.label))
	}
	return fmt.Sprintf(`variables._waiverOwners.filter(o, o[0] == %s && o[1] == %s && o[2].contains('-') &&
  %s).map(o,
  [%s, %s, o[2].substring(0, o[2].lastIndexOf('-'))])`, expr.Quote(s.fromGroup), expr.Quote(s.from), fits, expr.Quote(s.toGroup), expr.Quote(s.to))
}

// names gives the object and its owners, each as the group and the start of the rows that would name it.
func names() string {
	all := []string{
		"[[string(request.kind.group), string(request.kind.kind), string(variables._waiverMetadata.?name.orValue(''))]]",
		"variables._waiverOwners",
	}
	for _, s := range steps {
		all = append(all, s.cel())
	}
	// A request for a Namespace has that Namespace as its own, though the kind is cluster-scoped.
	return "(" + strings.Join(all, " +\n") + `).map(o, [o[0] == '' ? '` + coreGroup + `' : string(o[0]),
  '\n' + string(o[1]) + '/' + (o[0] == '' && o[1] == 'Namespace' ? '' : string(request.?namespace.orValue(''))) + '/' + string(o[2]) + '/ '])`
}

// search gives the rest of each of a table's lines that names the object or an owner, joined by line breaks.
func search(table string) string {
	return "variables._waiverNames.map(n, " + table + `.split(n[1]).filter(rest, rest != '' && !rest.startsWith('\n')).map(rest,
  rest.split('\n', 2)[0]).filter(row, row.split(' ')[1] == string(n[0])).join('\n')).join('\n')`
}

// times gives the time stamps that a waiver must outlast, and none if the request doesn't show its time. An update that
// doesn't may still be covered if it changes nothing, or comes from a controller and leaves the template as it is.
func times() string {
	controllers := []string{user.KubeControllerManager, garbageCollector}
	for _, kind := range workload.Kinds {
		controllers = append(controllers, kind.Username())
	}
	return `oldObject == null ? [variables._waiverMetadata.creationTimestamp] :
size(variables._waiverOwners) > 0 || request.userInfo.username in ` + expr.List(controllers) + ` &&
  dyn(object).?spec.?template == dyn(oldObject).?spec.?template ||
!(` + rule.ChangesMoreThanRemovingFinalizers + `) ||
` + stamp.IncludesServers + ` ?
variables._waiverMetadata.?managedFields.orValue([]).filter(m, has(m.time)).map(m, m.time) : []`
}

// searchVariables find the request's rows, and its times.
func searchVariables(tables, creators []string) []admissionv1.Variable {
	all := []admissionv1.Variable{
		{Name: "_waiverMetadata", Expression: metadata},
		{Name: "_waiverOwners", Expression: owners(slices.Clone(creators))},
		{Name: "_waiverNames", Expression: names()},
	}
	var found []string
	for i, table := range tables {
		name := tablePrefix + strconv.Itoa(i)
		all, found = append(all, admissionv1.Variable{Name: name, Expression: search(table)}), append(found, "variables."+name)
	}
	return append(all,
		admissionv1.Variable{Name: ownRowsVariable, Expression: "(" + strings.Join(found, ` + '\n' + `) + `).split('\n').filter(row, row != '')`},
		admissionv1.Variable{Name: "_waiverTimes", Expression: times()},
	)
}

// inForce returns a variable of the request's waivers that haven't ended, and of which `w` meets a condition.
// earliest is a list of times that the request can't be older than.
func inForce(name, condition, earliest string) admissionv1.Variable {
	return admissionv1.Variable{Name: name, Expression: OwnRows + ".map(row, row.split(' ', " + strconv.Itoa(rowFields) + ")).filter(w, " + condition + ` &&
  size(variables._waiverTimes) > 0 && (variables._waiverTimes + ` + earliest + `).all(t, timestamp(t) < timestamp(w[0])))`}
}

// wrapping is what a waiver puts around one of a policy's expressions.
type wrapping struct {
	before, after string
}

func (w wrapping) around(source string) string { return w.before + expr.Group(source) + w.after }

func (w wrapping) strip(source string) string {
	rest, begins := strings.CutPrefix(source, w.before+"(")
	if inner, ends := strings.CutSuffix(rest, ")"+w.after); begins && ends {
		return strings.TrimSpace(inner)
	}
	return source
}

func aroundValidation(index int) wrapping {
	return wrapping{after: fmt.Sprintf(" ||\nvariables.%s.exists(w, w[2] in ['%s', '%d'])", inForceVariable, everyValidation, index)}
}

// inLookup holds, by the name of a lookup's variable, what takes the waived keys out of it.
var inLookup = map[string]wrapping{
	"checked": {before: "variables." + inForceVariable + ".exists(w, w[4] == '" + everyKey + "') ? [] :\n"},
	"wanted":  {after: ".filter(k,\n  !variables." + inForceVariable + ".exists(w, w[4].substring(1) == k.key || w[4].substring(1) in k.patterns))"},
}

// aroundCause takes, out of the keys that one of a lookup's validations refuses, those for which just that one is waived.
func aroundCause(index int) wrapping {
	return wrapping{after: fmt.Sprintf(`.filter(k, !variables.%s.exists(w, w[2] == '%d' &&
  (w[4] == '%s' || w[4].substring(1) == dyn(k).key || w[4].substring(1) in dyn(k).?patterns.orValue([]))))`, ofCausesVariable, index, everyKey)}
}
