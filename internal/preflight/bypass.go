package preflight

import (
	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
)

// addNoBypass evaluates a rule's no-bypass policy, and doesn't count it among those in force. Nearly nothing
// can fail it, so it must not pass for a policy that ran, or be named as one that no test covers.
func (b *builder) addNoBypass(d *definition, bindings []*binding) {
	if b.Half == v1alpha1.HalfSelfContained {
		return
	}
	p := policy.New(b.compilers, d, bindings)
	p.JudgesRequester = true
	b.noBypass = append(b.noBypass, p)
}

// NoBypass returns the policies that refuse the ways round the rules' lookups. They aren't among Policies.
func (e *Evaluator) NoBypass() []*policy.Policy { return e.noBypass }
