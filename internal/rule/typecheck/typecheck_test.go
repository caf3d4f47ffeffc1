package typecheck

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

func newChecker(t testing.TB) *Checker {
	env, err := cel.NewEnv(cel.OptionalTypes(), ext.Strings(), ext.Lists(), ext.Sets(), ext.TwoVarComprehensions())
	require.NoError(t, err)
	c, err := New(env, Subject{Kinds: []reflect.Type{reflect.TypeFor[corev1.Pod]()}})
	require.NoError(t, err)
	c.Declare("pod", reflect.TypeFor[corev1.PodSpec]())
	c.Define("all", "variables.pod.containers + variables.pod.?initContainers.orValue([]) + variables.pod.?ephemeralContainers.orValue([])")
	c.Define("context", "variables.pod.?securityContext")
	return c
}

// selections are right as they stand, and must be refused once the field that is marked with $ is misspelt.
var selections = []string{
	"variables.pod.$hostNetwork",
	"has(variables.pod.$hostNetwork)",
	"variables.pod.?$hostNetwork.orValue(false)",
	"variables.pod['$hostNetwork']",
	"variables.pod[?'$hostNetwork'].hasValue()",
	"'$hostNetwork' in variables.pod",
	"variables.pod['containers'][0].$image",
	"variables.pod.?securityContext['seccompProfile'].$type.hasValue()",
	"variables.context.$runAsUser.orValue(0) > 0",
	"variables.context.orValue({}).?$runAsUser.hasValue()",
	"variables.context.orValue({'runAsUser': 0}).$runAsUser",
	"variables.context.optMap(s, s.$runAsUser).hasValue()",
	"variables.context.or(variables.all[0].?securityContext).$privileged",
	"(has(variables.pod.affinity) ? variables.pod.affinity : null).$nodeAffinity",
	"(has(variables.pod.affinity) ? {} : variables.pod.affinity).$nodeAffinity",
	"variables.all.all(c, has(c.$targetContainerName))",
	"variables.all.all(i, c, c.?ports.orValue([]).all(p, !has(p.$hostPort)))",
	"variables.all.filter(c, has(c.env)).map(c, c.env).flatten().exists(e, has(e.$valueFrom))",
	"variables.all.sortBy(c, c.name).transformList(i, c, c.?resources.orValue({})).all(r, has(r.$limits))",
	"variables.all.all(c, [?c.?livenessProbe, ?c.?readinessProbe].all(p, has(p.$httpGet)))",
	"([variables.context.orValue({})] + variables.all.map(c, c.?securityContext.orValue({}))).all(s, has(s.fsGroup) || has(s.$privileged))",
	"[variables.pod.containers, variables.pod.ephemeralContainers].all(l, l.all(c, has(c.$image)))",
	"variables.pod.volumes.all(v, size(v) == 2 && v.all(k, k != 'nfs') && !has(v.$hostPath))",
	"{'pod': variables.pod}.pod.$hostPID",
	"object.metadata.$labels.anything == oldObject.metadata.annotations['at/all']",
	"dyn(object).spec.?$hostNetwork.hasValue()",
	"[request.userInfo].all(u, has(u.$groups))",
}

func TestMisspeltFields(t *testing.T) {
	c := newChecker(t)
	for _, source := range selections {
		assert.Empty(t, c.Check(strings.Replace(source, "$", "", 1)), source)
		faults := c.Check(strings.Replace(source, "$", "x", 1))
		if assert.Len(t, faults, 1, source) {
			assert.Regexp(t, `^unknown field "x\w+"`, faults[0].Message, source)
		}
	}
}

// working are expressions that evaluate well, although a checker that takes objects for structs refuses most.
var working = []string{
	"dyn(variables.pod).?comesLater.hasValue() || has(dyn(dyn(object)).comesLater)",
	"(variables.pod.containers + dyn(object.spec).custom).all(c, has(c.custom))",
	"variables.pod.securityContext == {} || variables.pod.imagePullSecrets == [{'name': 'a'}]",
	"['hostPID', 'hostIPC'].all(f, !(f in variables.pod) || !variables.pod[f])",
	"variables.pod.nodeName != null && variables.pod.priority == 1.0 && variables.pod.priority in [1u]",
	"variables.pod.?priority.orValue('none') == 'none' || variables.pod.?nodeName.orValue(null) == null",
	"variables.all.all(c, c.resources.limits.cpu.endsWith('m') && c.livenessProbe.httpGet.port in [80] && c.livenessProbe.httpGet.port != 'http')",
	"variables.pod.exists(field, field.startsWith('host')) && object.all(field, value, value != null)",
	"variables.pod.containers[0] in variables.pod.ephemeralContainers",
	"type(variables.pod) == map && object.metadata.creationTimestamp.startsWith('2')",
	"variables.pod.volumes.map(v, v.filter(k, k != 'name')).all(l, sets.contains(['secret'], l))",
	"'%s and %s'.format([variables.pod.nodeName, variables.pod.securityContext])",
}

func TestWhatWorksIsAccepted(t *testing.T) {
	c := newChecker(t)
	for _, source := range working {
		assert.Empty(t, c.Check(source), source)
	}
}

func TestWrongTypes(t *testing.T) {
	c := newChecker(t)
	for _, source := range []string{
		"variables.pod.hostNetwork != 'true'",
		"variables.context.runAsUser.orValue(1) != '0'",
		"variables.context != true",
		"variables.pod.?hostNetwork.orValue('false') != 'true'",
		"'0' == variables.context.?runAsUser.orValue('')",
		"object.metadata.labels.safe != false",
		"!('regcred' in variables.pod.imagePullSecrets)",
		"variables.pod.containers.?image.hasValue()",
		"has(variables.pod.nodeName.zone)",
		"optional.none().value().?a['b'].map(x, variables.pod.?affinity.orValue({}))",
	} {
		faults := c.Check(source)
		if assert.Len(t, faults, 1, source) {
			assert.Contains(t, faults[0].Message, "has the wrong type", source)
		}
	}
}

// FuzzCheck looks for an expression on which a review panics or doesn't end.
func FuzzCheck(f *testing.F) {
	for _, source := range slices.Concat(selections, working) {
		f.Add(strings.Replace(source, "$", "", 1))
	}
	c := newChecker(f)
	f.Fuzz(func(t *testing.T, source string) {
		faults := c.Check(source)
		require.Len(t, c.Check(source), len(faults))
		for _, fault := range faults {
			require.LessOrEqual(t, fault.Offset, utf8.RuneCountInString(source))
		}
	})
}
