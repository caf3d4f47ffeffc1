package publish

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	openreports "github.com/openreports/reports-api/apis/openreports.io/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/internal/util/slice"
)

const (
	source         = "vapmirror"
	managedByLabel = "app.kubernetes.io/managed-by"

	maxResults = 1000
	// maxBytes is a third of what etcd takes by default.
	maxBytes = 512 << 10
	// resultIDBytes is room for the property that identify adds.
	resultIDBytes = 80
)

// ownName tells our reports from a copy that someone keeps, label and all, under another name.
var ownName = regexp.MustCompile(`^` + source + `(?:-shard([1-9][0-9]{0,5}))?-[1-9][0-9]*$`)

// baseName is what a slice's reports are named before their number. Any slice can have findings on a
// cluster-wide owner, so each has ClusterReports of its own.
func baseName(own slice.Slice, namespace string) string {
	if namespace != "" || own.Index == 0 {
		return source
	}
	return fmt.Sprint(source, "-shard", own.Index)
}

// owns reports whether a report is the slice's to replace or remove. Every name belongs to exactly one slice, so
// reports that were written under another number of slices are cleared up too.
func owns(own slice.Slice, namespace, name string) bool {
	match := ownName.FindStringSubmatch(name)
	if match == nil || namespace != "" || own.IsWhole() {
		return match != nil && own.Has(namespace)
	}
	index, _ := strconv.Atoi(match[1]) // The first slice's names hold no index, which gives 0.
	return index%own.Count == own.Index
}

// split fills numbered reports in order. A ClusterReport has the fields of a Report, so one type serves for both.
//
// kept holds the results of other scans, by their report's name. They stay in that report, so that each write is right
// by itself: moving one would take two writes, and a scan that publishes in between could lose or double it.
func split(namespace, base string, results []openreports.ReportResult, kept map[string][]openreports.ReportResult) ([]*openreports.Report, error) {
	contents := maps.Collect(maps.All(kept))
	for number := 1; len(results) > 0; number++ {
		name := fmt.Sprint(base, "-", number)
		count, err := roomBeside(kept[name], results)
		if err != nil {
			return nil, err
		}
		contents[name], results = slices.Concat(kept[name], results[:count]), results[count:]
	}
	var reports []*openreports.Report
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		if len(contents[name]) > 0 {
			reports = append(reports, newReport(namespace, name, contents[name]))
		}
	}
	return reports, nil
}

// roomBeside returns how many of the results fit in a report that holds others. An empty one takes at least one.
func roomBeside(others, results []openreports.ReportResult) (int, error) {
	all, size := slices.Concat(others, results[:min(len(results), max(maxResults-len(others), 0))]), 0
	for i, result := range all {
		result.Properties = maps.Clone(result.Properties)
		delete(result.Properties, "resultID") // Only some have it yet, and every scan must arrive at the same size.
		encoded, err := json.Marshal(result)
		if err != nil {
			return 0, err
		}
		size += len(encoded) + resultIDBytes
		if size > maxBytes && i > 0 {
			return max(i-len(others), 0), nil
		}
	}
	return len(all) - len(others), nil
}

// identify gives each result a resultID. Policy Reporter keeps one result for each ID in the whole cluster, and the ID
// that it would derive has neither namespace nor kind. Ours includes the report's name: a result that moves to another
// report would otherwise be dropped there as a repeat, and then deleted with the report that it left.
func identify(r *openreports.Report) {
	seen := map[string]int{}
	for _, result := range r.Results {
		id := result.Properties["id"] + "-" + r.Name
		seen[id]++
		if seen[id] > 1 { // Two bindings of one policy give findings with one id.
			id = fmt.Sprint(id, ".", seen[id])
		}
		result.Properties["resultID"] = id
	}
}

func newReport(namespace, name string, results []openreports.ReportResult) *openreports.Report {
	kind := "Report"
	if namespace == "" {
		kind = "ClusterReport"
	}
	r := &openreports.Report{
		TypeMeta:   metav1.TypeMeta{APIVersion: openreports.SchemeGroupVersion.String(), Kind: kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{managedByLabel: source}},
		Source:     source,
		Results:    slices.SortedStableFunc(slices.Values(results), compareResults),
	}
	for _, result := range results {
		switch result.Result {
		case resultFail:
			r.Summary.Fail++
		case resultWarn:
			r.Summary.Warn++
		case resultError:
			r.Summary.Error++
		case resultSkip:
			r.Summary.Skip++
		}
	}
	identify(r)
	return r
}
