package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/vapmirror/vapmirror/internal/claims"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
)

// checkClaims adds a finding for each unique key that another object uses, in the input or in the state.
func checkClaims(ctx context.Context, evaluator *preflight.Evaluator, items []*item) []report.Gap {
	index, gaps := claims.Read(ctx, evaluator)
	// Context gets no result, so it goes first: the finding must fall on an object that is reported.
	var background, checked []*item
	for _, i := range items {
		switch {
		case i.Object == nil:
		case i.isContext():
			background = append(background, i)
		default:
			checked = append(checked, i)
		}
	}
	items = slices.Concat(background, checked)
	objects := make([]claims.Applied, len(items))
	for n, i := range items {
		file, line := placeOf(i.document, "")
		objects[n] = claims.Applied{Kind: i.Resource.GroupKind(), Object: i.Object, Place: fmt.Sprintf("%s:%d", file, line), Unnamed: i.document.Name == ""}
	}
	for n, findings := range index.Apply(ctx, objects) {
		items[n].Findings = append(items[n].Findings, findings...)
		items[n].skipped = items[n].skipped && len(findings) == 0
	}
	return gaps
}
