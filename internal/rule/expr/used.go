package expr

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
)

// Used returns the variables that some validations need, themselves or through other variables.
func Used(variables []admissionv1.Variable, validations ...admissionv1.Validation) []admissionv1.Variable {
	needed := map[string]bool{}
	need := func(source string) {
		tree, err := Parse(source)
		if err != nil {
			return
		}
		for _, reference := range tree.References() {
			if reference.Path[0] == "variables" && len(reference.Path) > 1 {
				needed[reference.Path[1]] = true
			}
		}
	}
	for _, validation := range validations {
		need(validation.Expression)
		need(validation.MessageExpression)
	}
	for _, variable := range slices.Backward(variables) {
		if needed[variable.Name] {
			need(variable.Expression)
		}
	}
	return slices.DeleteFunc(variables, func(v admissionv1.Variable) bool { return !needed[v.Name] })
}

// PathsOf returns the paths that are read of one global or variable. The set may be nil.
func (s *ReadSet) PathsOf(name string) []Path {
	if s == nil || s.Field(name) == nil {
		return nil
	}
	return s.Field(name).Paths()
}

// Outside drops the paths that lie within one of the others.
func Outside(paths []Path, others ...Path) []Path {
	return slices.DeleteFunc(paths, func(path Path) bool {
		return slices.ContainsFunc(others, func(other Path) bool { return path.HasPrefix(other...) })
	})
}
