package check

import (
	"context"
	"slices"

	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
)

// applied is all that would be applied to one cluster. Any of it may change a list whose entries come from objects
// inside that cluster.
type applied struct {
	// base is the evaluator before any of the documents is applied.
	base *preflight.Evaluator
	// checked are the documents that get a result somewhere in the run. unchecked are those that get none, such as a
	// Namespace that a deployer creates.
	checked, unchecked []*manifest.Document
}

// withEntries works out the lists whose source is inside the cluster, as they would be once the input is applied.
//
// An object adds entries only if it would be admitted without them, since otherwise it could approve its own key. One
// object may need the entry of another, so the refused ones are tried again until a round admits none.
func withEntries(ctx context.Context, evaluator *preflight.Evaluator, applied applied, options Options, result *report.Report) *preflight.Evaluator {
	if !evaluator.HasSources() || len(applied.checked) == 0 {
		return evaluator
	}
	documents, counted := slices.Concat(applied.unchecked, applied.checked), map[identity]*manifest.Document{}
	pending := slices.DeleteFunc(slices.Clone(documents), func(d *manifest.Document) bool { return d.Err != nil || !evaluator.MayBeEntry(d) })
	trial := withParsed(ctx, applied.base, slices.DeleteFunc(slices.Clone(documents), func(d *manifest.Document) bool {
		return phaseOf(d) > 0 || evaluator.MayBeEntry(d)
	}))
	trial = trial.With(cache.Changes{Guess: unservedKinds(trial, pending)})
	for {
		// A failure may go away once the pending objects count. It is reported below if not.
		trial, _ = trial.WithSourcesFrom(ctx, trial.Cache())
		outcomes := parallel.Map(pending, func(document *manifest.Document) apiserver.Outcome {
			return trial.SubmitRendered(ctx, apiserver.Submission{
				Document: document, User: options.User, LenientFields: options.LenientFields, AssumeMissing: true, SchemaOptional: true, Apply: options.Apply,
			})
		})
		var admitted cache.Changes
		var refused []*manifest.Document
		for n, document := range pending {
			outcome := outcomes[n]
			if verdict := report.VerdictOf(outcome.Findings); outcome.Valid() && (verdict == report.Admit || verdict == report.Warn) && !hasUnknown(document) {
				id := identity{kind: document.GroupVersionKind().GroupKind(), namespace: outcome.Namespace, name: outcome.Object.GetName()}
				if other := counted[id]; other != nil && !other.Equal(document) {
					result.Record(entryGap(report.NotChecked, document, "it differs from the one at "+other.Place()+", so its entries depend on which is applied last"))
				}
				admitted.Add = append(admitted.Add, outcome.Object)
				counted[id] = document
			} else {
				refused = append(refused, document)
			}
		}
		pending = refused
		trial = trial.With(admitted)
		if admitted.IsEmpty() {
			break
		}
	}
	for _, document := range pending {
		isContext := document.Rendered != nil && document.Rendered.Context
		result.Record(uncounted(document, !isContext && !isNamed(document, options.Skip) && !slices.Contains(applied.unchecked, document)))
	}
	evaluator, err := evaluator.WithSourcesFrom(ctx, trial.Cache())
	if err != nil {
		result.Record(report.Gap{Grade: report.NotChecked, About: report.AboutState, Stage: report.StagePolicy, What: "a source inside the cluster", Reason: err.Error()})
	}
	return evaluator
}

// unservedKinds guesses the resource of each document whose kind has no CRD, unless a complete state shows that it
// isn't served.
func unservedKinds(evaluator *preflight.Evaluator, documents []*manifest.Document) (guesses []kinds.Resource) {
	for _, document := range documents {
		if _, served := evaluator.Catalog().Find(document.GroupVersionKind()); !served && !evaluator.Cache().Complete() {
			guesses = append(guesses, cluster.Guess(document))
		}
	}
	return guesses
}

// uncounted returns the gap for an object that may give entries to a list, and wasn't counted. hasResult says that the
// object's refusal is reported elsewhere.
func uncounted(document *manifest.Document, hasResult bool) report.Gap {
	const refused = "it wouldn't be admitted, so it doesn't count as an entry"
	switch {
	case hasUnknown(document):
		return entryGap(report.NotChecked, document, "it has a value that can't be known, so neither can the entries that it gives")
	case hasResult:
		return entryGap(report.LeftOut, document, refused)
	default:
		return entryGap(report.NotChecked, document, refused)
	}
}

func entryGap(grade report.Grade, document *manifest.Document, reason string) report.Gap {
	return report.Gap{Grade: grade, About: report.AboutState, What: document.Kind + " " + document.Name + " (" + document.Place() + ")", Reason: reason}
}
