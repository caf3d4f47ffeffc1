package check

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
)

// maxRepeatsNamed limits how many repeated keys of one document get a finding of their own, since finding the line of
// each takes a pass over its keys.
const maxRepeatsNamed = 100

// noteRepeats reports repeated keys and repeated objects, which kubectl accepts in silence. With serverOnly they are
// only information, so that the verdict stays the server's.
func noteRepeats(items []*item, serverOnly bool) {
	severity := report.SeverityWarn
	if serverOnly {
		severity = report.SeverityInfo
	}
	first := map[identity]*manifest.Document{}
	for _, i := range items {
		repeated := i.document.RepeatedKeys
		for _, path := range repeated[:min(len(repeated), maxRepeatsNamed)] {
			i.note(severity, path, fmt.Sprintf("duplicate field %q: the key is given twice, and the last value counts", path))
		}
		if more := len(repeated) - maxRepeatsNamed; more > 0 {
			i.note(severity, "", fmt.Sprintf("%d more keys are given twice", more))
		}
		if i.Resource.Kind == "" || i.document.Name == "" || strings.Contains(i.document.Name+i.Namespace, manifest.StandIn) {
			continue
		}
		if earlier := first[i.identity()]; earlier != nil {
			file, line := placeOf(earlier, "")
			i.note(severity, "", fmt.Sprintf("duplicate object: it is also given at %s:%d", file, line))
		} else {
			first[i.identity()] = i.document
		}
	}
}

type identity struct {
	kind                  schema.GroupKind
	unit, namespace, name string
}

func (i *item) identity() identity {
	namespace := i.Namespace
	if i.Resource.Kind == "" {
		namespace = i.document.Namespace
	}
	return identity{i.document.GroupVersionKind().GroupKind(), unitOf(i.document), namespace, i.document.Name}
}
