package enginetest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/ruletest"
)

const gatorGroup = "test.gatekeeper.sh"

type gatorSuite struct {
	Skip  bool        `json:"skip"`
	Tests []gatorTest `json:"tests"`
}

type gatorTest struct {
	Name       string      `json:"name"`
	Template   string      `json:"template"`
	Constraint string      `json:"constraint"`
	Expansion  string      `json:"expansion"`
	Skip       bool        `json:"skip"`
	Cases      []gatorCase `json:"cases"`
}

type gatorCase struct {
	Name       string           `json:"name"`
	Object     string           `json:"object"`
	Inventory  []string         `json:"inventory"`
	Skip       bool             `json:"skip"`
	Assertions []gatorAssertion `json:"assertions"`
}

type gatorAssertion struct {
	// Violations is a count, or yes or no, which YAML may have read as a boolean.
	Violations json.RawMessage `json:"violations"`
	// Message is a regular expression.
	Message string `json:"message"`
}

func readGator(path string, text []byte) (tests []Test, err error) {
	var suite gatorSuite
	if err := yaml.Unmarshal(text, &suite); err != nil || suite.Skip {
		return nil, err
	}
	if len(suite.Tests) == 0 {
		return nil, errors.New("a document has no tests")
	}
	for _, source := range suite.Tests {
		if source.Skip {
			continue
		}
		constraints, constraintErr := load(path, source.Constraint)
		templates, templateErr := load(path, source.Template)
		if err := cmp.Or(constraintErr, templateErr); err != nil {
			return nil, err
		}
		shared := Test{Needs: templates}
		for _, c := range source.Cases {
			if c.Skip {
				continue
			}
			// One case's inventory must not be seen by another.
			own, test := Test{Needs: templates}, &shared
			if len(c.Inventory) > 0 {
				test = &own
			}
			result := Result{Policy: constraints[0], Case: v1alpha1.TestCase{Name: source.Name + ", " + c.Name}}
			if source.Expansion != "" {
				result.Fault = "the test expands its object into others"
			} else if err := c.describe(&result.Case, path, test); err != nil {
				result.Fault = err.Error()
			}
			test.Results = append(test.Results, result)
			if test == &own {
				tests = append(tests, own)
			}
		}
		tests = append(tests, shared)
	}
	return tests, nil
}

func (g gatorCase) describe(c *v1alpha1.TestCase, path string, test *Test) (err error) {
	if c.Expect, err = expectationOf(g.Assertions); err != nil {
		return err
	}
	objects, objectErr := loadObjects(path, g.Object)
	inventory, inventoryErr := loadObjects(path, g.Inventory...)
	if err := cmp.Or(objectErr, inventoryErr); err != nil {
		return err
	}
	for _, stored := range inventory {
		if isNamespace(stored) { // CEL can read nothing else of an inventory.
			test.addNamespace(stored.GetName(), stored.GetLabels(), stored.GetAnnotations())
		}
	}
	object := objects[0]
	if object.GetKind() == "AdmissionReview" {
		return describeReview(c, object, test)
	}
	c.Object = raw(object)
	test.addNamespace(object.GetNamespace(), nil, nil)
	return nil
}

func describeReview(c *v1alpha1.TestCase, review Object, test *Test) error {
	var body struct {
		Request struct {
			Operation string                     `json:"operation"`
			UserInfo  authenticationv1.UserInfo  `json:"userInfo"`
			Object    *unstructured.Unstructured `json:"object"`
			OldObject *unstructured.Unstructured `json:"oldObject"`
		} `json:"request"`
	}
	if err := json.Unmarshal(raw(review).Raw, &body); err != nil {
		return fmt.Errorf("its AdmissionReview: %w", err)
	}
	request := body.Request
	object := cmp.Or(request.Object, request.OldObject)
	if object == nil {
		return errors.New("its AdmissionReview has no object")
	}
	c.Object, c.User, c.Groups = raw(object), request.UserInfo.Username, request.UserInfo.Groups
	if len(c.Groups) > 0 {
		c.User = cmp.Or(c.User, "someone")
	}
	if request.OldObject != nil {
		c.OldObject = new(raw(request.OldObject))
	}
	test.addNamespace(object.GetNamespace(), nil, nil)
	return setOperation(c, request.Operation)
}

// expectationOf keeps the verdict, and the first message that is plain text. A RuleTest doesn't count violations.
func expectationOf(assertions []gatorAssertion) (expected v1alpha1.TestExpectation, err error) {
	for _, assertion := range assertions {
		switch string(assertion.Violations) {
		case "0", "false", `"no"`:
			if assertion.Message == "" {
				return v1alpha1.TestExpectation{Verdict: ruletest.Pass}, nil
			}
		default:
			expected.Verdict = ruletest.Fail
			if !metacharacters.MatchString(assertion.Message) {
				expected.Message = cmp.Or(expected.Message, assertion.Message)
			}
		}
	}
	if expected.Verdict == "" {
		return expected, errors.New("its assertions don't say whether the object passes")
	}
	return expected, nil
}

// metacharacters leaves out the dot, which in a message nearly always stands for itself.
var metacharacters = regexp.MustCompile(`[\\^$*+?()\[\]{}|]`)
