package v1alpha1

// What vapmirror import writes on each object.
const (
	// ImportedFromAnnotation names the other engine's policy, as Kind.group/NAME or Kind.group/NAMESPACE/NAME.
	ImportedFromAnnotation = "vapmirror.io/imported-from"
	// ImportedRuleAnnotation names the rule within that policy, if its dialect has rules.
	ImportedRuleAnnotation = "vapmirror.io/imported-rule"
)
