package rulerender

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/rule"
)

// stampRule writes on each of a rule's policies where it came from, and which others came with it.
func stampRule(r *rule.Rule, halves []rule.Bound) error {
	var names []string
	for _, bound := range halves {
		names = append(names, bound.Policy.Name)
	}
	for _, bound := range halves {
		metav1.SetMetaDataAnnotation(&bound.Policy.ObjectMeta, v1alpha1.PoliciesAnnotation, strings.Join(names, "\n"))
		if err := stampPolicy(bound.Policy, r.Document); err != nil {
			return err
		}
	}
	return nil
}

func stampPolicy(p *admissionv1.ValidatingAdmissionPolicy, source *manifest.Document) error {
	metav1.SetMetaDataAnnotation(&p.ObjectMeta, v1alpha1.FormatAnnotation, lookup.Format)
	metav1.SetMetaDataAnnotation(&p.ObjectMeta, v1alpha1.SpecDigestAnnotation, SpecDigest(p))
	return stampSource(&p.ObjectMeta, source)
}

// stampSource records the digest of a document's content, which its comments, its layout and its file's name don't change.
func stampSource(object *metav1.ObjectMeta, source *manifest.Document) error {
	var content map[string]any
	if err := source.Decode(&content); err != nil {
		return source.Errorf("", "%w", err)
	}
	metav1.SetMetaDataAnnotation(object, v1alpha1.SourceAnnotation, digest(content))
	return nil
}

// SpecDigest identifies a policy's spec. It is the same with and without the API server's defaults.
func SpecDigest(p *admissionv1.ValidatingAdmissionPolicy) string {
	p = p.DeepCopy()
	codec.Builtin().Default(p)
	return digest(p.Spec)
}

func digest(value any) string {
	text, _ := json.Marshal(value) // What was decoded from JSON, and a policy's spec, always encode.
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}
