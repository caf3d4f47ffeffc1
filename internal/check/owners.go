package check

import (
	"cmp"
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
)

// ownLabel returns the owner that the item's object names, or else its deployer.
func (i *item) ownLabel(label string) (owner string) {
	if object, decoded := i.Object.(metav1.Object); decoded {
		owner = object.GetLabels()[label]
	} else if i.document.Err == nil {
		owner = labelOf(i.document, label)
	}
	if i.document.Rendered != nil {
		return cmp.Or(owner, i.document.Rendered.Whose.Owner)
	}
	return owner
}

// firstOwner returns the owner of the first namespace that has one, or why that isn't known.
func firstOwner(ownerOf func(namespace string) (owner, unknown string), names ...string) (owner, unknown string) {
	for _, name := range names {
		if owner == "" && unknown == "" {
			owner, unknown = ownerOf(name)
		}
	}
	return owner, unknown
}

// completeOwners gives each result that has no owner that of its namespace.
func completeOwners(ctx context.Context, evaluator *preflight.Evaluator, r *report.Report, label string) {
	type answer struct{ owner, unknown string }
	asked := map[[2]string]answer{}
	ownerOf := func(name string) (string, string) { return evaluator.OwnerOfNamespace(ctx, name, label) }
	for i, result := range r.Results {
		if result.Owner != "" {
			r.Results[i].Owner = ifKnown(result.Owner)
			continue
		}
		names := [2]string{result.TargetNamespace, result.Namespace}
		a, found := asked[names]
		if !found {
			a.owner, a.unknown = firstOwner(ownerOf, names[:]...)
			asked[names] = a
		}
		r.Results[i].Owner = ifKnown(a.owner)
		if len(result.Findings) > 0 {
			r.OwnersUnknown = cmp.Or(r.OwnersUnknown, a.unknown)
		}
	}
}

// ownedGaps returns the gaps of rendering, each with the owner of its namespace if it has none of its own.
func ownedGaps(ctx context.Context, evaluator *preflight.Evaluator, output *render.Output, label string) []report.Gap {
	if len(output.Gaps) == 0 {
		return nil
	}
	gaps := slices.Clone(output.Gaps)
	owners := ownersInInput(output, label)
	ownerOf := func(name string) (string, string) {
		if owner, found := owners[name]; found {
			return owner, ""
		}
		return evaluator.OwnerOfNamespace(ctx, name, label)
	}
	for i, gap := range gaps {
		owner, _ := firstOwner(ownerOf, gap.TargetNamespace, gap.Namespace)
		gaps[i].Owner = ifKnown(cmp.Or(gap.Owner, owner))
	}
	return gaps
}

// ownersInInput returns the owner of each Namespace in the input. One that clusters label differently has none.
func ownersInInput(output *render.Output, label string) map[string]string {
	owners := map[string]string{}
	for _, cluster := range append([]render.Cluster{{Documents: output.Documents}}, output.Clusters...) {
		for _, document := range cluster.Documents {
			if document.GroupVersionKind().GroupKind() != kinds.Namespaces.GroupKind() {
				continue
			}
			owner := labelOf(document, label)
			if earlier, found := owners[document.Name]; found && earlier != owner {
				owner = ""
			}
			owners[document.Name] = owner
		}
	}
	return owners
}

// ifKnown drops an owner that depends on a variable which isn't known.
func ifKnown(owner string) string {
	if strings.Contains(owner, manifest.StandIn) {
		return ""
	}
	return owner
}

func countByOwner(results []report.Result) map[string]int {
	counts := map[string]int{}
	for _, result := range results {
		counts[result.Owner]++
	}
	return counts
}

// labelOf returns a label as it is written.
func labelOf(document *manifest.Document, label string) string {
	var written metav1.PartialObjectMetadata
	_ = document.Decode(&written) // Metadata that can't be read has a finding already.
	return written.Labels[label]
}
