package publish

import (
	"encoding/json"
	"fmt"
	"regexp"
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
func split(namespace, name string, results []openreports.ReportResult) ([]*openreports.Report, error) {
	var reports []*openreports.Report
	var last *openreports.Report
	var size int
	for _, result := range results {
		encoded, err := json.Marshal(result)
		if err != nil {
			return nil, err
		}
		if last == nil || len(last.Results) == maxResults || size+len(encoded)+resultIDBytes > maxBytes {
			last, size = emptyReport(namespace, fmt.Sprint(name, "-", len(reports)+1)), 0
			reports = append(reports, last)
		}
		last.Results, size = append(last.Results, result), size+len(encoded)+resultIDBytes
		switch result.Result {
		case resultFail:
			last.Summary.Fail++
		case resultWarn:
			last.Summary.Warn++
		case resultError:
			last.Summary.Error++
		case resultSkip:
			last.Summary.Skip++
		}
	}
	for _, r := range reports {
		identify(r)
	}
	return reports, nil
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

func emptyReport(namespace, name string) *openreports.Report {
	kind := "Report"
	if namespace == "" {
		kind = "ClusterReport"
	}
	return &openreports.Report{
		TypeMeta:   metav1.TypeMeta{APIVersion: openreports.SchemeGroupVersion.String(), Kind: kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{managedByLabel: source}},
		Source:     source,
	}
}
