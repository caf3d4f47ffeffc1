package variable

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
)

// Names gives strings of the request a variable, so that CEL which reads one several times stays short.
type Names struct {
	// Taken are the policy's other variables.
	Taken, Added []admissionv1.Variable
}

var wordPattern = regexp.MustCompile(`[A-Za-z0-9]+`)

// name returns the variable for an expression. It is called after the field that the expression ends in.
func (n *Names) name(expression, field string, isOld bool) string {
	if i := slices.IndexFunc(n.Added, func(v admissionv1.Variable) bool { return v.Expression == expression }); i >= 0 {
		return "variables." + n.Added[i].Name
	}
	base := "new"
	if isOld {
		base = "old"
	}
	for _, word := range wordPattern.FindAllString(field[strings.LastIndex(field, "/")+1:], -1) {
		base += strings.ToUpper(word[:1]) + word[1:]
	}
	name := base
	for i := 2; slices.ContainsFunc(slices.Concat(n.Taken, n.Added), func(v admissionv1.Variable) bool { return v.Name == name }); i++ {
		name = fmt.Sprint(base, i)
	}
	n.Added = append(n.Added, admissionv1.Variable{Name: name, Expression: expression})
	return "variables." + name
}

// Naming returns a scope whose operands read the objects' strings through variables, if it has Names.
func (s Scope) Naming() Scope {
	s.isNaming = s.Names != nil
	return s
}

// named returns an expression for the place's string, or the variable that holds it.
func (p place) named(expression string) string {
	if p.names == nil || len(p.fields) == 0 {
		return expression
	}
	return p.names.name(expression, p.fields[len(p.fields)-1], p.isOld)
}
