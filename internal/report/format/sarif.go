package format

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/vapmirror/vapmirror/internal/report"
)

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

const (
	// GitHub refuses a run of more than sarifMaxResults, and keeps only the sarifShownResults gravest of any run.
	sarifMaxResults, sarifShownResults = 25000, 5000
	// sarifCutCheck is the rule of the result that stands for those over the limit.
	sarifCutCheck = "too-many-results"
)

// sarifObject stands in for SARIF's many one-field types. The tests hold it to the schema.
type sarifObject = map[string]any

// WriteSARIF writes a SARIF 2.1.0 log with one run.
func WriteSARIF(w io.Writer, r *report.Report) error {
	rows := append(openRows(r), asideRows(r)...)
	// GitHub refuses an unsuccessful run. Were it accepted, the alerts on what wasn't checked would close as fixed.
	complete := !slices.ContainsFunc(rows, func(row flatRow) bool { return row.weight() == weightUnchecked })
	run := sarifRun{rules: []sarifObject{}, results: []sarifObject{}, ruleIndex: map[string]int{}, ids: distinctIDs{}}
	properties := sarifRunProperties(r)
	if len(rows) > sarifMaxResults {
		kept, cut := rows[:sarifMaxResults-1], rows[sarifMaxResults-1:]
		run.addCut(kept[0], cut)
		rows, properties["resultsCut"] = kept, len(cut)
	}
	for _, row := range rows {
		run.add(report.Printable(row.rule()), row.ID, sarifResult(row, r.Basis))
		// Something that wasn't checked is a notification in SARIF. It is also added as a result above, because few
		// viewers show notifications.
		if row.weight() == weightUnchecked {
			run.notify("error", row.sentence())
		}
	}
	if len(run.results) > sarifShownResults {
		run.notify("warning", fmt.Sprintf("GitHub shows only the %d gravest of these %d results.", sarifShownResults, len(run.results)))
	}
	for _, caveat := range Caveats(r) {
		run.notify("note", caveat)
	}
	return json.NewEncoder(w).Encode(sarifObject{
		"$schema": sarifSchema,
		"version": "2.1.0",
		"runs": []sarifObject{{
			"tool":        sarifObject{"driver": sarifObject{"name": "vapmirror", "rules": run.rules}},
			"invocations": []sarifObject{{"executionSuccessful": complete, "toolExecutionNotifications": run.notifications}},
			"results":     run.results,
			"properties":  properties,
		}},
	})
}

// sarifRun gathers the lists of a run.
type sarifRun struct {
	rules, results, notifications []sarifObject
	ruleIndex                     map[string]int
	ids                           distinctIDs
}

func (run *sarifRun) add(rule, id string, result sarifObject) {
	if _, known := run.ruleIndex[rule]; !known {
		run.ruleIndex[rule] = len(run.rules)
		run.rules = append(run.rules, sarifObject{"id": rule, "shortDescription": sarifText(rule)})
	}
	result["ruleId"], result["ruleIndex"] = rule, run.ruleIndex[rule]
	// GitHub reads only primaryLocationLineHash. Left to itself it hashes the line, which a scan's finding
	// doesn't have, and which the objects rendered from one template share.
	id = run.ids.of(id)
	result["partialFingerprints"] = sarifObject{"vapmirror/v1": id, "primaryLocationLineHash": id}
	run.results = append(run.results, result)
}

func (run *sarifRun) notify(level, text string) {
	run.notifications = append(run.notifications, sarifObject{"level": level, "message": sarifText(text)})
}

// addCut adds a result that counts those which didn't fit. It takes the level of the gravest result, so that GitHub shows it.
func (run *sarifRun) addCut(gravest flatRow, cut []flatRow) {
	levels := map[string]int{}
	for _, row := range cut {
		levels[row.level("error", "warning", "note")]++
	}
	text := fmt.Sprintf("The %d least grave results are not in this file (%s, %s, %s), because GitHub takes at most %d. The json and csv formats hold them all.",
		len(cut), report.Count(levels["error"], "error"), report.Count(levels["warning"], "warning"), report.Count(levels["note"], "note"), sarifMaxResults)
	run.add(sarifCutCheck, sarifCutCheck, sarifObject{
		"level": gravest.level("error", "warning", "note"), "message": sarifText(text),
		"locations": []sarifObject{sarifLocation(url.URL{Path: sarifCutCheck}, 1)},
	})
	run.notify("warning", text)
}

func sarifRunProperties(r *report.Report) sarifObject {
	properties := sarifObject{"command": r.Command, "kubernetesVersion": report.Printable(r.Basis.KubernetesVersion), "summary": r.Summary()}
	if r.Basis.Cluster != "" {
		properties["cluster"] = report.Printable(r.Basis.Cluster)
	}
	var clusters []sarifObject
	for _, cluster := range r.Clusters {
		clusters = append(clusters, sarifObject{"name": report.Printable(cluster.Basis.Cluster), "scanned": cluster.Scanned()})
	}
	if len(clusters) > 0 {
		properties["clusters"] = clusters
	}
	return properties
}

func sarifLocation(uri url.URL, line int) sarifObject {
	return sarifObject{"physicalLocation": sarifObject{
		"artifactLocation": sarifObject{"uri": uri.String()},
		"region":           sarifObject{"startLine": max(line, 1)},
	}}
}

func sarifResult(row flatRow, basis report.Basis) sarifObject {
	uri := url.URL{Path: row.location()}
	if filepath.IsAbs(row.file()) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	location := sarifLocation(uri, row.line())
	if row.result.Kind != "" {
		location["logicalLocations"] = []sarifObject{{"kind": "resource", "fullyQualifiedName": report.Printable(row.subject())}}
	}
	properties := map[string]string{}
	for key, value := range map[string]string{
		"verdict": string(row.result.Verdict), "severity": string(row.Severity), "impact": string(row.Impact),
		"owner": row.result.Owner, "unit": row.result.Unit, "binding": row.Binding, "path": row.Path,
		"cluster": cmp.Or(row.result.Cluster, basis.Cluster),
	} {
		if value != "" {
			properties[key] = report.Printable(value)
		}
	}
	result := sarifObject{
		"level": row.level("error", "warning", "note"), "message": sarifText(row.sentence()),
		"locations": []sarifObject{location}, "properties": properties,
	}
	// GitHub ignores suppressions. What keeps a waived finding from being an error there is its level, note.
	if waiver := row.Waiver; waiver != nil {
		result["suppressions"] = []sarifObject{{"kind": "external", "status": "accepted", "justification": report.Printable(waiver.String())}}
		properties["waiverUntil"], properties["waiverSeverity"] = waiver.Until.UTC().Format(time.RFC3339), string(waiver.Severity)
		if waiver.Owner != "" {
			properties["waiverOwner"] = report.Printable(waiver.Owner)
		}
		if waiver.Exception {
			properties["exception"] = "true"
		}
	}
	switch row.Baseline {
	case noveltyAnyway:
		result["baselineState"] = report.Unchanged
	case noveltyFixed, noveltyLifted:
		result["baselineState"], result["kind"], result["level"] = "absent", "pass", "none"
	case report.New, report.Unchanged:
		result["baselineState"] = row.Baseline
	}
	return result
}

// Even in SARIF's plain text, {0} is a placeholder and [a](b) is a link.
var sarifEscaper = strings.NewReplacer("{", "{{", "}", "}}", "](", "] (")

func sarifText(text string) sarifObject { return sarifObject{"text": sarifEscaper.Replace(text)} }
