package change

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/check"
	"github.com/vapmirror/vapmirror/internal/explain"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
)

// run is one check of one tree.
type run struct {
	settings *Settings
	options  check.Options
	output   *render.Output
	// objects are those that get a result, in the order of the results.
	objects []*object
	// earlier gives an object its counterpart at the base, and later is the reverse.
	earlier, later map[*object]*object

	evaluator *preflight.Evaluator
	report    *report.Report
}

type object struct {
	*manifest.Document
	id     identity
	result report.Result
	keys   []key
}

// identity is the same for an object in two commits. One that moves to another unit or cluster is another object: a
// different deployer creates it, and other policies may judge it.
type identity struct {
	cluster, unit   string
	kind            schema.GroupKind
	namespace, name string
}

// key is a key that a lookup takes from an object.
type key struct{ policy, value string }

// newRun pairs the output's objects with those of the base's run, which is nil for that run itself.
func newRun(settings *Settings, output *render.Output, base *run) *run {
	r := &run{settings: settings, options: settings.Check, output: output}
	for _, cluster := range clustersOf(output) {
		for _, document := range cluster.Documents {
			if document.Rendered == nil || !document.Rendered.Context {
				r.objects = append(r.objects, &object{Document: document, id: identify(document, cluster.Name, settings.Preflight.Namespace)})
			}
		}
	}
	r.options.Keys = true
	if base == nil {
		return r
	}
	r.earlier, r.later = pair(base.objects, r.objects)
	r.options.Previous = map[*manifest.Document]*manifest.Document{}
	for is, was := range r.earlier {
		if !is.equals(was) {
			r.options.Previous[is.Document] = was.Document
		}
	}
	return r
}

// clustersOf returns an output's clusters, after a nameless one for the plain manifests.
func clustersOf(output *render.Output) []render.Cluster {
	return append([]render.Cluster{{Documents: output.Documents}}, output.Clusters...)
}

func identify(document *manifest.Document, cluster, defaultNamespace string) identity {
	id := identity{cluster: cluster, kind: document.GroupVersionKind().GroupKind(), name: document.Name}
	if document.Rendered != nil {
		id.unit = document.Rendered.Unit
	}
	if resource, _, builtin := kinds.History(document.GroupVersionKind()); resource.Namespaced || !builtin {
		id.namespace = cmp.Or(document.Namespace, defaultNamespace, metav1.NamespaceDefault)
	}
	return id
}

func (o *object) equals(other *object) bool {
	if o.Err != nil || other.Err != nil {
		return o.Err != nil && other.Err != nil && o.Err.Error() == other.Err.Error()
	}
	return o.Equal(other.Document)
}

// pair matches the objects of two runs. Plain manifests may hold one identity several times, as for two environments.
// Those are told apart by their files, and then by their content. Each gets one counterpart at most, so a copy is new.
func pair(before, after []*object) (earlier, later map[*object]*object) {
	earlier, later = map[*object]*object{}, map[*object]*object{}
	unpaired := map[identity][]*object{}
	for _, was := range before {
		unpaired[was.id] = append(unpaired[was.id], was)
	}
	for _, matches := range []func(is, was *object) bool{
		func(is, was *object) bool { return is.File == was.File && is.equals(was) },
		func(is, was *object) bool { return is.File == was.File },
		func(is, was *object) bool { return is.Name != "" && is.equals(was) },
		func(is, _ *object) bool { return is.Name != "" && len(unpaired[is.id]) == 1 },
	} {
		for _, is := range after {
			if earlier[is] != nil {
				continue
			}
			candidates := unpaired[is.id]
			if i := slices.IndexFunc(candidates, func(was *object) bool { return matches(is, was) }); i >= 0 {
				earlier[is], later[candidates[i]] = candidates[i], is
				unpaired[is.id] = slices.Delete(candidates, i, i+1)
			}
		}
	}
	return earlier, later
}

// judge gives each object its result and its keys.
func (r *run) judge(ctx context.Context, evaluator *preflight.Evaluator) (err error) {
	r.evaluator = evaluator
	if r.report, err = check.RunRendered(ctx, evaluator, r.output, r.options); err != nil {
		return err
	}
	r.settings.Finish(evaluator, r.report)
	for i, o := range r.objects {
		o.result = r.report.Results[i]
		o.result.Findings = slices.DeleteFunc(o.result.Findings, func(finding report.Finding) bool {
			policy, isKey := explain.ReportedKey(finding)
			if isKey && finding.Subject != "" {
				o.keys = append(o.keys, key{policy, finding.Subject})
			}
			return isKey
		})
		if o.result.Verdict != report.Skip {
			o.result.Verdict = report.VerdictOf(o.result.Findings)
		}
	}
	return nil
}

// isUnfinished reports whether some of an object's checks didn't run.
func (r *run) isUnfinished(o *object) bool {
	return r.report.Has(report.Stopped(o.result)) || slices.ContainsFunc(o.result.Findings, func(f report.Finding) bool { return f.NoSchema })
}

// has reports whether the object has a finding with the same fingerprint.
func (o *object) has(finding report.Finding) bool { return len(o.alike(finding)) > 0 }

func (o *object) alike(finding report.Finding) []report.Finding {
	id := report.Fingerprint(o.result, finding)
	return slices.DeleteFunc(slices.Clone(o.result.Findings), func(own report.Finding) bool { return report.Fingerprint(o.result, own) != id })
}

// String names the object with its unit or its file.
func (o *object) String() string {
	if o.Kind == "" {
		return cmp.Or(o.id.unit, o.File)
	}
	return o.result.String() + " in " + cmp.Or(o.id.unit, o.File)
}
