package check

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
)

func hasUnknown(document *manifest.Document) bool {
	return document.Rendered != nil && len(document.Rendered.Unknown) > 0
}

// preferRefusal makes the verdict "reject" and not "error" for an object that is refused whatever its unknown values
// are. The policies that read those values are then counted as checks that didn't run, so that a baseline which excuses
// the refusal doesn't excuse them too.
func (i *item) preferRefusal() {
	if !hasUnknown(i.document) || !slices.ContainsFunc(i.Findings, func(f report.Finding) bool { return f.Severity == report.SeverityDeny }) {
		return
	}
	for n, finding := range i.Findings {
		if finding.Stage == report.StagePolicy && finding.Severity == report.SeverityError {
			i.Findings[n].Severity, i.stopped = report.SeverityInfo, true
		}
	}
}

// provides returns what the object adds to the state for the rest of the input. It leaves out a LimitRange or a Pod
// Security label that holds a stand-in for an unknown value, since other objects could be refused because of the
// stand-in.
func (i *item) provides() []cache.Object {
	if hasUnknown(i.document) {
		switch object := i.Object.(type) {
		case *corev1.LimitRange:
			return nil
		case *corev1.Namespace:
			maps.DeleteFunc(object.Labels, func(key, value string) bool {
				return strings.HasPrefix(key, "pod-security.kubernetes.io/") && strings.Contains(value, manifest.StandIn)
			})
		}
	}
	return []cache.Object{i.Object}
}
