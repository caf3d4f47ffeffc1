package oncall

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

// Form is the form in which a policy reads a mirror's list.
type Form string

// The values of Form.
const (
	// FormShards is the head and the shards, which rendered rules read.
	FormShards Form = "Shards"
	// FormList is the Allowlist or the Denylist.
	FormList Form = "List"
	// FormConfigMap is the ConfigMap that the mirror's spec names.
	FormConfigMap Form = "ConfigMap"
	// FormPacked is the shards that an earlier release wrote. Nothing keeps them current.
	FormPacked Form = "Packed"
)

// Dependent is a policy that reads a mirror's list.
type Dependent struct {
	// Rule is empty for a policy that wasn't rendered from one.
	Rule    string                         `json:"rule,omitempty"`
	Policy  string                         `json:"policy"`
	Actions []admissionv1.ValidationAction `json:"actions"`
	Reads   Form                           `json:"reads"`
	// FreezesAt is when the lease of packed shards ends, if they could be read.
	FreezesAt *metav1.Time `json:"freezesAt,omitempty"`

	bindings []string
}

// dependents returns, by a mirror's name, the policies that read its list in any form.
func (c *Client) dependents(ctx context.Context, mirrors []*v1alpha1.InventoryMirror) (map[string][]Dependent, error) {
	policies, err := getAll[admissionv1.ValidatingAdmissionPolicy](ctx, c, kinds.Policies)
	if err != nil {
		return nil, err
	}
	bindings, err := getAll[admissionv1.ValidatingAdmissionPolicyBinding](ctx, c, kinds.Bindings)
	if err != nil {
		return nil, err
	}
	dependents := map[string][]Dependent{}
	for _, p := range slices.DeleteFunc(policies, param.IsKeepAlive) {
		bound := map[string][]*admissionv1.ValidatingAdmissionPolicyBinding{}
		for _, b := range bindings {
			if b.Spec.PolicyName == p.Name {
				for _, name := range mirrorsRead(p, b, mirrors) {
					bound[name] = append(bound[name], b)
				}
			}
		}
		for name, own := range bound {
			dependents[name] = append(dependents[name], c.dependent(ctx, p, own))
		}
	}
	return dependents, nil
}

func mirrorsRead(p *admissionv1.ValidatingAdmissionPolicy, b *admissionv1.ValidatingAdmissionPolicyBinding, mirrors []*v1alpha1.InventoryMirror) (names []string) {
	if name := lint.MirrorOf(p, b); name != "" {
		return []string{name}
	}
	kind, takesList := lint.TakesList(p)
	for _, m := range mirrors {
		selectsList := takesList && kind == m.Spec.List.OrDefault() && lint.Names(b, "", m.Name, nil)
		target := m.Spec.ConfigMap
		selectsConfigMap := target != nil && lint.TakesConfigMap(p) && lint.Names(b, target.Namespace, target.Name, nil)
		if selectsList || selectsConfigMap {
			names = append(names, m.Name)
		}
	}
	return names
}

// dependent describes a policy by its bindings to one mirror, of which there is at least one.
func (c *Client) dependent(ctx context.Context, p *admissionv1.ValidatingAdmissionPolicy, bindings []*admissionv1.ValidatingAdmissionPolicyBinding) Dependent {
	d := Dependent{Rule: p.Labels[v1alpha1.RuleLabel], Policy: p.Name, Reads: FormConfigMap}
	for _, b := range bindings {
		d.Actions, d.bindings = append(d.Actions, b.Spec.ValidationActions...), append(d.bindings, b.Name)
	}
	slices.Sort(d.Actions)
	d.Actions = slices.Compact(d.Actions)

	_, takesList := lint.TakesList(p)
	_, _, selectsParams := param.SelectedBy(bindings[0])
	_, namesPackedShard := packed.RefOfBinding(bindings[0])
	switch {
	case takesList:
		d.Reads = FormList
	case selectsParams:
		d.Reads = FormShards
	case namesPackedShard:
		d.Reads, d.FreezesAt = FormPacked, c.packedLease(ctx, bindings[0].Spec.ParamRef)
	}
	return d
}

// packedLease returns the end of a packed shard's lease, which all shards of its list share. It returns nil if the shard
// can't be read: the rule must be rendered again either way.
func (c *Client) packedLease(ctx context.Context, ref *admissionv1.ParamRef) *metav1.Time {
	shard, err := get[corev1.ConfigMap](ctx, c, kinds.ConfigMaps, ref.Namespace, ref.Name)
	if err != nil {
		return nil
	}
	header, err := packed.Header(shard)
	if err != nil {
		return nil
	}
	return &header.ValidUntil
}

// leftBehind returns those of a mirror's dependents that read its list in a form which is not kept current.
func leftBehind(m *v1alpha1.InventoryMirror, dependents []Dependent) []Dependent {
	return slices.DeleteFunc(slices.Clone(dependents), func(d Dependent) bool {
		return d.Reads != FormPacked && (d.Reads != FormList || !isOutgrown(m))
	})
}

// isOutgrown reports whether a policy reads the mirror's Allowlist or Denylist, and the list is too long for one.
func isOutgrown(m *v1alpha1.InventoryMirror) bool {
	return condition(m, v1alpha1.ConditionOutgrown).Reason == reasonTooLong
}
