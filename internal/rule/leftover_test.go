package rule_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/rule"
)

func TestLeftoversWithoutTheRule(t *testing.T) {
	type policies = []*admissionv1.ValidatingAdmissionPolicy
	policy := func(name, listed string, created int64) *admissionv1.ValidatingAdmissionPolicy {
		return &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: metav1.ObjectMeta{
			Name: name, CreationTimestamp: metav1.NewTime(time.Unix(created, 0)),
			Labels:      map[string]string{v1alpha1.RuleLabel: "r", v1alpha1.HalfLabel: string(v1alpha1.HalfLookup)},
			Annotations: map[string]string{v1alpha1.PoliciesAnnotation: listed},
		}}
	}
	for name, c := range map[string]struct {
		installed policies
		left      string
	}{
		"one rendering":           {policies{policy("a", "a b", 1), policy("b", "a b", 2)}, ""},
		"one half":                {policies{policy("a", "a b", 1)}, ""},
		"an older release":        {policies{policy("a", "", 1), policy("b", "", 2)}, ""},
		"renamed since then":      {policies{policy("a", "", 1), policy("b", "b", 2)}, "a"},
		"removed":                 {policies{policy("a", "a", 1), policy("b", "a b", 2)}, "b"},
		"renamed and rolled back": {policies{policy("a", "a b", 1), policy("b", "a b", 1), policy("c", "a c", 2)}, "c"},
		"nothing shared":          {policies{policy("a", "a", 1), policy("b", "b", 2)}, "a"},
		"no telling which":        {policies{policy("a", "a", 1), policy("b", "b", 1)}, "a b"},
	} {
		var left []string
		for _, p := range rule.Leftovers(c.installed, nil) {
			left = append(left, p.Name)
		}
		assert.Equal(t, c.left, strings.Join(left, " "), name)
	}
}
