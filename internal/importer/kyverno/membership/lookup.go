// Package membership finds where a policy asks whether a value of the request is among those of other objects, and
// says that as a lookup and its mirror's source.
package membership

import (
	"fmt"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// Lookup demands that every key is in a list, or that none is.
type Lookup struct {
	// Keys is CEL that gives a list of strings.
	Keys    string
	List    v1alpha1.ListKind
	Message string
	Source  v1alpha1.KubernetesSource
	Select  v1alpha1.Selection
}

func listKind(mustBeListed bool) v1alpha1.ListKind {
	if mustBeListed {
		return v1alpha1.KindAllowlist
	}
	return v1alpha1.KindDenylist
}

// InConfigMap is a lookup in one value of a ConfigMap, which holds a list of strings in JSON. A mirror can't decode JSON,
// so it takes what stands between the quotes, and fails on a text for which that would be wrong.
func InConfigMap(namespace, name, field, keys string, mustBeListed bool) Lookup {
	text := "body.data[" + expr.Quote(field) + "]"
	items := fmt.Sprintf(`%[1]s.matches(r'^\s*\[\s*("[^"\\]*"\s*(,\s*"[^"\\]*"\s*)*)?\]\s*$')`+"\n"+
		`? dyn(%[1]s.split('"').transformList(i, part, i %% 2 == 1, part))`+"\n"+
		`: dyn('not a list of strings in JSON')`, text)
	return Lookup{
		Keys: keys, List: listKind(mustBeListed),
		Source: v1alpha1.KubernetesSource{APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace, Name: name},
		Select: v1alpha1.Selection{Items: v1alpha1.Expression(items)},
	}
}
