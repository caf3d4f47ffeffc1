package compare

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/report"
)

// reportKinds are those that Kyverno writes. It writes the last two if it is told to use OpenReports.
var reportKinds = []struct {
	schema.GroupKind
	namespaced bool
}{
	{schema.GroupKind{Group: "wgpolicyk8s.io", Kind: "PolicyReport"}, true},
	{schema.GroupKind{Group: "wgpolicyk8s.io", Kind: "ClusterPolicyReport"}, false},
	{schema.GroupKind{Group: "openreports.io", Kind: "Report"}, true},
	{schema.GroupKind{Group: "openreports.io", Kind: "ClusterReport"}, false},
}

// reportSources gives, for a policy's API group, the source that its results name. Other programs write reports too,
// and Kyverno also reports on the imported policies themselves.
var reportSources = map[string]string{"kyverno.io": "kyverno", "policies.kyverno.io": "KyvernoValidatingPolicy"}

// policyReport is what the kinds of report have in common.
type policyReport struct {
	Metadata metav1.ObjectMeta       `json:"metadata"`
	Source   string                  `json:"source"`
	Scope    *corev1.ObjectReference `json:"scope"`
	Results  []policyResult          `json:"results"`
}

type policyResult struct {
	Source    string                   `json:"source"`
	Policy    string                   `json:"policy"`
	Rule      string                   `json:"rule"`
	Result    string                   `json:"result"`
	Message   string                   `json:"message"`
	Resources []corev1.ObjectReference `json:"resources"`
}

// readReports gives each of Kyverno's rules its records.
func (c *Comparer) readReports(ctx context.Context) {
	rules := slices.DeleteFunc(slices.Clone(c.rules), func(r *rule) bool { return reportSources[r.source.kind.Group] == "" })
	count, err := c.eachReport(ctx, func(read policyReport) error {
		for _, result := range read.Results {
			if err := c.noteResult(rules, read, result); err != nil {
				return fmt.Errorf("%s: %w", read.Metadata.Name, err)
			}
		}
		return nil
	})
	for _, r := range rules {
		switch {
		case err != nil:
			r.unusable = "the reports can't be read: " + err.Error()
		case count == 0:
			r.unusable = "there are no PolicyReports"
		case len(r.records) == 0:
			r.unusable = "no report has a result for it; Kyverno may not scan it in the background, or it may match nothing"
		default:
			r.unusable = ""
		}
	}
}

func (c *Comparer) eachReport(ctx context.Context, visit func(policyReport) error) (count int, err error) {
	for _, kind := range reportKinds {
		for version, err := range c.state.About().Unavailable {
			if version.Group == kind.Group {
				return 0, fmt.Errorf("%s: %w", version, err)
			}
		}
		resource, found := c.resourceOf(kind.GroupKind)
		if !found || c.namespace != "" && !kind.namespaced {
			continue
		}
		err := c.state.List(ctx, resource, c.namespace, func(page []runtime.Object) error {
			for _, object := range page {
				var read policyReport
				if err := decode(object, &read); err != nil {
					return err
				}
				if err := visit(read); err != nil {
					return err
				}
			}
			count += len(page)
			return nil
		})
		if err != nil {
			return 0, fmt.Errorf("%s: %w", resource, err)
		}
	}
	return count, nil
}

func (c *Comparer) noteResult(rules []*rule, read policyReport, result policyResult) error {
	rules = slices.DeleteFunc(slices.Clone(rules), func(r *rule) bool {
		return r.source.name != result.Policy || reportSources[r.source.kind.Group] != cmp.Or(result.Source, read.Source)
	})
	if len(rules) == 0 {
		if slices.Contains(slices.Collect(maps.Values(reportSources)), cmp.Or(result.Source, read.Source)) {
			c.noteUnimported("Kyverno's policy " + result.Policy)
		}
		return nil
	}
	subjects := result.Resources
	if len(subjects) == 0 && read.Scope != nil {
		subjects = []corev1.ObjectReference{*read.Scope}
	}
	if len(subjects) == 0 || !slices.Contains([]string{pass, skip, warn, fail, errored}, result.Result) {
		return fmt.Errorf("a result of %s names no object, or no known verdict", result.Policy)
	}
	r := ruleNamed(rules, result.Rule)
	if r == nil {
		unknown := rule{source: rules[0].source, name: result.Rule}
		if gap := unknown.gap(report.NotChecked, "the engine has results, and no policy in force was imported from that rule"); !slices.Contains(c.gaps, gap) {
			c.gaps = append(c.gaps, gap)
		}
		return nil
	}
	for _, subject := range subjects {
		object := report.Object{APIVersion: subject.APIVersion, Kind: subject.Kind, Namespace: subject.Namespace, Name: subject.Name}
		c.note(r, record{object: object, uid: subject.UID, result: result.Result, message: result.Message})
	}
	return nil
}

// maxRuleName is where Kyverno cuts the names of the rules that it generates for Pods' controllers.
const maxRuleName = 63

// ruleNamed returns the rule that a result is of, or nil. A generated rule that wasn't imported apart belongs to its original.
func ruleNamed(rules []*rule, name string) *rule {
	if i := slices.IndexFunc(rules, func(r *rule) bool { return r.name == name || r.name == "" }); i >= 0 {
		return rules[i]
	}
	for _, r := range rules {
		for _, generated := range []string{"autogen-" + r.name, "autogen-cronjob-" + r.name} {
			if name == generated[:min(len(generated), maxRuleName)] {
				return r
			}
		}
	}
	return nil
}

func decode(object runtime.Object, into any) error {
	text, err := json.Marshal(object)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}
