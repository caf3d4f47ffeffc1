// Package membership finds where a policy asks whether a value of the request is among those of other objects, and
// says that as a lookup and its mirror's source.
package membership

import (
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

// InConfigMap is a lookup in one value of a ConfigMap, which holds a list of strings in JSON. Kyverno reads any other text as
// one pattern, so that must fail the poll: each sum fails for a value of another type.
func InConfigMap(namespace, name, field, keys string, mustBeListed bool) Lookup {
	items := "(json.decode(body.data[" + expr.Quote(field) + "]) + []).map(key, key + '')"
	return Lookup{
		Keys: keys, List: listKind(mustBeListed),
		Source: v1alpha1.KubernetesSource{APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace, Name: name},
		Select: v1alpha1.Selection{Items: v1alpha1.Expression(items)},
	}
}
