package browser_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/seeded"
)

func TestMain(m *testing.M) { seeded.Run(m, 40) }

// Each of these is a part of the next, so that a loose match shows.
var (
	drawnNames      = []string{"app-1", "app-12", "app-123"}
	drawnNamespaces = []string{"shop", "shop-2", "pay", ""}
	drawnOwners     = []string{"red", "red-2", ""}
	drawnKeys       = []string{"gen4", "gen4-large"}
	drawnPolicies   = []string{"classes", "classes-2"}
)

func oneOf[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

// reportDrawer draws one report. Every message in it is another.
type reportDrawer struct {
	*rapid.T
	report   *report.Report
	clusters []string
	messages int
}

func (d *reportDrawer) message() string {
	d.messages++
	return fmt.Sprintf(`fault %d, "quoted"`, d.messages)
}

func (d *reportDrawer) object() report.Result {
	result := report.Result{
		Object: report.Object{APIVersion: "apps/v1", Kind: oneOf(d.T, "kind", "Deployment", "StatefulSet"), Namespace: oneOf(d.T, "namespace", drawnNamespaces...), Name: oneOf(d.T, "name", drawnNames...)},
		Owner:  oneOf(d.T, "owner", drawnOwners...), Cluster: oneOf(d.T, "cluster", d.clusters...),
	}
	if d.report.Command == "check" {
		result.File, result.Line = "apps/all.yaml", oneOf(d.T, "line", 1, 12, 123)
	}
	return result
}

func (d *reportDrawer) results(least, most int, severities ...report.Severity) (results []report.Result) {
	for range rapid.IntRange(least, most).Draw(d.T, "results") {
		result := d.object()
		for range rapid.IntRange(1, 3).Draw(d.T, "findings") {
			f := report.Finding{
				Stage: report.StagePolicy, Policy: oneOf(d.T, "policy", drawnPolicies...), Severity: oneOf(d.T, "severity", severities...), Message: d.message(),
				Subject: oneOf(d.T, "key", append(drawnKeys, "")...), Hint: "try gen4, as app-12 does",
				Running: oneOf(d.T, "running", false, false, true), Objects: map[string]int{oneOf(d.T, "on", "Pod", "Deployment"): 1},
			}
			if f.Severity == report.SeverityInfo {
				f.Waiver = &report.Waiver{Reason: d.message()}
			} else if d.report.Compared {
				f.Baseline = oneOf(d.T, "baseline", report.New, report.Unchanged)
			}
			result.Findings = append(result.Findings, f)
		}
		result.Verdict = report.VerdictOf(result.Findings)
		if d.report.Command == "scan" {
			result = result.Concluded()
		}
		results = append(results, result)
	}
	return results
}

func drawReport(t *rapid.T) *report.Report {
	const deny, warn, waive = report.SeverityDeny, report.SeverityWarn, report.SeverityInfo
	r := &report.Report{Command: oneOf(t, "command", "scan", "scan", "check"), Objects: 500, Compared: rapid.Bool().Draw(t, "compared")}
	d := &reportDrawer{T: t, report: r, clusters: []string{""}}
	if r.Command == "scan" && rapid.Bool().Draw(t, "fleet") {
		d.clusters, r.Basis.State = []string{"eu", "eu-2"}, report.StateFleet
		for _, name := range d.clusters {
			r.Clusters = append(r.Clusters, report.Cluster{Basis: report.Basis{Cluster: name, State: "cluster"}, Objects: 250})
		}
	}
	if r.Command == "scan" && rapid.Bool().Draw(t, "what-if") {
		r.Basis.WhatIf, r.Anyway, r.Lifted = "an outage", d.results(0, 6, deny, warn, waive), d.results(0, 3, deny, warn)
	}
	r.Results = d.results(oneOf(t, "least", 15, 0), 40, deny, deny, deny, warn, waive, report.SeverityAudit, report.SeverityError)
	for i, result := range r.Results {
		if result.Verdict == report.Reject {
			r.Results[i].RefusedBefore = r.Compared && rapid.Bool().Draw(t, "refused before")
			r.Results[i].RefusedAnyway = r.Basis.WhatIf != "" && rapid.Bool().Draw(t, "refused anyway")
		}
	}
	if r.Compared {
		r.Fixed = d.results(0, 3, deny, warn)
	}
	for range rapid.IntRange(0, 8).Draw(t, "others") {
		other, target := d.object(), oneOf(t, "target", drawnNamespaces...)
		switch sort := oneOf(t, "sort", "clean", "gap", "unit", "skipped"); {
		case sort == "gap":
			r.Record(report.Gap{
				Grade: report.NotChecked, About: report.AboutUnit, What: "HelmRelease flux/chart from clusters/a", Reason: d.message(),
				Namespace: other.Namespace, TargetNamespace: target, Owner: other.Owner, Cluster: other.Cluster,
			})
		case r.Command == "scan":
			r.Clean = append(r.Clean, report.CleanGroup{Cluster: other.Cluster, Namespace: other.Namespace, Group: "apps", Kind: other.Kind, Owner: other.Owner, Names: []string{other.Name}})
		case sort == "unit":
			r.Results = append(r.Results, report.Result{
				Object: report.Object{Namespace: other.Namespace}, Unit: "Kustomization flux/broken from clusters/a", TargetNamespace: target, Owner: other.Owner,
				Verdict: report.Reject, Findings: []report.Finding{{Stage: report.StageInput, Severity: deny, Message: d.message()}},
			})
		case sort == "skipped":
			other.Verdict, other.SkipReason = report.Skip, d.message()
			r.Results = append(r.Results, other)
		default:
			other.Verdict = report.Admit
			r.Results = append(r.Results, other)
		}
	}
	return r
}

func drawQuery(t *rapid.T) query {
	name, key := oneOf(t, "name", drawnNames...), oneOf(t, "key", drawnKeys...)
	return oneOf(t, "search",
		query{}, query{},
		query{name, true, func(l line) bool { return l.of.Name == name }},
		query{oneOf(t, "spelling", "Deployment/", "deploy/", "deployments.v1.apps/", "Deployment ") + name, true, func(l line) bool { return l.of.Name == name && l.of.Kind == "Deployment" }},
		query{"sts/shop/" + name, true, func(l line) bool { return l.of.Name == name && l.of.Kind == "StatefulSet" && l.of.Namespace == "shop" }},
		query{"hr/chart", true, func(l line) bool { return strings.HasPrefix(l.of.Name, "HelmRelease") }},
		query{"flux/broken", true, func(l line) bool { return l.of.Unit != "" }},
		query{key, false, func(l line) bool { return l.Subject == key }},
		query{"apps/all.yaml:12", false, func(l line) bool { return l.place() == "apps/all.yaml:12" }},
		query{"next rollout", false, func(l line) bool { return l.Impact == "rollout" }},
	)
}

func drawFilter(t *rapid.T, r *report.Report) url.Values {
	values := map[string][]string{
		"namespace": drawnNamespaces, "owner": drawnOwners, "check": drawnPolicies, "impact": {"pods", "rollout", "running"}, "baseline": {"new", "unchanged", "fixed"},
		"grade": {"refused", "unchecked", "further", "warning", "waived", "anyway", "skipped"}, "cluster": {"eu", "eu-2"},
	}
	facets := []string{"namespace", "owner", "check", "grade", "impact", "baseline", "cluster"}
	if len(r.Clusters) == 0 {
		facets = facets[:len(facets)-1]
	}
	filter := url.Values{}
	for _, facet := range rapid.SliceOfN(rapid.SampledFrom(facets), 0, 3).Draw(t, "facets") {
		filter.Set(facet, oneOf(t, facet, values[facet]...))
	}
	return filter
}

// shown is what a reader sees, with every row as on paper.
type shown struct {
	Headline string
	Tiles    map[string]int
	Messages []string
	// Teams has each line's first number.
	Teams map[string]int
}

func (p tab) shown() (s shown) {
	require.NoError(p.t, json.Unmarshal([]byte(p.eval(`(() => {
		dispatchEvent(new Event("beforeprint"));
		const all = selector => [...document.querySelectorAll(selector)], shown = {
			Headline: document.querySelector("h1").textContent,
			Tiles: Object.fromEntries(all(".tile").map(tile => [tile.id.slice("tile-".length), Number(tile.firstChild.textContent)])),
			Messages: all("#findings .message").map(message => message.textContent),
			Teams: Object.fromEntries(all("#owner-section:not([hidden]) tbody tr").map(line => [line.cells[0].textContent, Number(line.cells[1].textContent)])),
		};
		dispatchEvent(new Event("afterprint"));
		return JSON.stringify(shown);
	})()`)), &s))
	return s
}

// records returns the rows of a saved view in the form of line.record, without the remarks.
func records(t require.TestingT, saved string) (found []string) {
	table, err := csv.NewReader(strings.NewReader(saved)).ReadAll()
	require.NoError(t, err)
	for _, row := range table[1:] {
		var cells []string
		for _, column := range csvCompared {
			cells = append(cells, row[slices.Index(table[0], column)])
		}
		if row[slices.Index(table[0], "check")] != "scope" {
			found = append(found, strings.Join(cells, "|"))
		}
	}
	return found
}

// numberIn adds up the numbers that a pattern's group matches in a text.
func numberIn(text, pattern string) (sum int) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		n, _ := strconv.Atoi(match[1])
		sum += n
	}
	return sum
}

func TestThePageAgreesWithTheJSON(t *testing.T) {
	p, narrowed := open(startChromium(t), t, &report.Report{}), 0
	rapid.Check(t, func(t *rapid.T) {
		r := drawReport(t)
		var text bytes.Buffer
		require.NoError(t, report.WriteJSON(&text, r))
		o, err := newOracle(text.Bytes())
		require.NoError(t, err)
		p.reload(r)
		for range 8 {
			filter, search := drawFilter(t, r), drawQuery(t)
			filter.Set("search", search.text)
			p.follow(filter.Encode())
			got := p.shown()
			totalled, listed, unchecked := o.view(filter, search)
			if len(listed) > 0 && len(listed) < len(o.lines) {
				narrowed++
			}

			want := o.tiles(totalled, unchecked)
			assert.Equal(t, want["leading"], numberIn(got.Headline, `^(\d+) \w+ would be`), "%v: %s", filter, got.Headline)
			if !strings.HasPrefix(got.Headline, "Not checked: ") {
				assert.Equal(t, len(byWorkload(graded(o.lines, "unchecked"))), numberIn(got.Headline, `(\d+) not checked`), "%v: %s", filter, got.Headline)
			}
			if strings.Contains(got.Headline, " clean") {
				assert.Empty(t, unchecked, filter)
				assert.Len(t, graded(totalled, "fixed"), len(totalled), filter)
			}
			delete(want, "leading")
			for tile := range got.Tiles {
				want[tile] += 0
			}
			for tile, count := range want {
				assert.Equal(t, count, got.Tiles[tile], "%v: the tile %s", filter, tile)
			}
			for team, count := range got.Teams {
				own := where(graded(totalled, "refused"), func(l line) bool { return l.of.Owner == strings.TrimPrefix(team, "(none)") })
				assert.Len(t, byWorkload(own), count, "%v: the team %s", filter, team)
			}

			var refusals, others, saved []string
			for _, l := range listed {
				if l.grade == "refused" || l.grade == "further" {
					refusals = append(refusals, l.Message)
				} else {
					others = append(others, l.Message)
				}
			}
			require.Len(t, got.Messages, len(listed), filter)
			assert.ElementsMatch(t, refusals, got.Messages[:len(refusals)], filter)
			assert.ElementsMatch(t, others, got.Messages[len(refusals):], filter)

			for _, l := range slices.Concat(unchecked, where(listed, func(l line) bool { return l.grade != "unchecked" })) {
				saved = append(saved, l.record())
			}
			_, content := p.save()
			assert.ElementsMatch(t, saved, records(t, content), filter)
		}
	})
	assert.Greater(t, narrowed, seeded.Expected(80), "too few filters left some findings and hid others")
}
