package v1alpha1

// The annotations by which render says where a policy came from.
const (
	// SourceAnnotation is the digest of the rule, or of the plain policy or binding, that an object was rendered from.
	SourceAnnotation = "vapmirror.io/source"
	// SpecDigestAnnotation is the digest of the policy's spec as it was rendered, which reveals a later edit.
	SpecDigestAnnotation = "vapmirror.io/spec-digest"
	// PoliciesAnnotation lists all the policies that the rule had when this one was rendered, one per line.
	PoliciesAnnotation = "vapmirror.io/policies"
)
