package gatekeeper

import (
	"encoding/json"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

const (
	admissionTarget = "admission.k8s.gatekeeper.sh"
	celEngine       = "K8sNativeValidation"
)

type templateFile struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            struct {
		CRD struct {
			Spec struct {
				Names struct {
					Kind       string   `json:"kind"`
					ShortNames []string `json:"shortNames"`
				} `json:"names"`
				Validation struct {
					Schema *apiextensionsv1.JSONSchemaProps `json:"openAPIV3Schema"`
					Legacy *bool                            `json:"legacySchema"`
				} `json:"validation"`
			} `json:"spec"`
		} `json:"crd"`
		Targets []target `json:"targets"`
	} `json:"spec"`
	Status json.RawMessage `json:"status"`
}

type target struct {
	Target     string                      `json:"target"`
	Operations []admissionv1.OperationType `json:"operations"`
	Rego       string                      `json:"rego"`
	Libs       []string                    `json:"libs"`
	Code       []code                      `json:"code"`
}

type code struct {
	Engine string          `json:"engine"`
	Source json.RawMessage `json:"source"`
}

type celSource struct {
	Validations []struct {
		Expression        string `json:"expression"`
		Message           string `json:"message"`
		MessageExpression string `json:"messageExpression"`
	} `json:"validations"`
	FailurePolicy admissionv1.FailurePolicyType `json:"failurePolicy"`
	// Gatekeeper reads this field by the singular, and passes over matchConditions.
	MatchConditions []admissionv1.MatchCondition `json:"matchCondition"`
	Variables       []admissionv1.Variable       `json:"variables"`
	GenerateVAP     bool                         `json:"generateVAP"`
}

// template is what a Constraint takes from its ConstraintTemplate.
type template struct {
	celSource
	operations []admissionv1.OperationType
	parameters *apiextensionsv1.JSONSchemaProps
	// keepsUnknown says that a Constraint may have parameters that the schema lacks.
	keepsUnknown bool
}

// readTemplate takes the CEL, which Gatekeeper runs in preference to Rego if a template has both.
func readTemplate(document *manifest.Document) (*template, error) {
	var file templateFile
	if err := document.DecodeStrict(document.APIVersion, &file); err != nil {
		return nil, err
	}
	if len(file.Spec.Targets) != 1 || file.Spec.Targets[0].Target != admissionTarget {
		return nil, document.FieldErrorf("spec.targets", "must hold only the target %s", admissionTarget)
	}
	only, validation := file.Spec.Targets[0], file.Spec.CRD.Spec.Validation
	i := slices.IndexFunc(only.Code, func(c code) bool { return c.Engine == celEngine })
	if i < 0 {
		return nil, document.FieldErrorf("spec.targets[0]", "Rego can't be converted, and the template has no code for the engine %s", celEngine)
	}
	t := &template{parameters: validation.Schema, keepsUnknown: document.GroupVersionKind().Version != "v1"}
	if validation.Legacy != nil {
		t.keepsUnknown = *validation.Legacy
	}
	path := fmt.Sprintf("spec.targets[0].code[%d].source", i)
	unknown, err := kjson.UnmarshalStrict(only.Code[i].Source, &t.celSource)
	if err == nil && len(unknown) > 0 {
		err = unknown[0]
	}
	if err != nil {
		return nil, document.FieldErrorf(path, "%w", err)
	}
	if t.operations, err = operationsOf(only.Operations); err != nil {
		return nil, document.FieldErrorf("spec.targets[0].operations", "%w", err)
	}
	return t, nil
}

// operationsOf takes the webhook to hear of creates and updates, as it does by default, and of deletes if a template names them.
func operationsOf(named []admissionv1.OperationType) ([]admissionv1.OperationType, error) {
	if len(named) == 0 || slices.Contains(named, admissionv1.OperationAll) {
		usual := []admissionv1.OperationType{admissionv1.Create, admissionv1.Update}
		named = slices.Concat(usual, slices.DeleteFunc(slices.Clone(named), func(o admissionv1.OperationType) bool {
			return o == admissionv1.OperationAll || slices.Contains(usual, o)
		}))
	}
	for _, operation := range named {
		if operation != admissionv1.Create && operation != admissionv1.Update && operation != admissionv1.Delete {
			return nil, fmt.Errorf("%s can't be converted", operation)
		}
	}
	return named, nil
}
