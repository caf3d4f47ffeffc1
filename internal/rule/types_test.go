package rule_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/rule"
)

func TestTypes(t *testing.T) {
	resources := func(groups, names string) string {
		return fmt.Sprintf("{resourceRules: [{apiGroups: [%s], apiVersions: ['*'], resources: [%s]}]}", groups, names)
	}
	const workloads = "{workloads: true}"
	const knative = "{workloads: true, workloadKinds: [{group: serving.knative.dev, kind: Service, resource: services}]}"
	for _, c := range []struct{ match, check, want string }{
		{workloads, "!variables.podSpec.?hostNetwrok.orValue(false)", `r.yaml:7:36: spec.selfContained[0].expression: unknown field "hostNetwrok" of PodSpec; did you mean "hostNetwork"?`},
		{workloads, "!has(variables.podMetadata.lables)", `"lables" of ObjectMeta`},
		{workloads, "variables.podSpec.?hostNetwork.orValue(false) != 'true'", "has the wrong type"},
		{workloads, "variables.images.all(image, image != true)", "has the wrong type"},
		{workloads, "!has(variables.podSpec.hostnameOverride)", ""}, // It came after the oldest version,
		{workloads, "!has(variables.podSpec.workloadRef)", ""},      // and this one went before the newest.
		{workloads, "!has(variables.podSpec.containerConcurrency)", `"containerConcurrency"`},
		{knative, "!has(variables.podSpec.containerConcurrency) && !has(object.spec.traffic)", ""},
		{knative, "!has(variables.podSpec.hostNetwrok)", `"hostNetwrok"`},

		{workloads, "has(object.spec.replicas) || has(object.spec.schedule) || has(object.template) || has(object.spec.strategy.canary)", ""},
		{workloads, "has(object.spec.replicaz)", `"replicaz"`},
		{workloads, "has(oldObject.spec.template.spec.hostNetwrok)", `"hostNetwrok"`},
		{workloads, "has(namespaceObject.metadata.lables)", "lables"},
		{workloads, "authorizer.requestResource.check('get').allowed() && variables.now > timestamp(object.metadata.creationTimestamp)", ""},
		{resources("''", "services, configmaps"), "has(object.spec.externalIPs) || has(object.data)", ""},
		{resources("''", "services, configmaps"), "has(object.spec.externalIps)", `did you mean "externalIPs"?`},
		{resources("''", "secrets"), "object.data.all(k, object.data[k].startsWith('ey'))", ""},
		{resources("autoscaling", "'*'"), "has(object.spec.metrics) || has(object.spec.targetCPUUtilizationPercentage)", ""},
		{resources("'', apps", "pods, deployments"), "has(dyn(object).spec.templat)", `"templat"`},
		{resources("apps", "'*'"), "has(object.spec.schedule)", `"schedule"`},
		{resources("''", "pods/eviction"), "has(object.deleteOptions)", ""},
		{resources("'', networking.istio.io", "services, virtualservices"), "has(object.spec.hosts)", ""},
		{resources("'*'", "'*'"), "has(object.anything)", ""},
		{resources("'*'", "'*'"), "has(object.metadata.anotations)", `"anotations"`},

		{workloads, "size([?variables.podSpec.serviceAccountName]) > 0", "r.yaml:7:18: spec.selfContained[0].expression: does not compile: an entry that is marked with ? must have an optional type"},
		{workloads, "size({?'a': object.a}) > 0", "an entry that is marked with ? must have an optional type"},
		{workloads, "size({b'a': 1}) > 0", "does not compile: a map's key can't be bytes"},
	} {
		err := parseRule(fmt.Sprintf("  match: %s\n  selfContained:\n  - expression: %q\n", c.match, c.check))
		if c.want == "" {
			assert.NoError(t, err, c.check)
		} else {
			assert.ErrorContains(t, err, c.want, c.check)
		}
	}
}

func TestTypesOfEveryExpression(t *testing.T) {
	err := parseRule(`  match: {workloads: true}
  variables:
  - {name: all, expression: "variables.podSpec.containers + variables.podSpec.?ephemeralContainers.orValue([])"}
  - {name: contexts, expression: "variables.all.map(c, c.?securityContext.orValue({}))"}
  - {name: bad, expression: "variables.contexts.exists(s, has(s.one))"}
  - {name: metadata, expression: namespaceObject.metadata}
  - {name: panics, expression: "[?variables.podSpec.nodeName]"}
  keys: variables.all.map(c, c.two)
  selfContained:
  - {expression: "true", messageExpression: "string(variables.all[0].three)"}
  lookup: {mirror: m, expression: "entry.anything == variables.metadata.four"}
`)
	for _, want := range []string{
		`spec.variables[2].expression: unknown field "one" of SecurityContext`,
		`spec.variables[4].expression: does not compile: an entry that is marked with ?`,
		`spec.keys: unknown field "two"`,
		`spec.selfContained[0].messageExpression: unknown field "three"`,
		`spec.lookup.expression: unknown field "four"`,
	} {
		assert.ErrorContains(t, err, want)
	}
}

func parseRule(spec string) error {
	const head = "apiVersion: vapmirror.io/v1alpha1\nkind: SplitRule\nmetadata: {name: r}\nspec:\n"
	_, err := rule.Parse(manifest.Parse("r.yaml", []byte(head+spec))[0], kinds.Oldest)
	return err
}
