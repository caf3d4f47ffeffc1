package preflight

import (
	"slices"
	"strconv"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/preflight/policydoc"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
)

// assumeBindings binds a candidate that came without a binding: everywhere, with Deny, to each param
// of its kind among the candidates, or else to the params of its installed bindings.
func (b *builder) assumeBindings(d *definition, installed []*binding) []*binding {
	if _, readsShards := lookup.KindOf(d); readsShards {
		return b.assumeLookupBindings(d, installed)
	}
	var refs []*admissionv1.ParamRef
	shape, isPacked := packed.ShapeOfPolicy(d)
	if kind := d.Spec.ParamKind; kind != nil {
		for _, given := range b.candidates {
			shard, _ := packed.ParseName(given.GetName())
			if isPacked && shard.Shape != shape {
				continue
			}
			if given.GetObjectKind().GroupVersionKind() == policydoc.ParamGVK(kind) {
				refs = append(refs, &admissionv1.ParamRef{Name: given.GetName(), Namespace: given.GetNamespace(), ParameterNotFoundAction: new(admissionv1.DenyAction)})
			}
		}
	}
	if len(refs) == 0 {
		for _, bound := range installed {
			if bound.Spec.ParamRef != nil {
				refs = append(refs, bound.Spec.ParamRef)
			}
		}
	}
	if len(refs) == 0 && d.Spec.ParamKind != nil && b.Half != v1alpha1.HalfSelfContained {
		b.noticef("the policy %s has no binding, and was evaluated as if bound with Deny; no %s was given, so its params were null", d.Name, d.Spec.ParamKind.Kind)
	} else {
		b.noticef("the policy %s has no binding, and was evaluated as if bound with Deny", d.Name)
	}
	if len(refs) == 0 {
		refs = append(refs, nil)
	}
	var bindings []*binding
	for i, ref := range refs {
		name := d.Name
		if isPacked { // The findings of different shards are told apart by their bindings' names.
			name += "." + strconv.Itoa(i)
		}
		bindings = append(bindings, &binding{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
				PolicyName: d.Name, ParamRef: ref, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
			},
		})
	}
	return bindings
}

// assumeLookupBindings is assumeBindings for a rendered lookup, which needs a pair of bindings for each list.
func (b *builder) assumeLookupBindings(d *definition, installed []*binding) (bindings []*binding) {
	b.noticef("the policy %s has no binding, and was evaluated as if bound with Deny", d.Name)
	kind, _ := lookup.KindOf(d)
	var mirrors []string
	for _, fetched := range b.fetched {
		if fetched.Kind == kind {
			mirrors = append(mirrors, fetched.Name)
		}
	}
	for _, object := range b.candidates {
		place, isList := published.PlaceOf(object)
		if configMap, isConfigMap := object.(*corev1.ConfigMap); isConfigMap && place.Form == published.Sharded {
			place.Kind = param.KindOf(configMap)
		}
		if isList && place.Kind == kind {
			mirrors = append(mirrors, place.Name)
		}
	}
	if len(mirrors) == 0 {
		for _, bound := range installed {
			if mirror, _, selects := param.SelectedBy(bound); selects {
				mirrors = append(mirrors, mirror)
			} else if ref := bound.Spec.ParamRef; ref != nil && ref.Name != "" { // It is bound to a plain list.
				mirrors = append(mirrors, ref.Name)
			}
		}
	}
	template := binding{
		ObjectMeta: metav1.ObjectMeta{Name: d.Name},
		Spec:       admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: d.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
	}
	if len(mirrors) == 0 {
		return []*binding{&template} // The coverage says that it selects no list.
	}
	slices.Sort(mirrors)
	for i, mirror := range slices.Compact(mirrors) {
		if i > 0 {
			template.Name = d.Name + "-" + strconv.Itoa(i)
		}
		bindings = append(bindings, lookup.Bind(&template, mirror, lookup.NamespaceOf(d))...)
	}
	return bindings
}
