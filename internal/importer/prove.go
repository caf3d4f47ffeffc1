package importer

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/importer/converted"
	"github.com/vapmirror/vapmirror/internal/importer/enginetest"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/ruletest"
)

// Proof says how the converted policies did in the tests that came with their sources.
type Proof struct {
	Agree          int
	Differ, NotRun []Remark
	// Broken are the tests that should have run, and failed before they had a result.
	Broken []Remark

	// files are the RuleTests and their states.
	files []file
}

// Remark is about one expected result, or about a whole file of them if Case is empty.
type Remark struct {
	File, Case, Text string
}

func (r Remark) String() string {
	if r.Case == "" {
		return r.File + ": " + r.Text
	}
	return r.File + ": " + r.Case + ": " + r.Text
}

// suite holds the cases of one file for the same parts.
type suite struct {
	parts []converted.Part
	cases []v1alpha1.TestCase
}

// Prove turns the files of the engines' tests into RuleTests, and runs them. It passes over what they expect of a policy
// that is left.
func (r *Result) Prove(ctx context.Context, testFiles []string) {
	r.Proof = &Proof{}
	for _, name := range testFiles {
		tests, err := enginetest.Read(name)
		if err != nil {
			r.Proof.Broken = append(r.Proof.Broken, Remark{File: name, Text: err.Error()})
		}
		for _, test := range tests {
			for _, s := range r.suitesOf(name, test) {
				if err := r.run(ctx, name, s, test.State); err != nil {
					r.Proof.Broken = append(r.Proof.Broken, Remark{File: name, Text: err.Error()})
				}
			}
		}
	}
}

func (r *Result) suitesOf(name string, test enginetest.Test) (suites []*suite) {
	for _, expected := range test.Results {
		i := slices.IndexFunc(r.Policies, func(p converted.Policy) bool { return expected.Policy != nil && isSame(p.Source, expected.Policy) })
		if i >= 0 && len(r.Policies[i].Parts) == 0 {
			continue
		}
		var parts []converted.Part
		if i >= 0 {
			parts = partsFor(r.Policies[i], expected)
		}
		if reason := r.whyNotRun(test, expected, parts); reason != "" {
			r.Proof.NotRun = append(r.Proof.NotRun, Remark{name, expected.Case.Name, reason})
			continue
		}
		hasParts := func(s *suite) bool {
			return slices.EqualFunc(s.parts, parts, func(a, b converted.Part) bool { return pathOf(a) == pathOf(b) })
		}
		if !slices.ContainsFunc(suites, hasParts) {
			suites = append(suites, &suite{parts: parts})
		}
		s := suites[slices.IndexFunc(suites, hasParts)]
		s.cases = append(s.cases, expected.Case)
	}
	return suites
}

func partsFor(p converted.Policy, expected enginetest.Result) []converted.Part {
	return slices.DeleteFunc(slices.Clone(p.Parts), func(part converted.Part) bool { return !expected.IsAbout(part.SourceRule) })
}

func (r *Result) whyNotRun(test enginetest.Test, expected enginetest.Result, parts []converted.Part) string {
	missing := slices.IndexFunc(test.Needs, func(d *manifest.Document) bool { return !holds(r.documents, d) })
	switch {
	case expected.Fault != "":
		return expected.Fault
	case !holds(r.documents, expected.Policy):
		return fmt.Sprintf("it is about %s (%s), which wasn't given, or not with that content", titleOf(expected.Policy), expected.Policy.Place())
	case len(parts) == 0:
		return "the policy has no rule " + expected.Rule
	case missing >= 0:
		return fmt.Sprintf("it rests on %s (%s), which wasn't given", titleOf(test.Needs[missing]), test.Needs[missing].Place())
	case slices.ContainsFunc(parts, func(part converted.Part) bool { return len(part.Mirrors) > 0 }):
		return "the rule has a lookup; write a RuleTest with an inventory"
	default:
		return ""
	}
}

// run writes a suite as a RuleTest, and runs what it wrote.
func (r *Result) run(ctx context.Context, origin string, s *suite, state []enginetest.Object) error {
	name, from := r.Proof.freeName(s.parts[0]), "From "+filepath.ToSlash(origin)+"."
	test := v1alpha1.RuleTest{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: "RuleTest", Metadata: metav1.ObjectMeta{Name: name},
		Spec: v1alpha1.RuleTestSpec{AsWritten: true, Cases: s.cases},
	}
	named := map[string][]*manifest.Document{}
	for _, part := range s.parts {
		documents, err := documentsOf([]converted.Part{part})
		if err != nil {
			return err
		}
		named[pathOf(part)] = documents
		test.Spec.Policies = append(test.Spec.Policies, "../"+pathOf(part))
	}
	var files []file
	if len(state) > 0 {
		f, err := fileOf("tests/state/"+name+".yaml", state, from)
		if err != nil {
			return err
		}
		files, named[f.path], test.Spec.State = append(files, f), manifest.Parse(f.path, f.content), []string{"state/" + name + ".yaml"}
	}
	f, err := fileOf(testPath(name), []v1alpha1.RuleTest{test}, from)
	if err != nil {
		return err
	}
	read := func(at string) ([]*manifest.Document, error) { return named[path.Clean(filepath.ToSlash(at))], nil }
	loaded, err := ruletest.LoadFrom(read, manifest.Parse(f.path, f.content)[0], nil, r.version)
	if err != nil {
		return err
	}
	outcome, err := ruletest.Run(ctx, []*ruletest.Suite{loaded}, false)
	if err != nil {
		return err
	}
	r.Proof.files = slices.Concat(r.Proof.files, files, []file{f})
	r.Proof.record(origin, outcome)
	return nil
}

func (p *Proof) record(origin string, outcome *ruletest.Outcome) {
	for _, c := range outcome.Cases {
		switch {
		case c.Passed:
			p.Agree++
		case len(c.Findings) > 0:
			p.Differ = append(p.Differ, Remark{origin, c.Name, c.Problem + ": " + c.Findings[0].Message})
		default:
			p.Differ = append(p.Differ, Remark{origin, c.Name, c.Problem})
		}
	}
}

func testPath(name string) string { return "tests/" + name + ".yaml" }

// freeName names a RuleTest after its part, with a number if several files test that.
func (p *Proof) freeName(part converted.Part) string {
	base := strings.TrimSuffix(path.Base(pathOf(part)), ".yaml")
	base = strings.TrimSuffix(base, path.Ext(base))
	name := base
	for n := 2; slices.ContainsFunc(p.files, func(f file) bool { return f.path == testPath(name) }); n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	return name
}
