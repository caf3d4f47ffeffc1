package rulediff

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/report"
)

// waiversIn returns the terms of each of the policies' waivers, by what it covers.
func waiversIn(policies ...*policy) map[string]string {
	terms := map[string]string{}
	for _, p := range policies {
		for _, w := range excuse.WaiversIn(p) {
			covered := report.Object{Kind: w.Object.Kind.String(), Namespace: w.Object.Namespace, Name: w.Object.Name}.String()
			if w.Validation != nil {
				covered += ", check " + strconv.Itoa(*w.Validation)
			}
			if w.Key != "" {
				covered += ", key " + strconv.Quote(w.Key)
			}
			terms[covered] = fmt.Sprintf("until %s, owner %s", w.Until.UTC().Format(time.RFC3339), w.Owner)
		}
	}
	return terms
}

// droppedWaivers returns the waivers of an installed policy that none of its successors has.
func droppedWaivers(have *policy, successors ...*policy) (dropped []string) {
	before, after := waiversIn(have), waiversIn(successors...)
	for _, covered := range slices.Sorted(maps.Keys(before)) {
		if after[covered] == "" {
			dropped = append(dropped, covered+" ("+before[covered]+")")
		}
	}
	return dropped
}

// waiverChanges names the waivers that would be added, or get other terms.
func waiverChanges(have, want *policy) (changes []string) {
	before, after := waiversIn(have), waiversIn(want)
	for _, covered := range slices.Sorted(maps.Keys(after)) {
		if before[covered] == "" {
			changes = append(changes, "waiver added: "+covered+" ("+after[covered]+")")
		} else {
			changes = append(changes, change("waiver of "+covered, before[covered], after[covered])...)
		}
	}
	creators := func(p *policy) string { return oneLine(p.Annotations[v1alpha1.WaiverCreatorsAnnotation]) }
	return append(changes, change("the waivers' creators", creators(have), creators(want))...)
}
