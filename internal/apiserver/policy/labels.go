package policy

import (
	"context"
	"fmt"

	"k8s.io/apiserver/pkg/admission"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// lacksLabels makes a request undecided, and says so, if unknown labels of its namespace decide whether the policy applies.
func (p *Policy) lacksLabels(ctx context.Context, request *Request) bool {
	attributes := request.Attributes
	namespace := attributes.GetNamespace()
	if p.NeedsLabelsOf == nil || namespace == "" || !p.NeedsLabelsOf(namespace) {
		return false
	}
	// The server reads the labels of a Namespace that is being written from the request itself.
	bringsLabels := attributes.GetResource() == kinds.Namespaces.GVR() && attributes.GetOperation() != admission.Delete
	if bringsLabels || !request.View.Cache.LacksNamespace(ctx, namespace) {
		return false
	}
	request.View.Undecided(fmt.Errorf("the policy %s selects namespaces by their labels, and the namespace %s is neither in the input nor in the state; give its manifest, or a snapshot",
		p.Definition.Name, namespace))
	return true
}
