// Package kyverno converts Kyverno's validating policies and their exceptions.
//
// Each rule first becomes a draft, which says the same for either family of policies, and the draft is then written as a
// plain policy or as a SplitRule. What Kyverno does was taken from its code, where that differs from its manual.
package kyverno

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/importer/converted"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/match"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/source"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// Kyverno's API groups: that of ClusterPolicy, and that of the policies in CEL.
const (
	ruleGroup = "kyverno.io"
	celGroup  = "policies.kyverno.io"
)

// otherJobs says what the kinds do that no admission policy can, with or without "Namespaced" before their name.
var otherJobs = map[string]string{
	"MutatingPolicy":        "changes objects",
	"GeneratingPolicy":      "generates objects",
	"ImageValidatingPolicy": "verifies the signatures of images",
	"DeletingPolicy":        "deletes objects",
	"CleanupPolicy":         "deletes objects",
	"ClusterCleanupPolicy":  "deletes objects",
}

// conversion is the work on one policy.
type conversion struct {
	converted.Policy
	options    converted.Options
	plurals    match.Plurals
	exceptions []*manifest.Document
}

// Convert gives one outcome for each of Kyverno's policies among the documents. It also reads their PolicyExceptions,
// and CustomResourceDefinitions for the resources of custom kinds.
func Convert(documents []*manifest.Document, options converted.Options) []converted.Policy {
	plurals := pluralsOf(documents)
	exceptions := slices.DeleteFunc(slices.Clone(documents), func(d *manifest.Document) bool { return d.Kind != "PolicyException" })
	var policies []converted.Policy
	for _, document := range documents {
		c := &conversion{Policy: converted.Policy{Source: document}, options: options, plurals: plurals, exceptions: exceptions}
		switch group, kind := document.GroupVersionKind().Group, strings.TrimPrefix(document.Kind, "Namespaced"); {
		case group == ruleGroup && (kind == "ClusterPolicy" || kind == "Policy"):
			c.convertRules()
		case group == celGroup && kind == "ValidatingPolicy":
			c.convertValidating()
		case (group == ruleGroup || group == celGroup) && otherJobs[kind] != "":
			c.fail(source.Faultf("kind", "a %s %s, which a validating policy can't", document.Kind, otherJobs[kind]))
		default:
			continue
		}
		if len(c.Faults) > 0 {
			c.Parts, c.Notes = nil, nil
		}
		policies = append(policies, c.Policy)
	}
	return policies
}

func pluralsOf(documents []*manifest.Document) match.Plurals {
	plurals := match.Plurals{}
	for _, document := range documents {
		var definition struct {
			Spec struct {
				Group string `json:"group"`
				Names struct {
					Kind   string `json:"kind"`
					Plural string `json:"plural"`
				} `json:"names"`
			} `json:"spec"`
		}
		if document.Kind == "CustomResourceDefinition" && document.Decode(&definition) == nil && definition.Spec.Names.Plural != "" {
			plurals[schema.GroupKind{Group: definition.Spec.Group, Kind: definition.Spec.Names.Kind}] = definition.Spec.Names.Plural
		}
	}
	return plurals
}

// placed gives a fault the file and line of its field.
func placed(document *manifest.Document, err error) error {
	if fault, ok := errors.AsType[*source.Fault](err); ok {
		return document.FieldErrorf(fault.Path, "%s", fault.Reason)
	}
	return err
}

// fail records a fault of the policy, unless it is nil or known, and reports whether there was one.
func (c *conversion) fail(err error) bool {
	if err == nil {
		return false
	}
	err = placed(c.Source, err)
	if !slices.ContainsFunc(c.Faults, func(known error) bool { return known.Error() == err.Error() }) {
		c.Faults = append(c.Faults, err)
	}
	return true
}

func (c *conversion) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(c.Notes, note) {
		c.Notes = append(c.Notes, note)
	}
}

// decode reads a document strictly, if it has one of the versions whose meaning is known.
func decode(document *manifest.Document, into any, versions ...string) error {
	if !slices.Contains(versions, document.GroupVersionKind().Version) {
		return document.FieldErrorf("apiVersion", "only these versions are converted: %s", strings.Join(versions, ", "))
	}
	return document.DecodeStrict(document.APIVersion, into)
}

// namespace returns the only namespace that the policy judges, or "" if it is for the whole cluster.
func (c *conversion) namespace() string {
	if c.Source.Kind != "Policy" && !strings.HasPrefix(c.Source.Kind, "Namespaced") {
		return ""
	}
	if c.Source.Namespace == "" {
		c.fail(source.Faultf("metadata.namespace", "is missing, and a %s judges only its own namespace", c.Source.Kind))
	}
	return c.Source.Namespace
}
