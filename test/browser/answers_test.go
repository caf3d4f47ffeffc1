package browser_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/report"
)

// TestAnswers does ordinary jobs with the page, in each of which a wrong answer would be easy to believe.
func TestAnswers(t *testing.T) {
	browser := startChromium(t)
	for name, test := range map[string]func(context.Context, *testing.T){
		"a what-if": whatIf, "refused before": refusedBefore, "urgency": urgency, "a clean workload": cleanWorkload, "spellings": spellings,
		"a key": keySearch, "units": units, "the first screen": firstScreen, "folded lists": foldedLists, "the inventory": inventory,
		"skipped": skipped, "back": back, "paging": paging, "a change that loosens": loosens,
	} {
		t.Run(name, func(t *testing.T) { test(browser, t) })
	}
}

// ask searches, and returns the headline.
func (p tab) ask(query string) string {
	p.t.Helper()
	p.follow("search=" + url.QueryEscape(query))
	return p.text("h1")
}

// visible returns the texts of what a selector matches and a reader can see.
func (p tab) visible(selector string) string {
	p.t.Helper()
	return p.eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(node => node.checkVisibility()).map(node => node.innerText.replace(/\s+/g, " ")).join("|")`, selector))
}

func scanWith(results ...report.Result) *report.Report {
	return &report.Report{Command: "scan", Objects: 100, Results: results}
}

func refusal(policy string) report.Finding { return failure(policy, report.SeverityDeny) }

func onPods(f report.Finding) report.Finding {
	f.Objects = map[string]int{"Pod": 2}
	return f
}

func whatIf(browser context.Context, t *testing.T) {
	r := scanWith(workload("shop", "web", refusal("images")), workload("shop", "both", onPods(refusal("images"))))
	r.Basis.WhatIf, r.Results[1].RefusedAnyway = "quay.io/* is withdrawn", true
	r.Anyway = []report.Result{
		workload("shop", "both", refusal("classes")), workload("pay", "old", onPods(refusal("classes"))),
		workload("pay", "warned", failure("limits", report.SeverityWarn), waived(refusal("classes"))),
	}
	r.Lifted = []report.Result{workload("pay", "freed", refusal("denied"))}
	p := open(browser, t, r)
	assert.Equal(t, "1 workload would be newly refused; 1 workload already refused would get a further refusal (1 urgent)", p.text("h1"))
	assert.Equal(t, "2 workloads would be refused anyway, with or without the change. 1 finding would be lifted.", p.text("#asides"))
	assert.Equal(t, "0 Urgent: Pods couldn't be replaced now|1 Next rollout would be refused|1 Further refusal|0 With warnings|0 Not checked|2 Refused anyway|1 Findings lifted", p.visible(".tile"))
	assert.Equal(t, "Urgent|Refused|Refused anyway|Refused anyway|Warning anyway|Waived anyway|Lifted", p.visible("#findings .badge"))
	assert.Equal(t, "Total|2|2", p.cells("#chart tbody tr:last-child"))
	assert.Equal(t, "No workload would be newly refused in this view; 1 workload would be refused anyway", p.ask("deploy/old"))
}

func refusedBefore(browser context.Context, t *testing.T) {
	old, added := refusal("classes"), refusal("images")
	old.Baseline, added.Baseline = report.Unchanged, report.New
	r := scanWith(workload("shop", "web", added), workload("shop", "both", old, added), workload("shop", "old", old))
	r.Compared, r.Results[1].RefusedBefore, r.Results[2].RefusedBefore = true, true, true
	p := open(browser, t, r)
	assert.Equal(t, "1 workload would be newly refused, 3 in all; 1 workload already refused would get a further refusal", p.text("h1"))
	p.follow("check=images/0")
	assert.Equal(t, "1 workload would be newly refused in this view, 2 in all; 1 workload already refused would get a further refusal", p.text("h1"))
	assert.Contains(t, p.text("#findings li:last-child"), "It is refused already")
}

func urgency(browser context.Context, t *testing.T) {
	p := open(browser, t, scanWith(workload("shop", "web", onPods(refusal("classes")), refusal("labels"))))
	for check, want := range map[string]string{"": "1|0|Urgent|Refused", "check=classes/0": "1|0|Urgent", "check=labels/0": "0|1|Refused"} {
		p.follow(check)
		assert.Equal(t, want, p.visible("#tile-urgent b, #tile-refused b, #findings .badge"), check)
	}
}

// numbered refuses app-123 to app-127, whose messages quote their names.
func numbered() *report.Report {
	r := scanWith()
	for i := 123; i <= 127; i++ {
		f := refusal("classes")
		f.Message = fmt.Sprintf("app-%d has no class", i)
		r.Results = append(r.Results, workload("shop", fmt.Sprint("app-", i), f))
	}
	return r
}

func cleanWorkload(browser context.Context, t *testing.T) {
	r := numbered()
	p := open(browser, t, r)
	for _, query := range []string{"Deployment/app-12", "app-12"} {
		assert.Equal(t, "No finding matches the filter", p.ask(query))
		assert.Contains(t, p.visible("#search-note"), "This report doesn't name what is clean")
	}
	p.press("#widen", kb.Enter)
	assert.Equal(t, "5", p.count("#findings li"))

	r.Clean = []report.CleanGroup{{Namespace: "shop", Group: "apps", Kind: "Deployment", Names: []string{"app-12"}}, {Namespace: "calm", Kind: "Service", Owner: "quiet", Names: []string{"app-123"}}}
	p.reload(r)
	for _, query := range []string{"Deployment/app-12", "app-12", "Deployment shop/app-12"} {
		assert.Equal(t, "Deployment shop/app-12 is clean", p.ask(query))
		assert.Equal(t, "0", p.count("#findings li"))
	}
	for _, query := range []string{"Deployment/app-1", "Job/app-12", "pay/app-12", "deployment.batch/app-12"} {
		assert.Equal(t, "No finding matches the filter", p.ask(query))
		assert.Contains(t, p.visible("#search-note"), "it isn't known to be clean")
	}
	assert.Equal(t, "1 workload would be refused in this view", p.ask("app-123"))
	assert.Equal(t, "Service calm/app-123", p.visible("#clean h3"))
	p.follow("search=app-123&check=other")
	assert.NotContains(t, p.text("h1"), "clean", "the filter only hides its refusal")
	p.follow("owner=quiet")
	assert.Equal(t, "No workload would be refused for owner quiet", p.text("h1"))

	r.Record(report.Gap{Grade: report.NotChecked, What: "StatefulSet pay/db", Namespace: "pay", Reason: "no revision"})
	p.reload(r)
	assert.Equal(t, "Deployment shop/app-12 is clean; 1 not checked elsewhere", p.ask("app-12"))
	r.Record(report.Gap{Grade: report.NotChecked, What: "pods", Reason: "forbidden"})
	p.reload(r)
	assert.Equal(t, "Deployment shop/app-12 has no finding, but 1 not checked may concern it; 1 not checked elsewhere", p.ask("app-12"))
	assert.Equal(t, "pods: forbidden", p.visible("#gap-list li"))
}

func spellings(browser context.Context, t *testing.T) {
	r := numbered()
	r.Results[4] = workload("shop", "app-127", onPods(refusal("classes")))
	for i, line := range []int{1, 12, 120, 121, 2} {
		r.Results[i].File, r.Results[i].Line = "shop/apps.yaml", line
	}
	p := open(browser, t, r)
	for _, query := range []string{"deploy/app-123", "deployment.apps/app-123", "deployments.v1.apps/app-123", "deploy app-123", "Deployment shop/app-123", "shop/apps.yaml:1", "apps.yaml:1"} {
		assert.Equal(t, "1 workload would be refused in this view", p.ask(query), query)
		assert.Equal(t, "app-123 has no class", p.visible("#findings .message"), query)
		assert.Contains(t, p.text("#findings .facts"), "shop/apps.yaml:1 ")
	}
	assert.Equal(t, "4 workloads would be refused in this view", p.ask("Next rollout"))
}

func withUsage() *report.Report {
	uses, mentions := refusal("classes"), refusal("classes")
	uses.Subject, mentions.Subject, mentions.Hint = "gen4", "gen4-large", "The nearest entries are gen4 and gen5."
	r := scanWith(workload("shop", "web", uses), workload("shop", "big", mentions))
	r.Usage = []report.EntryUse{
		{Mirror: "classes", Key: "gen4", Users: []report.Object{r.Results[0].Object}},
		{Mirror: "classes", Key: "gen4-large", Users: []report.Object{r.Results[1].Object}},
		{Mirror: "classes", Key: "gen5", Listed: true},
		{Mirror: "classes", Key: "gen6", Listed: true},
	}
	for i := range 5 {
		r.Usage[2].Users = append(r.Usage[2].Users, report.Object{Kind: "Job", Namespace: "pay", Name: fmt.Sprint("run-", i)})
	}
	return r
}

func keySearch(browser context.Context, t *testing.T) {
	r := withUsage()
	p := open(browser, t, r)
	assert.Equal(t, "1 workload would be refused in this view", p.ask("gen4"))
	assert.Equal(t, "Deployment shop/web", p.visible("#usage li"))
	assert.Equal(t, "5 workloads use that key, and no finding names it", p.ask("gen5"))
	assert.Equal(t, "0", p.count("#findings li"))
	assert.Equal(t, "No workload uses that key, and no finding names it", p.ask("gen6"))

	r.Usage = []report.EntryUse{{Mirror: "classes", Key: "gen*", Listed: true, Covers: []string{"gen4", "gen7"}, Users: r.Usage[2].Users}}
	p.reload(r)
	assert.Equal(t, "1 workload would be refused in this view", p.ask("gen*"))
	assert.Equal(t, "5 workloads use the entry that covers that key, and no finding names it", p.ask("gen7"))

	r.Usage = nil
	p.reload(r)
	assert.Equal(t, "No finding matches the filter", p.ask("gen5"), "only a hint mentions it")
	assert.Equal(t, "1 workload would be refused in this view", p.ask("gen5*"))
}

func inventory(browser context.Context, t *testing.T) {
	p := open(browser, t, withUsage())
	assert.Empty(t, p.visible("#usage"))
	p.press("#view-usage", kb.Enter)
	assert.Equal(t, "3 keys in use, 2 of them not listed; 1 entry used by nobody", p.text("h1"))
	assert.Empty(t, p.visible("#findings, .tile"))
	p.look("inventory", 390, 844, "light")
	p.follow("view=inventory&use=unused")
	assert.Equal(t, "gen6", p.visible("#usage b"))
	p.follow("view=inventory")
	p.press("#search", "job/run-3")
	assert.Equal(t, "gen5|Job pay/run-3", p.visible("#usage b, #usage li"))

	p.follow("view=inventory&namespace=pay")
	name, saved := p.save()
	assert.Equal(t, "vapmirror-scan-inventory-namespace-pay.csv", name)
	assert.Equal(t, 5, strings.Count(saved, ",classes,gen5,Listed,,Job,pay,run-"))
	assert.NotContains(t, saved, "gen4")
	p.eval(`dispatchEvent(new Event("beforeprint"))`)
	p.run(emulation.SetEmulatedMedia().WithMedia("print"))
	assert.Contains(t, p.visible("#usage"), "Job pay/run-4")

	var fleet report.Fleet
	eu, us := withUsage(), withUsage()
	eu.Basis.Cluster, us.Basis.Cluster, us.Usage[2].Users = "eu", "us", nil
	require.NoError(t, errors.Join(fleet.Add(eu), fleet.Add(us)))
	p = openAt(browser, t, fleet.Report(), "#view=inventory&use=unused")
	assert.Equal(t, "gen6", p.visible("#usage b"), "one cluster uses gen5")
}

func units(browser context.Context, t *testing.T) {
	r := &report.Report{Command: "check", Objects: 9, Results: []report.Result{{
		Object: report.Object{Namespace: "flux-system"}, Unit: "Kustomization flux-system/apps from clusters/prod", TargetNamespace: "default", Owner: "web",
		Verdict: report.Reject, Findings: []report.Finding{{Stage: report.StageInput, Severity: report.SeverityDeny, Message: "it doesn't build"}},
	}}}
	for i := range 44 {
		r.Record(report.Gap{Grade: report.NotChecked, About: report.AboutUnit, What: fmt.Sprintf("HelmRelease infra/chart-%d from clusters/prod", i), Namespace: "infra", Owner: "platform", Reason: "not fetched"})
	}
	p := open(browser, t, r)
	assert.Equal(t, "Refused", p.text("#findings .badge"), "a rejection comes before the gaps")
	for _, place := range []string{"namespace=default", "namespace=flux-system", "owner=web"} {
		p.follow(place)
		assert.Regexp(t, "^1 object would be refused .*; 44 not checked elsewhere$", p.text("h1"))
		assert.Equal(t, "Kustomization flux-system/apps from clusters/prod", p.visible("#findings h3, #gap-list li"))
	}
	for _, query := range []string{"chart-4", "infra/chart-4", "hr/chart-4", "HelmRelease infra/chart-4 from clusters/prod"} {
		assert.Equal(t, "Not checked: HelmRelease infra/chart-4 from clusters/prod; 43 not checked elsewhere", p.ask(query))
		assert.Equal(t, "1", p.count("#findings li"), query)
	}
	assert.Equal(t, "1 object would be refused in this view; 44 not checked elsewhere", p.ask("ks/apps"))

	r.Results[0].Namespace, r.Results[0].TargetNamespace = "", ""
	r.Results = append(r.Results, report.Result{Object: report.Object{Kind: "Service", Namespace: "shop", Name: "web"}, Unit: "Kustomization flux-system/sound from clusters/prod", Verdict: report.Admit})
	p.reload(r)
	p.follow("namespace=default")
	assert.Equal(t, "1 object would be refused in namespace default; 1 of the refused may belong elsewhere; 44 not checked elsewhere", p.text("h1"))
	assert.Equal(t, "Service shop/web in Kustomization flux-system/sound from clusters/prod is clean; 44 not checked elsewhere", p.ask("ks/sound"))
}

func firstScreen(browser context.Context, t *testing.T) {
	var fleet report.Fleet
	for i, name := range []string{"eu", "us"} {
		scan := example(30 - 12*i)
		scan.Basis.Cluster, scan.Results, scan.Anyway = name, scan.Results[4:], scan.Results[:4]
		for i := range 300 {
			scan.Basis.PolicyNames = append(scan.Basis.PolicyNames, fmt.Sprint("policy-", i))
		}
		require.NoError(t, fleet.Add(scan))
	}
	require.NoError(t, fleet.Add(report.Unreached("lab", errors.New("timeout"))))
	p := open(browser, t, fleet.Report())
	for _, size := range [][2]int64{{390, 844}, {1280, 720}} {
		p.look(fmt.Sprint("first-", size[0]), size[0], size[1], "light")
		for _, part := range []string{"h1", "#tiles", "#cluster-table", "#owner-table tbody tr"} {
			assert.Equal(t, "true", p.eval(fmt.Sprintf("(box => box.height > 0 && box.bottom <= innerHeight && box.right <= innerWidth)(document.querySelector(%q).getBoundingClientRect())", part)), "%s at %v", part, size)
		}
	}
	p.look("report", 1100, 1400, "light")
	assert.Equal(t, "true", p.eval("[...document.querySelectorAll('.pair .scroll')].every(table => table.scrollWidth <= table.clientWidth)"))
	assert.Equal(t, "Team|Newly refused|Of them urgent|With warnings|Not checked|Refused anyway", p.cells("#owner-table thead tr"))
	p.press("#owner-table button", kb.Enter)
	assert.Equal(t, "#owner="+p.text("#owner-table :focus"), p.eval("location.hash"))
}

func foldedLists(browser context.Context, t *testing.T) {
	r := shop()
	for i := range 40 {
		r.Basis.PolicyNames = append(r.Basis.PolicyNames, fmt.Sprint("policy-", i))
		r.Record(report.Gap{Grade: report.LeftOut, About: report.AboutFile, What: fmt.Sprintf("notes-%d.txt", i), Reason: "it holds no object"})
	}
	p := open(browser, t, r)
	assert.Equal(t, "Policies (40)|Left out (40)", p.visible("#coverage summary, #coverage li"))
	p.press("#policies summary", kb.Enter)
	p.press("#tile-left-out", kb.Enter)
	assert.Len(t, strings.Split(p.visible("#coverage li"), "|"), 80)
}

func skipped(browser context.Context, t *testing.T) {
	r := &report.Report{Command: "check", Objects: 14, Results: []report.Result{workload("shop", "web", refusal("classes"))}}
	for i := range 13 {
		r.Results = append(r.Results, report.Result{Object: report.Object{Kind: "Widget", Name: fmt.Sprint("w", i)}, Verdict: report.Skip, SkipReason: "there is no schema"})
	}
	p := open(browser, t, r)
	assert.Equal(t, "1 object would be refused, with 13 of 14 skipped", p.text("h1"))
	assert.Equal(t, "1 Refused|0 With warnings|13 Skipped, so not checked", p.visible(".tile"))
	assert.Equal(t, "Not checked: Widget w1", p.ask("widget/w1"))
	assert.Equal(t, "there is no schema", p.visible("#findings .message"))
}

func back(browser context.Context, t *testing.T) {
	p := open(browser, t, shop())
	p.press("#namespace", "s")
	p.press("#search", "app-10")
	p.press("#tile-refused", kb.Enter)
	for _, status := range []string{"1 finding with namespace shop, search “app-10”", "5 findings with namespace shop", "15 findings"} {
		p.eval("history.back()")
		p.run(chromedp.Poll(fmt.Sprintf("document.querySelector('#status').textContent === %q", status), nil))
	}
	assert.Empty(t, p.eval("document.querySelector('#search').value"))
}

func paging(browser context.Context, t *testing.T) {
	p := open(browser, t, example(120))
	p.press("#pages button:last-child", kb.Enter)
	assert.Equal(t, "51–100 of 121 findings", p.text("#status"))
	assert.Equal(t, "1", p.count("#findings li:first-child:focus"))
	assert.Equal(t, "true", p.eval("(box => box.top >= 0 && box.bottom <= innerHeight)(document.activeElement.getBoundingClientRect())"))
}

func loosens(browser context.Context, t *testing.T) {
	r := &report.Report{Command: "check", Objects: 3, Change: &report.Change{Loosened: []report.Loosening{{What: "apps/web", Reason: "it is newly left out"}}}}
	assert.Equal(t, "The change loosens the check. No object would be refused", open(browser, t, r).text("h1"))
}
