package source

import (
	"encoding/json"
	"errors"

	kjson "sigs.k8s.io/json"
)

// EmptyList is why a list that is written and empty isn't converted.
const EmptyList = "is empty; Kyverno takes that to match nothing, but drops it in the rules that it generates, so remove it or fill it"

// Conditions hold if one of Any does, unless Any is nil, and all of All do.
type Conditions struct {
	Any []Condition `json:"any"`
	All []Condition `json:"all"`
}

// Condition compares two values, in which text may be a variable.
type Condition struct {
	Key      any    `json:"key"`
	Operator string `json:"operator"`
	Value    any    `json:"value"`
	Message  string `json:"message"`
	Path     string `json:"-"`
}

// ParseConditions reads conditions in either form: with any and all, or as a bare list of which all must hold.
func ParseConditions(data json.RawMessage, path string) (Conditions, error) {
	var conditions Conditions
	if len(data) == 0 {
		return conditions, nil
	}
	var into any = &conditions
	allPath, separator := path+".all", "."
	if data[0] == '[' {
		into, allPath, separator = &conditions.All, path, ""
	}
	unknown, err := kjson.UnmarshalStrict(data, into, kjson.DisallowUnknownFields)
	if err != nil {
		return conditions, Faultf(path, "must be a list of conditions, or hold such lists under any and all")
	}
	if field, ok := errors.AsType[kjson.FieldError](errors.Join(unknown...)); ok {
		return conditions, Faultf(path+separator+field.FieldPath(), "unknown field")
	}
	if conditions.Any != nil && len(conditions.Any) == 0 {
		return conditions, Faultf(path+".any", EmptyList)
	}
	for i := range conditions.Any {
		conditions.Any[i].Path = Item(path+".any", i)
	}
	for i := range conditions.All {
		conditions.All[i].Path = Item(allPath, i)
	}
	return conditions, nil
}
