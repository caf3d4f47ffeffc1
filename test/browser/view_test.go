package browser_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/report/format"
)

func workload(namespace, name string, findings ...report.Finding) report.Result {
	return report.Result{
		Object: report.Object{APIVersion: "apps/v1", Kind: "Deployment", Namespace: namespace, Name: name}, Owner: "team-" + namespace, Findings: findings,
	}.Concluded()
}

func failure(policy string, severity report.Severity) report.Finding {
	return report.Finding{Policy: policy, Validation: new(0), Severity: severity, Message: "it fails " + policy}
}

func waived(f report.Finding) report.Finding {
	f.Waiver = &report.Waiver{Owner: "ana", Reason: "it moves in March", Until: time.Date(2026, 4, 1, 0, 0, 0, 0, time.UTC), Severity: f.Severity}
	f.Severity = report.SeverityInfo
	return f
}

// shop has its refusals in one namespace, and more warnings and audits than that in another.
func shop() *report.Report {
	refusal, warning, audit := failure("classes", report.SeverityDeny), failure("limits", report.SeverityWarn), failure("labels", report.SeverityAudit)
	refusal.Expression = "object.spec.class\n  in params.classes"
	r := &report.Report{Command: "scan", Objects: 40, Basis: report.Basis{State: "cluster", Cluster: "prod", KubernetesVersion: "1.37", Policies: 3}}
	r.Results = []report.Result{
		workload("shop", "app-1", refusal, warning), workload("shop", "app-10", refusal), workload("shop", "app-120", refusal),
		workload("shop", "old", waived(refusal)),
	}
	for i := range 5 {
		r.Results = append(r.Results, workload("noisy", fmt.Sprint("job-", i), warning, audit))
	}
	return r
}

// follow changes the fragment, as a link or the address bar does.
func (p tab) follow(fragment string) {
	p.t.Helper()
	p.eval(fmt.Sprintf(`(location.hash = %q, dispatchEvent(new Event("hashchange")))`, fragment))
}

// cells returns the text of a table's row, with a bar between cells.
func (p tab) cells(row string) string {
	p.t.Helper()
	return p.eval(fmt.Sprintf(`[...document.querySelector(%q).cells].map(cell => cell.innerText.replace(/\s+/g, " ")).join("|")`, row))
}

func TestViews(t *testing.T) {
	browser := startChromium(t)
	for name, test := range map[string]func(context.Context, *testing.T){
		"a shared address": sharedAddress, "a hostile address": hostileAddress, "a filtered print": filteredPrint,
		"nothing checked": nothingChecked, "search": search, "chart": chart, "CSV of the view": savedView, "a fleet": largeFleet,
	} {
		t.Run(name, func(t *testing.T) { test(browser, t) })
	}
}

func sharedAddress(browser context.Context, t *testing.T) {
	p := open(browser, t, shop())
	assert.Equal(t, "3 workloads would be refused; 1 finding waived", p.text("h1"))
	p.press("#namespace", "s")
	p.press("#tile-refused", kb.Enter)
	p.press("#skip", kb.Enter)
	fragment := p.eval("location.hash")
	assert.Equal(t, "#namespace=shop&grade=refused&impact=rollout", fragment)
	p.run(chromedp.Reload())
	assert.Equal(t, "3", p.count("#findings li"), "a refused workload's warning is no refusal")

	p = openAt(browser, t, shop(), fragment)
	assert.Equal(t, "3 workloads would be refused in namespace shop; 1 finding waived", p.text("h1"))
	assert.Equal(t, "1", p.text("#tile-warning b"))
	assert.Equal(t, "object.spec.class in params.classes", p.text("#findings code"))
	p.press("#tile-waived", kb.Enter)
	assert.Equal(t, "Waived until 1 Apr 2026, 00:00 UTC, owner ana", p.text("#findings .waived .consequence"))
	assert.Equal(t, "Reason: it moves in March", p.text("#findings .waived .hint"))
	p.follow("namespace=shop")
	p.look("team", 1100, 1300, "light")
	p.press("#clear", kb.Enter)
	assert.Equal(t, p.url, p.eval("location.href"))
}

func hostileAddress(browser context.Context, t *testing.T) {
	const h = `<img src=x onerror="document.title='run'">`
	values := url.Values{"namespace": {h}, "search": {h + ` ( [ \ é*`}, "grade": {"constructor"}, "__proto__": {h}}
	p := openAt(browser, t, shop(), "#"+values.Encode()+"&%ff=%&owner")
	assert.Equal(t, "No finding matches the filter", p.text("h1"))
	assert.Contains(t, p.text("#filtered"), "grade constructor, namespace "+h)
	assert.Contains(t, p.text("#filtered"), "The whole report: 3 workloads would be refused")
	assert.Equal(t, "0", p.count("img"))
}

func filteredPrint(browser context.Context, t *testing.T) {
	p := openAt(browser, t, example(700), "#owner=team-search")
	p.eval(`dispatchEvent(new Event("beforeprint"))`)
	p.run(emulation.SetEmulatedMedia().WithMedia("print"))
	assert.Equal(t, "101", p.count("#findings li"))
	paper := p.eval("document.body.innerText")
	assert.Contains(t, paper, "Filtered by owner team-search.")
	assert.Contains(t, paper, "rollouts.argoproj.io")
	for _, absent := range []string{"payments", "checkout", "Save as CSV", "Use of the inventory"} {
		assert.NotContains(t, paper, absent)
	}
}

func nothingChecked(browser context.Context, t *testing.T) {
	r := &report.Report{Command: "check", Objects: 7}
	for i := range 7 {
		r.Results = append(r.Results, report.Result{Object: report.Object{Kind: "Widget", Name: fmt.Sprint("w", i)}, Verdict: report.Skip})
	}
	r.Record(report.Gap{Grade: report.LeftOut, About: report.AboutFile, What: "values.yaml", Reason: "it holds no object"})
	assert.Equal(t, "Nothing was checked: 7 objects skipped", open(browser, t, r).text("h1"))
	r.Objects++
	p := open(browser, t, r)
	assert.Equal(t, "No object would be refused, with 7 of 8 skipped", p.text("h1"))
	assert.Equal(t, "7", p.text("#tile-skipped b"))
	assert.Equal(t, "1", p.text("#tile-left-out b"))
	p.look("skipped", 1100, 700, "light")

	assert.Equal(t, "Incomplete: nothing was checked", open(browser, t, report.Unreached("eu", errors.New("timeout"))).text("h1"))
	scoped := &report.Report{Command: "scan", Objects: 3, Basis: report.Basis{Namespace: "shop", Owner: new("ana")}}
	assert.Equal(t, "No workload would be refused in namespace shop for owner ana", open(browser, t, scoped).text("h1"))

	r = shop()
	r.Record(report.Gap{Grade: report.NotChecked, What: "widgets", Reason: "forbidden"})
	p = open(browser, t, r)
	for _, fragment := range []string{"namespace=noisy", "namespace=absent", "search=job", "check=limits/0", "grade=warning", "baseline=fixed"} {
		p.follow(fragment)
		assert.Contains(t, p.text("h1"), "1 not checked", fragment)
		assert.Equal(t, "1", p.text("#tile-unchecked b"), fragment)
	}
}

func search(browser context.Context, t *testing.T) {
	p := open(browser, t, shop())
	for query, want := range map[string]string{
		"app-1": "2", "app-1*": "4", "app-": "0", `"app-12"`: "0", "Deployment/app-120": "1", "deployment/shop/app-1": "2", "shop/app-10": "1",
		"Job/app-120": "0", "refused": "3", "Waived": "1", "audit": "5", "warning shop": "1", `"fails limits"`: "6", "classes/0": "4",
	} {
		p.follow("search=" + url.QueryEscape(query))
		assert.Equal(t, want, p.count("#findings li"), query)
	}
}

func chart(browser context.Context, t *testing.T) {
	r := shop()
	p := open(browser, t, r)
	assert.Equal(t, "shop|3|1 warning||3 1 warning", p.cells("#chart tbody tr"))
	assert.Equal(t, "Total|3|6 warnings|5 audits|3 6 warnings, 5 audits", p.cells("#chart tbody tr:last-child"))

	r.Results = nil
	for i := range 12 {
		r.Results = append(r.Results, workload(fmt.Sprint("team-", i), "web", failure(fmt.Sprint("policy-", i), report.SeverityDeny)))
	}
	p = open(browser, t, r)
	assert.Contains(t, p.cells("#chart thead tr"), "|6 other checks|Total")
	assert.Equal(t, "2 other namespaces|||||||2|2", p.cells("#chart tbody tr:nth-last-child(2)"))
	assert.Equal(t, "Total|1|1|1|1|1|1|6|12", p.cells("#chart tbody tr:last-child"))
}

func savedView(browser context.Context, t *testing.T) {
	r := shop()
	r.Results[0].Findings[0].Message = `=SUM(A1), "b";@c`
	r.Record(report.Gap{Grade: report.NotChecked, What: "widgets", Reason: "forbidden"})
	p, folder := openAt(browser, t, r, "#namespace=shop"), t.TempDir()
	p.run(cdpbrowser.SetDownloadBehavior(cdpbrowser.SetDownloadBehaviorBehaviorAllow).WithDownloadPath(folder))
	p.press("#save", kb.Enter)
	var saved []byte
	require.Eventually(t, func() bool {
		saved, _ = os.ReadFile(filepath.Join(folder, "vapmirror-scan-prod-namespace-shop.csv"))
		return len(saved) > 0
	}, time.Minute, 50*time.Millisecond)

	var want bytes.Buffer
	r.Results = r.Results[:4]
	require.NoError(t, format.WriteCSV(&want, r))
	want.WriteString(",info,,,,,,,,,,scope,,,Filter: namespace shop,,,,,,,,,,\n")
	assert.Equal(t, want.String(), string(saved))
	_, err := csv.NewReader(bytes.NewReader(saved)).ReadAll()
	assert.NoError(t, err)
}

// fleetOf has clusters with a number of findings each, and one more that couldn't be reached.
func fleetOf(t *testing.T, clusters, findings int) *report.Report {
	var fleet report.Fleet
	for i := range clusters {
		found := example(findings)
		scan := &report.Report{Command: "scan", Basis: found.Basis, Objects: found.Objects, Results: found.Results}
		scan.Basis.Cluster, scan.Basis.WhatIf = fmt.Sprint("prod-", i), ""
		for j := range scan.Results {
			result := &scan.Results[j]
			result.Name += fmt.Sprint("-", i)
			if j%(i+20) == 0 {
				result.Findings[0] = waived(result.Findings[0])
				*result = result.Concluded()
			}
		}
		require.NoError(t, fleet.Add(scan))
	}
	require.NoError(t, fleet.Add(report.Unreached("staging", errors.New("the connection timed out"))))
	r := fleet.Report()
	r.Identify()
	return r
}

func largeFleet(browser context.Context, t *testing.T) {
	r := fleetOf(t, 50, 2000)
	for name, write := range map[string]func(io.Writer, *report.Report) error{"html": format.WriteHTML, "text": format.Text{}.Write} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		require.NoError(t, write(io.Discard, r))
		runtime.ReadMemStats(&after)
		t.Logf("%s allocates %d MiB in all", name, (after.TotalAlloc-before.TotalAlloc)>>20)
	}
	p := open(browser, t, r)
	assert.Equal(t, "1–50 of 100,001 findings", p.text("#status"))
	assert.Equal(t, "staging|It couldn't be scanned", p.cells("#cluster-table tbody tr"))
	assert.Contains(t, p.text("#basis"), "2,300,000 objects")
	p.look("fleet", 1200, 1700, "light")
	p.look("fleet-narrow", 390, 1700, "dark")
	p.press("#cluster-more", kb.Enter)
	assert.Equal(t, "51", p.count("#cluster-table tbody tr"))

	for _, c := range []struct{ fragment, status, headline string }{
		{"cluster=prod-1", "of 2,000 findings", "refused in cluster prod-1; 96 findings waived; 1 cluster not checked elsewhere"},
		{"cluster=staging", "1 finding", "Incomplete: nothing was checked in cluster staging"},
		{"search=prod-1", "of 2,000 findings", "in this view, and 1 cluster not checked"},
		{"search=Deployment/api-1999-7", "1 finding", "1 cluster not checked elsewhere"},
		{"owner=team-payments", "of 28,601 findings", "for owner team-payments, and 1 cluster not checked"},
		{"grade=refused", "findings with grade Refused", "refused, and 1 cluster not checked"},
	} {
		before := p.busy()
		p.eval(fmt.Sprintf(`(history.replaceState(null, "", %q), dispatchEvent(new Event("hashchange")), document.body.offsetHeight)`, "#"+c.fragment))
		t.Logf("%s filtered in %s on the page's thread", c.fragment, p.busy()-before)
		assert.Contains(t, p.text("#status"), c.status)
		assert.Contains(t, p.text("h1"), c.headline)
	}
}
