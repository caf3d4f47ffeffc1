package rule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/lookup"
)

func (c *checker) checkNamespaces() {
	match, before := &c.Spec.Match, len(c.faults)
	c.require(match.Namespaces == nil || len(match.Namespaces) > 0, "spec.match.namespaces", "is empty, so the rule would match nothing; leave it out to match every namespace")
	c.checkNamespaceNames("spec.match.namespaces", match.Namespaces)
	c.checkNamespaceNames("spec.match.excludeNamespaces", match.ExcludeNamespaces)
	c.require(!slices.Contains(match.ExcludeNamespaces, "*"), "spec.match.excludeNamespaces", "leaves out every namespace, so the rule would match nothing")
	_, err := metav1.LabelSelectorAsSelector(match.NamespaceSelector)
	c.require(err == nil, "spec.match.namespaceSelector", "%v", err)
	if len(c.faults) > before {
		return
	}
	// A name that is asked for and then left out would look checked to whoever reads the file.
	excluded := append(lookup.Names{metav1.NamespaceSystem}, match.ExcludeNamespaces...)
	for i, name := range match.Namespaces {
		c.require(!excluded.Cover(name), fmt.Sprintf("spec.match.namespaces[%d]", i), "can match nothing, since the rule leaves out %s", strings.Join(excluded, ", "))
	}
}

func (c *checker) checkNamespaceNames(path string, names []string) {
	for i, name := range names {
		itemPath := fmt.Sprintf("%s[%d]", path, i)
		prefix, isPattern := strings.CutSuffix(name, "*")
		switch {
		case strings.Contains(prefix, "*"):
			c.require(false, itemPath, "may have a * only at its end, as in shop-*")
		case isPattern:
			c.require(len(validation.IsDNS1123Label(prefix+"a")) == 0, itemPath, "can match nothing, since no namespace's name starts with %q", prefix)
		default:
			c.requireValid(validation.IsDNS1123Label(name), itemPath)
		}
	}
}

// CheckScope fails if, under these options, the rule can apply in no namespace.
func (r *Rule) CheckScope(options Options) error {
	switch {
	case r.canMatch(options):
		return nil
	case len(options.Namespaces) > 0:
		return r.Document.FieldErrorf("spec.match", "covers none of --namespaces %s, so the rule would match nothing", strings.Join(options.Namespaces, ","))
	case r.Spec.Match.NamespaceSelector != nil:
		return r.Document.FieldErrorf("spec.match.namespaceSelector", "can match nothing: it contradicts itself, or the namespaces that the rule names or leaves out")
	default:
		return r.Document.FieldErrorf("spec.match.namespaces", "can match nothing, since every rule leaves out the controller's namespace")
	}
}

// canMatch reports whether some name and some labels would put a namespace in the rule's scope.
func (r *Rule) canMatch(options Options) bool {
	selector, _ := metav1.LabelSelectorAsSelector(r.namespaces(options)) // A rule whose selector is invalid is refused when it is read.
	if selector == nil {
		return true // The options name no valid namespace, which the policy's own validation reports.
	}
	all, _ := selector.Requirements()
	for _, requirement := range all {
		key := requirement.Key()
		same := slices.DeleteFunc(slices.Clone(all), func(other labels.Requirement) bool { return other.Key() != key })
		if !r.canMeet(key, same) {
			return false
		}
	}
	return true
}

// canMeet reports whether one label can meet all the requirements on it.
func (r *Rule) canMeet(key string, requirements labels.Requirements) bool {
	isName := key == corev1.LabelMetadataName
	selector := labels.NewSelector().Add(requirements...)
	for _, requirement := range requirements {
		if requirement.Operator() == selection.In || requirement.Operator() == selection.Equals {
			return slices.ContainsFunc(requirement.ValuesUnsorted(), func(value string) bool {
				return selector.Matches(labels.Set{key: value}) && (!isName || r.namesCover(value))
			})
		}
	}
	// No requirement can name the value *, so it stands for any other. A namespace may lack any label but its name.
	return selector.Matches(labels.Set{key: "*"}) || !isName && selector.Matches(labels.Set{})
}

func (r *Rule) namesCover(namespace string) bool {
	match := r.Spec.Match
	return (len(match.Namespaces) == 0 || lookup.Names(match.Namespaces).Cover(namespace)) && !lookup.Names(match.ExcludeNamespaces).Cover(namespace)
}

func isPattern(name string) bool { return strings.HasSuffix(name, "*") }

// namespaces returns the selector of the namespaces that the rule applies in. It belongs in the policy and not in
// the binding: while its param's CRD is missing, a policy refuses all that it matches before it reads its bindings.
// It holds all that a selector can say, since a missing list refuses even where a match condition is false.
func (r *Rule) namespaces(options Options) *metav1.LabelSelector {
	match := r.Spec.Match
	selector := cmp.Or(match.NamespaceSelector.DeepCopy(), &metav1.LabelSelector{})
	require := func(operator metav1.LabelSelectorOperator, names []string) {
		requirement := metav1.LabelSelectorRequirement{Key: corev1.LabelMetadataName, Operator: operator, Values: slices.Compact(slices.Sorted(slices.Values(names)))}
		selector.MatchExpressions = append(selector.MatchExpressions, requirement)
	}
	excluded := append([]string{metav1.NamespaceSystem, cmp.Or(options.OperatorNamespace, v1alpha1.DefaultNamespace)}, match.ExcludeNamespaces...)
	require(metav1.LabelSelectorOpNotIn, slices.DeleteFunc(excluded, isPattern))
	if len(match.Namespaces) > 0 && !slices.ContainsFunc(match.Namespaces, isPattern) {
		require(metav1.LabelSelectorOpIn, match.Namespaces)
	}
	if len(options.Namespaces) > 0 {
		require(metav1.LabelSelectorOpIn, options.Namespaces)
	}
	return selector
}

// namesForCondition returns the names that the selector can't hold.
func (r *Rule) namesForCondition() (only, excluded []string) {
	if slices.ContainsFunc(r.Spec.Match.Namespaces, isPattern) {
		only = r.Spec.Match.Namespaces
	}
	return only, slices.DeleteFunc(slices.Clone(r.Spec.Match.ExcludeNamespaces), func(name string) bool { return !isPattern(name) })
}

// namespaceTest returns the CEL that tests the namespace `ns` against those names, or "" if there are none.
func (r *Rule) namespaceTest() string {
	var tests []string
	only, excluded := r.namesForCondition()
	if len(only) > 0 {
		tests = append(tests, nameTest(only))
	}
	if len(excluded) > 0 {
		tests = append(tests, "!"+nameTest(excluded))
	}
	return strings.Join(tests, " && ")
}

// recordNamespaces repeats those names in a policy's annotations, in place of any that the author gave.
func (r *Rule) recordNamespaces(policy *metav1.ObjectMeta) {
	only, excluded := r.namesForCondition()
	for annotation, names := range map[string][]string{lookup.NamespacesAnnotation: only, lookup.ExcludedNamespacesAnnotation: excluded} {
		delete(policy.Annotations, annotation)
		if len(names) > 0 {
			metav1.SetMetaDataAnnotation(policy, annotation, strings.Join(names, ","))
		}
	}
}
