package policy

import (
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission/plugin/cel"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// Likeness is a key for caching a policy's answers. If two objects of a built-in kind have the same Likeness, the
// policy gives the same answer when one user creates either.
type Likeness struct {
	policy          *Policy
	resource        kinds.Resource
	namespace, name string
	digest          digest
}

// LikenessOf returns an object's Likeness, or false if the policy reads too much of it to compare.
func (p *Policy) LikenessOf(resource kinds.Resource, object metav1.Object) (Likeness, bool) {
	facts := expr.Facts{Create: true, Group: resource.Group, Resource: resource.Plural}
	reads, _ := p.reads.Get(readsKey{facts: facts}, func() (*expr.ReadSet, error) { return p.scope().ReadsFor(facts, p.expressions...), nil })
	read := newDigester()
	defer read.release()
	ok := !reads.Whole
	if ofObject := reads.Field(cel.ObjectVarName); ok && ofObject != nil {
		ok = read.addTyped(reflect.ValueOf(object), ofObject)
	}
	if ok && p.selectsLabels {
		ok = read.addTyped(reflect.ValueOf(object.GetLabels()), whole)
	}
	return Likeness{p, resource, object.GetNamespace(), object.GetName(), read.sum()}, ok
}
