package apiserver

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/plugin/pkg/admission/security/podsecurity"

	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// SubmitRendered is Submit for a document that may hold unknown values. Findings that only their stand-ins cause are
// left out of the answer.
func (e *Evaluator) SubmitRendered(ctx context.Context, submission Submission) Outcome {
	document, filled := submission.Document, e.fillIn(ctx, submission.Document)
	submission.Document, submission.unknown = cmp.Or(filled.small, document), filled.unknown
	if submission.Previous != nil {
		submission.Previous = cmp.Or(e.fillIn(ctx, submission.Previous).small, submission.Previous)
	}
	outcome := e.Submit(ctx, submission)
	outcome.rendered = document.Rendered != nil
	if filled.unknown == nil {
		return outcome
	}
	other := outcome
	if filled.large != nil {
		submission.Document = filled.large
		other = e.Submit(ctx, submission)
		outcome.alternative = other.Object
	}
	// A stand-in can stop the request before any policy runs, as when two keys of a list become equal. That is no fault
	// of the object, but none of it has been judged, so the refusal becomes an error.
	for i, finding := range outcome.Findings {
		if outcome.Object == nil && finding.Severity == report.SeverityDeny && strings.Contains(finding.Message, manifest.StandIn) {
			outcome.Findings[i].Severity = report.SeverityError
			outcome.Findings[i].Hint = manifest.StandIn + " stands for a value that can't be known"
		}
	}
	// A CRD's CEL rules, and the checks of an update against the stored object, blame the parent of the field that they
	// read.
	outcome.leaveOutUnknown(filled.unknown, other.Findings, outcome.Update || !codec.IsBuiltin(document.GroupVersionKind()))
	outcome.unknown = filled.unknown
	for _, u := range document.Rendered.Unknown {
		object := report.Object{Kind: document.Kind, Namespace: outcome.Namespace, Name: document.Name}
		outcome.Gaps = append(outcome.Gaps, report.Gap{
			Grade: report.LeftOut, About: report.AboutStep, What: object.String() + " " + expr.Path(u.Path).Field(),
			Reason: "the value depends on " + u.Cause + ", so it was neither validated nor followed as a reference",
		})
	}
	return outcome
}

// leaveOutUnknown drops the findings, other than policies', that a stand-in may have caused. others are the findings
// for the same object with other stand-ins. With blamesParents, a finding about a parent of an unknown value is dropped
// too.
func (a *Answer) leaveOutUnknown(unknown []manifest.Unknown, others []report.Finding, blamesParents bool) {
	isAbout := func(finding report.Finding) bool {
		return slices.ContainsFunc(unknown, func(u manifest.Unknown) bool {
			path := expr.Path(u.Path)
			isAbove := blamesParents && finding.Stage == report.StageValidation && path.IsWithin(finding.Path)
			return isAbove || expr.IsWithin(finding.Path, path.Field())
		})
	}
	// An enum, such as a Service's type, decides which of its sibling fields may be set. Collect the parents of the
	// unknown enums.
	var enumParents []string
	for _, finding := range a.Findings {
		if dot := strings.LastIndex(finding.Path, "."); dot > 0 && strings.Contains(finding.Message, `Unsupported value: "`+manifest.StandIn) {
			enumParents = append(enumParents, finding.Path[:dot])
		}
	}
	a.Findings = slices.DeleteFunc(slices.Clone(a.Findings), func(finding report.Finding) bool {
		if finding.Stage == report.StagePolicy || finding.Stage == report.StageWebhook || finding.Severity == report.SeverityError {
			return false
		}
		if finding.Stage == report.StageDecode { // Every stand-in decodes, but a field's own name may be unknown.
			return strings.Contains(finding.Path, manifest.StandIn)
		}
		// Pod Security's message may hold a stand-in just because it quotes the name of the Pod or of a container, so
		// that proves nothing.
		if finding.Plugin == podsecurity.PluginName {
			return slices.ContainsFunc(unknown, isPodSecurityEnum) || !slices.ContainsFunc(others, func(other report.Finding) bool { return other.Plugin == finding.Plugin })
		}
		isRuledOut := strings.Contains(finding.Message, ": Forbidden") || strings.Contains(finding.Message, "may only be")
		return strings.Contains(finding.Message, manifest.StandIn) || isAbout(finding) || !slices.ContainsFunc(others, finding.Same) ||
			isRuledOut && slices.ContainsFunc(enumParents, func(parent string) bool { return expr.IsWithin(finding.Path, parent) })
	})
}

// isPodSecurityEnum reports whether Pod Security compares a value with fixed words, so that it refuses any stand-in.
func isPodSecurityEnum(u manifest.Unknown) bool {
	return slices.ContainsFunc(u.Path, func(name string) bool {
		return slices.Contains([]string{"capabilities", "seccompProfile", "appArmorProfile", "seLinuxOptions", "procMount", "sysctls"}, name) ||
			strings.HasPrefix(name, corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix)
	})
}

// noteUnknown tells the policies of an object's unknown values, under each name by which they can read them.
func (r *request) noteUnknown(unknown []manifest.Unknown) {
	for _, u := range unknown {
		paths := []expr.Path{slices.Concat(expr.Path{"object"}, u.Path)}
		switch expr.Path(u.Path).Field() {
		case "metadata.name":
			paths = append(paths, expr.Path{"request", "name"})
		case "metadata.namespace":
			paths = append(paths, expr.Path{"request", "namespace"}, expr.Path{"namespaceObject"})
		}
		for _, path := range paths {
			r.unknown = append(r.unknown, policy.Unknown{Path: path, Name: expr.Path(u.Path).Field(), Why: "that depends on " + u.Cause})
		}
	}
}

// noteUnknownOfNamespace marks as unknown the labels and annotations of the object's Namespace that hold stand-ins.
func (r *request) noteUnknownOfNamespace(policies []*policy.Policy) {
	if r.namespace == "" || !slices.ContainsFunc(policies, (*policy.Policy).ReadsNamespace) {
		return
	}
	namespace := r.view.Get(kinds.Namespaces, "", r.namespace)
	if namespace == nil {
		return
	}
	note := func(field string, values map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if strings.Contains(values[key], manifest.StandIn) {
				path := expr.Path{"namespaceObject", "metadata", field, key}
				r.unknown = append(r.unknown, policy.Unknown{Path: path, Name: path.Field(), Why: "that depends on a variable which is encrypted or missing"})
			}
		}
	}
	note("labels", namespace.GetLabels())
	note("annotations", namespace.GetAnnotations())
}
