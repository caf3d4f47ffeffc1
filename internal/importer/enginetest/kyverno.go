package enginetest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/ruletest"
)

// kyvernoTest is a kyverno-test.yaml. Its strings are paths.
type kyvernoTest struct {
	Policies       []string          `json:"policies"`
	Resources      []string          `json:"resources"`
	Exceptions     []string          `json:"exceptions"`
	ParamResources []string          `json:"paramResources"`
	Variables      string            `json:"variables"`
	UserInfo       string            `json:"userinfo"`
	Values         kyvernoValues     `json:"values"`
	Results        []kyvernoResult   `json:"results"`
	Checks         []json.RawMessage `json:"checks"`

	requester struct {
		UserInfo     authenticationv1.UserInfo `json:"userInfo"`
		Roles        []string                  `json:"roles"`
		ClusterRoles []string                  `json:"clusterRoles"`
	}
}

type kyvernoResult struct {
	Policy    string   `json:"policy"`
	Rule      string   `json:"rule"`
	Result    string   `json:"result"`
	Operation string   `json:"operation"`
	Resources []string `json:"resources"`
}

type kyvernoValues struct {
	Global   map[string]any `json:"globalValues"`
	Policies []struct {
		Name      string        `json:"name"`
		Rules     []namedValues `json:"rules"`
		Resources []namedValues `json:"resources"`
	} `json:"policies"`
	NamespaceSelectors []struct {
		Name   string            `json:"name"`
		Labels map[string]string `json:"labels"`
	} `json:"namespaceSelector"`
	Namespaces   []corev1.Namespace `json:"namespaces"`
	Subresources []any              `json:"subresources"`
}

type namedValues struct {
	Name   string         `json:"name"`
	Values map[string]any `json:"values"`
}

// kyvernoVerdicts count an error as a failure, since admission refuses the request for either.
var kyvernoVerdicts = map[string]string{"pass": ruletest.Pass, "skip": ruletest.Pass, "fail": ruletest.Fail, "warn": ruletest.Fail, "error": ruletest.Fail}

func readKyverno(path string, text []byte) ([]Test, error) {
	var source kyvernoTest
	err := yaml.Unmarshal(text, &source)
	if err == nil && len(source.Results)+len(source.Checks) == 0 {
		err = errors.New("it has no results")
	}
	if err == nil && source.Variables != "" {
		err = decodeFile(beside(path, source.Variables), &source.Values)
	}
	if err == nil && source.UserInfo != "" {
		err = decodeFile(beside(path, source.UserInfo), &source.requester)
	}
	if err != nil {
		return nil, err
	}
	var test Test
	policies, policiesErr := load(path, source.Policies...)
	objects, objectsErr := loadObjects(path, source.Resources...)
	exceptions, exceptionsErr := load(path, source.Exceptions...)
	params, paramsErr := loadObjects(path, source.ParamResources...)
	if err := cmp.Or(policiesErr, objectsErr, exceptionsErr, paramsErr); err != nil {
		return nil, err
	}
	test.Needs, test.State = exceptions, params
	for _, n := range source.Values.Namespaces {
		test.addNamespace(n.Name, n.Labels, n.Annotations)
	}
	for _, n := range source.Values.NamespaceSelectors {
		test.addNamespace(n.Name, n.Labels, nil)
	}
	for _, object := range objects {
		// Kyverno's CLI takes every object to have a namespace. We know better only of the built-in kinds.
		if resource, _, known := kinds.History(object.GroupVersionKind()); !known || resource.Namespaced {
			object.SetNamespace(cmp.Or(object.GetNamespace(), "default"))
		}
	}
	for _, result := range source.Results {
		source.addResults(&test, result, policies, objects)
	}
	for i := range source.Checks {
		test.Results = append(test.Results, Result{Case: v1alpha1.TestCase{Name: fmt.Sprintf("checks[%d]", i)}, Fault: "it asserts on Kyverno's own response"})
	}
	return []Test{test}, nil
}

// addResults adds a result for each object that is named. As in Kyverno's CLI, an object's kind plays no part in that.
func (k *kyvernoTest) addResults(test *Test, source kyvernoResult, policies []*manifest.Document, objects []Object) {
	name := source.Policy[strings.LastIndex(source.Policy, "/")+1:]
	i := slices.IndexFunc(policies, func(d *manifest.Document) bool { return d.Name == name })
	if i < 0 {
		test.Results = append(test.Results, Result{Case: v1alpha1.TestCase{Name: source.Policy}, Fault: "none of the test's policies has that name"})
		return
	}
	add := func(object Object) {
		result := Result{Policy: policies[i], Rule: source.Rule}
		result.Case.Name = strings.TrimPrefix(source.Rule+", "+object.GetKind()+" "+object.GetName(), ", ")
		if err := k.describe(&result.Case, source, name, object.DeepCopy(), test); err != nil {
			result.Fault = err.Error()
		}
		test.Results = append(test.Results, result)
	}
	if len(source.Resources) == 0 {
		for _, object := range objects {
			add(object)
		}
	}
	for _, wanted := range source.Resources {
		named := slices.DeleteFunc(slices.Clone(objects), func(o Object) bool {
			return wanted != o.GetName() && wanted != cmp.Or(o.GetNamespace(), "default")+"/"+o.GetName()
		})
		if len(named) == 0 {
			test.Results = append(test.Results, Result{Policy: policies[i], Case: v1alpha1.TestCase{Name: wanted}, Fault: "none of the test's resources has that name"})
		}
		for _, object := range named {
			add(object)
		}
	}
}

// describe fills in the request and the verdict, or says what in the test has no counterpart in a request.
func (k *kyvernoTest) describe(c *v1alpha1.TestCase, source kyvernoResult, policy string, object Object, test *Test) error {
	values := k.Values.of(policy, source.Rule, object.GetName())
	if namespace, given := values["request.namespace"].(string); given && object.GetNamespace() != "" {
		object.SetNamespace(namespace)
	}
	operation, _ := values["request.operation"].(string)
	delete(values, "request.namespace")
	delete(values, "request.operation")
	c.Expect.Verdict = kyvernoVerdicts[source.Result]
	switch {
	case c.Expect.Verdict == "":
		return fmt.Errorf("the result %q is unknown", source.Result)
	case len(values) > 0:
		return fmt.Errorf("the test sets the variable %s, and a case can only describe a request", slices.Min(slices.Collect(maps.Keys(values))))
	case len(k.Values.Subresources) > 0:
		return errors.New("the test is about a subresource; write a case for it by hand")
	case len(k.requester.Roles)+len(k.requester.ClusterRoles) > 0:
		return errors.New("the test gives the user roles, which a request doesn't show")
	}
	c.Object, c.User = raw(object), k.requester.UserInfo.Username
	c.Groups = k.requester.UserInfo.Groups
	if len(c.Groups) > 0 {
		c.User = cmp.Or(c.User, "someone")
	}
	test.addNamespace(object.GetNamespace(), nil, nil)
	return setOperation(c, cmp.Or(source.Operation, operation))
}

// setOperation makes an update one that changes nothing, unless the case has its old object.
func setOperation(c *v1alpha1.TestCase, operation string) error {
	switch admissionv1.OperationType(operation) {
	case "", admissionv1.Create:
		c.OldObject = nil
	case admissionv1.Update:
		c.OldObject = cmp.Or(c.OldObject, new(c.Object))
	case admissionv1.Delete:
		c.Operation, c.OldObject = admissionv1.Delete, nil
	default:
		return fmt.Errorf("the operation is %s; write a case for it by hand", operation)
	}
	return nil
}

// of returns the variables that are set for one rule and one object.
func (v kyvernoValues) of(policy, rule, object string) map[string]any {
	values := map[string]any{}
	maps.Copy(values, v.Global)
	for _, p := range v.Policies {
		if p.Name != policy {
			continue
		}
		for _, r := range p.Rules {
			if authored(r.Name) == authored(rule) {
				maps.Copy(values, r.Values)
			}
		}
		for _, r := range p.Resources {
			if r.Name == object {
				maps.Copy(values, r.Values)
			}
		}
	}
	return values
}
