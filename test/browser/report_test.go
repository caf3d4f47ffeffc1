// Package browser_test drives the HTML report in Chromium. VAPMIRROR_SCREENSHOTS names a folder for pictures.
package browser_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/report/format"
)

// example is a scan with n findings, one to a workload.
func example(n int) *report.Report {
	checks := []report.Finding{
		{Policy: "storage-classes", Message: `storage class "fast-ssd" is not in the inventory`, Hint: "Use a listed class, such as premium-rwo, or ask for this one to be listed again."},
		{Policy: "image-registries", Message: `registry "docker.io" is not in the inventory`, Hint: "Pull the image through registry.example.com."},
		{Policy: "pss-baseline", Message: "hostPath volumes are not allowed", Hint: "Use an emptyDir or a PersistentVolumeClaim."},
		{Policy: "cost-centers", Message: `cost center "cc-1042" is closed`, Hint: "Set the cost-center label to an open one."},
		{Policy: "best-practices", Message: "every container needs a memory limit", Hint: "Set resources.limits.memory."},
	}
	namespaces := []string{"payments", "checkout", "search", "payments", "analytics", "checkout", "identity"}
	names := []string{"ledger", "api", "indexer", "worker", "gateway", "cache"}
	r := &report.Report{
		Command: "scan", Objects: n * 23,
		Basis: report.Basis{KubernetesVersion: "1.37", Policies: 5, Time: time.Date(2026, 3, 2, 9, 30, 0, 0, time.UTC), WhatIf: "fast-ssd is withdrawn from storage-classes"},
		Usage: []report.EntryUse{{Mirror: "storage-classes", Key: "archive", Listed: true}, {Mirror: "storage-classes", Key: "fast-ssd"}},
	}
	r.Basis.State = "cluster"
	for _, check := range checks {
		r.Basis.PolicyNames = append(r.Basis.PolicyNames, check.Policy)
	}
	r.Record(report.Gap{Grade: report.NotChecked, What: "rollouts.argoproj.io", Reason: "this account may not list them"})
	for i := range n {
		finding := checks[[]int{0, 1, 1, 0, 2, 3, 4, 1, 4, 0, 1}[i%11]]
		finding.Severity, finding.Baseline, finding.Validation = report.SeverityDeny, report.New, new(0)
		finding.Objects = map[string]int{"Deployment": 1}
		team := namespaces[i%7]
		result := report.Result{Object: report.Object{Kind: "Deployment", Namespace: team, Name: names[i%6]}, Owner: "team-" + team}
		if n > 100 {
			result.Namespace, result.Name = fmt.Sprint(team, "-", i%97), fmt.Sprint(result.Name, "-", i)
		}
		if finding.Policy == "best-practices" {
			finding.Severity = report.SeverityWarn
		} else if i%4 == 0 {
			finding.Objects["Pod"] = 3
		}
		if i%3 == 2 {
			finding.Baseline = report.Unchanged
		}
		if finding.Policy == "storage-classes" {
			r.Usage[1].Users = append(r.Usage[1].Users, result.Object)
		}
		result.Findings = []report.Finding{finding}
		r.Results = append(r.Results, result.Concluded())
	}
	return r
}

type tab struct {
	t   *testing.T
	run func(...chromedp.Action)
	url string
}

// open loads a report, and fails the test if the page logs an error or asks for anything but itself.
func open(browser context.Context, t *testing.T, r *report.Report) tab {
	return openAt(browser, t, r, "")
}

// openAt is open with a fragment in the address.
func openAt(browser context.Context, t *testing.T, r *report.Report, fragment string) tab {
	var html bytes.Buffer
	require.NoError(t, format.WriteHTML(&html, r))
	path := filepath.Join(t.TempDir(), "report.html")
	require.NoError(t, os.WriteFile(path, html.Bytes(), 0o600))

	ctx, cancel := chromedp.NewContext(browser)
	var mutex sync.Mutex
	var seen []string
	chromedp.ListenTarget(ctx, func(event any) {
		mutex.Lock()
		defer mutex.Unlock()
		switch event := event.(type) {
		case *network.EventRequestWillBeSent:
			seen = append(seen, event.Request.URL)
		case *runtime.EventExceptionThrown:
			seen = append(seen, event.ExceptionDetails.Error())
		case *log.EventEntryAdded:
			if event.Entry.Level == log.LevelError {
				seen = append(seen, event.Entry.Text)
			}
		}
	})
	t.Cleanup(func() {
		cancel()
		mutex.Lock()
		defer mutex.Unlock()
		assert.Equal(t, []string{"file://" + path}, slices.Compact(seen))
	})
	p := tab{t, func(actions ...chromedp.Action) { t.Helper(); require.NoError(t, chromedp.Run(ctx, actions...)) }, "file://" + path}
	p.run(chromedp.EmulateViewport(1200, 900), page.BringToFront(), performance.Enable().WithTimeDomain(performance.EnableTimeDomainThreadTicks))
	start := time.Now()
	p.run(chromedp.Navigate(p.url + fragment))
	t.Logf("%d bytes loaded in %s, %s of it on the page's thread", html.Len(), time.Since(start), p.busy())
	return p
}

// reload shows another report in the same tab.
func (p tab) reload(r *report.Report) {
	var html bytes.Buffer
	require.NoError(p.t, format.WriteHTML(&html, r))
	require.NoError(p.t, os.WriteFile(strings.TrimPrefix(p.url, "file://"), html.Bytes(), 0o600))
	p.run(chromedp.Reload())
}

// save presses the button, and returns the file that the browser would be given.
func (p tab) save() (name, content string) {
	var file [2]string
	p.run(chromedp.Evaluate(`new Promise(resolve => {
		let blob;
		URL.createObjectURL = given => (blob = given, "blob:none");
		HTMLAnchorElement.prototype.click = async function() { resolve([this.download, await blob.text()]); };
		document.querySelector("#save").click();
	})`, &file, func(params *runtime.EvaluateParams) *runtime.EvaluateParams { return params.WithAwaitPromise(true) }))
	return file[0], file[1]
}

// busy is the processor time that the page has had. Unlike the clock, it says much the same on a loaded machine.
func (p tab) busy() (spent time.Duration) {
	p.run(chromedp.ActionFunc(func(ctx context.Context) error {
		metrics, err := performance.GetMetrics().Do(ctx)
		for _, metric := range metrics {
			if metric.Name == "TaskDuration" {
				spent = time.Duration(metric.Value * float64(time.Second))
			}
		}
		return err
	}))
	return spent
}

func (p tab) eval(expression string) (value string) {
	p.t.Helper()
	p.run(chromedp.Evaluate("String("+expression+")", &value))
	return value
}

func (p tab) text(selector string) string {
	p.t.Helper()
	return p.eval(fmt.Sprintf("document.querySelector(%q).textContent", selector))
}

func (p tab) count(selector string) string {
	return p.eval(fmt.Sprintf("document.querySelectorAll(%q).length", selector))
}

func (p tab) press(selector, keys string) {
	p.eval(fmt.Sprintf("document.querySelector(%q).focus()", selector))
	p.run(chromedp.KeyEvent(keys))
}

// look checks that the page fits a width, and saves a picture if asked to.
func (p tab) look(name string, width, height int64, scheme string) {
	p.run(emulation.SetScrollbarsHidden(true), chromedp.EmulateViewport(width, height), emulation.SetEmulatedMedia().WithFeatures([]*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}))
	assert.Equal(p.t, "true", p.eval("document.documentElement.scrollWidth <= innerWidth"), name)
	if folder := os.Getenv("VAPMIRROR_SCREENSHOTS"); folder != "" {
		var picture []byte
		p.run(chromedp.CaptureScreenshot(&picture))
		require.NoError(p.t, os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o600))
	}
}

func startChromium(t *testing.T) context.Context {
	path, err := exec.LookPath("chromium")
	if err != nil {
		require.Empty(t, os.Getenv("CI"), "CI must have chromium on PATH")
		t.Skip("chromium is not on PATH, so the HTML report goes untested")
	}
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.UserDataDir(t.TempDir()), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	}
	for _, flag := range []string{"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	// Not t.Context: that ends before the cleanup, and Chromium must close before its folder is removed.
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, _ = chromedp.NewContext(ctx)
	t.Cleanup(func() { _ = chromedp.Cancel(ctx) })
	require.NoError(t, chromedp.Run(ctx))
	return ctx
}

func TestHTML(t *testing.T) {
	browser := startChromium(t)

	t.Run("answer, filters and search", func(t *testing.T) {
		r := example(10)
		r.Fixed = example(1).Results
		p := open(browser, t, r)
		p.look("10-narrow", 390, 1700, "light")
		p.press("#unfold", kb.Enter)
		assert.Equal(t, "6 workloads would be newly refused, 8 in all, and 1 not checked", p.text("h1"))
		assert.Equal(t, "7New findings", p.text(".tile.new"))
		assert.Equal(t, "2", p.text(".tile.urgent b"))
		assert.Contains(t, p.text("#findings .unchecked"), "rollouts.argoproj.io")
		assert.Contains(t, p.text("#what-if"), "fast-ssd")
		// The gap names no namespace and no owner, and so shows under each.
		for _, c := range []struct{ selector, keys, want string }{
			{"#grade", "Wa", "2"}, {"#impact", "U", "2"}, {"#namespace", "p", "5"}, {"#check", "i", "3"},
			{"#owner", "team-s", "3"}, {"#baseline", "F", "1"}, {"#search", "HOSTPATH analytics", "1"}, {"#search", "nowhere", "0"},
			{".tile.urgent", kb.Enter, "2"},
		} {
			p.press(c.selector, c.keys)
			assert.Equal(t, c.want, p.count("#findings li"), c.selector)
			p.press("#clear", kb.Enter)
			assert.Equal(t, "12 findings", p.text("#status"))
		}
	})

	t.Run("keyboard", func(t *testing.T) {
		p := open(browser, t, example(48))
		p.press("#owner-table tbody tr:last-child button", "\t") // The chart follows the table.
		first := p.eval("document.activeElement.ariaLabel")
		p.run(chromedp.KeyEvent(kb.ArrowDown + kb.ArrowRight + kb.Enter))
		assert.NotEqual(t, first, p.eval("document.activeElement.ariaLabel"))
		assert.Equal(t, p.text("#chart [aria-pressed=true]:focus b"), p.count("#findings li"))
		p.run(chromedp.KeyEvent(kb.Enter))
		assert.Equal(t, "49 findings", p.text("#status"))
		// KeyEvent sends the character apart from the key, which a keyboard doesn't, so preventDefault would miss it.
		p.run(input.DispatchKeyEvent(input.KeyDown).WithKey("/").WithText("/"), chromedp.KeyEvent("argoproj"))
		assert.Equal(t, "1", p.count("#findings li"))
	})

	t.Run("hostile text", func(t *testing.T) {
		const h = `</script><!--<script>document.title="run"</script><img src=x onerror="document.title='run'">"'&amp;`
		object := report.Object{Kind: h, Namespace: "__proto__", Name: h}
		r := &report.Report{
			Command: h, Basis: report.Basis{WhatIf: h, KubernetesVersion: h}, Notices: []string{h},
			Usage: []report.EntryUse{{Mirror: h, Key: h, Users: []report.Object{object}}},
			Results: []report.Result{{Object: object, Owner: h, File: h, Verdict: report.Reject, Findings: []report.Finding{
				{Severity: report.SeverityDeny, Policy: h, Message: h, Hint: h, Path: h},
			}}},
		}
		r.Record(report.Gap{Grade: report.NotChecked, What: h, Reason: h}, report.Gap{Grade: report.LeftOut, What: h, Reason: h})
		p := open(browser, t, r)
		assert.Equal(t, h, p.text("li.refused .message"))
		assert.Equal(t, "2", p.count("script, img"))
		assert.NotEqual(t, "run", p.eval("document.title"))
		p.look("hostile", 390, 1700, "light")
	})

	t.Run("clean", func(t *testing.T) {
		p := open(browser, t, &report.Report{
			Command: "check", Objects: 1, Basis: report.Basis{State: "none", Policies: 1, PolicyNames: []string{"classes"}},
			Results: []report.Result{{File: "app.yaml", Verdict: report.Admit}},
		})
		assert.Equal(t, "What was covered Scope: all namespaces, both halves, no cluster state Policies (1) classes Files (1) app.yaml", p.visible("#coverage"))
		assert.Equal(t, "No object would be refused", p.text("h1"))
		assert.Equal(t, "0 findings", p.text("#status"))
	})

	t.Run("50,000 findings", func(t *testing.T) {
		p := open(browser, t, example(50_000))
		p.look("50000-wide", 1200, 1300, "dark")
		p.look("50000-narrow", 390, 1700, "light")
		p.press("#pages button:last-child", kb.Enter)
		assert.Equal(t, "51–100 of 50,001 findings", p.text("#status"))
		p.eval(`dispatchEvent(new Event("beforeprint"))`)
		assert.Equal(t, "1–1,000 of 50,001 findings", p.text("#status"))
		p.eval(`dispatchEvent(new Event("afterprint"))`)
		assert.Equal(t, "50", p.count("#findings li"))

		const query = "api-49999"
		before := p.busy()
		p.press("#search", query)
		assert.Equal(t, "1", p.count("#findings li"))
		t.Logf("%s a key, on the page's thread", (p.busy()-before)/time.Duration(len(query)))
	})
}
