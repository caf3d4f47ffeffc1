// Package check gives a verdict on each manifest of an input: the API server's and, unless told not
// to, one on the Pod that it would create and on what it refers to.
package check

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/check/references"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render"
	"github.com/vapmirror/vapmirror/internal/input/schemas"
	"github.com/vapmirror/vapmirror/internal/input/secrets"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
	"github.com/vapmirror/vapmirror/internal/util/panics"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
)

// Options say as whom and how the documents are applied, and which checks run on them.
type Options struct {
	User user.Info
	// Apply is "" to leave the choice to each document's deployer.
	Apply apiserver.Apply
	// ServerOnly asks just what the API server would answer.
	ServerOnly bool
	// References is the severity of a dangling reference, or "" to look for none.
	References report.Severity
	// LenientFields makes an unknown field a warning.
	LenientFields bool
	// IgnoreMissingSchemas lets a custom kind that has no CRD pass unvalidated. Policies still judge it.
	IgnoreMissingSchemas bool
	// Schemas describe the custom kinds that have no CRD. It may be nil.
	Schemas *schemas.Locations
	// Skip and Reject name kinds, as "Kind" or "group/version/Kind".
	Skip, Reject []string
	// Previous gives some documents an earlier version, which stands for the stored object if the state has none.
	Previous map[*manifest.Document]*manifest.Document
	// Enforcing, if it has a cluster's name, holds the documents whose policies and params judge that cluster, in place
	// of the cluster's own.
	Enforcing map[string][]*manifest.Document
	// OwnerLabel is the label, of an object or else of its deployer or its namespace, that names its team.
	OwnerLabel string
	// Keys adds a finding for each key that a lookup takes from an object. explain.ReportedKey tells them apart.
	Keys bool

	// hasOldLinks says that the change under check can have broken no reference.
	hasOldLinks bool
	// secrets gives the values of the input's Secrets.
	secrets func() secrets.Values
}

func (o Options) followsReferences() bool {
	return !o.ServerOnly && o.References != "" && !o.hasOldLinks
}

// item is one document on its way to a result.
type item struct {
	document *manifest.Document
	apiserver.Outcome
	links references.Links
	owner string
	// schemaErr is the failure to read the object's schema from a catalog. fromCatalog is set if one was read.
	schemaErr   error
	fromCatalog bool
	// skipped is set if nothing judged the object. stopped is set if an error kept some of its checks from running.
	// valid is set if it decoded and passed validation, whatever admission said.
	skipped, stopped, valid bool
	skipReason              string
}

// Run checks every document, and reports them in their order.
func Run(ctx context.Context, evaluator *preflight.Evaluator, input *manifest.Input, options Options) (*report.Report, error) {
	return RunRendered(ctx, evaluator, &render.Output{Input: *input}, options)
}

func run(ctx context.Context, evaluator *preflight.Evaluator, input *manifest.Input, applied applied, options Options) (*report.Report, error) {
	items := make([]*item, len(input.Documents))
	for i, document := range input.Documents {
		items[i] = &item{document: document}
	}
	if slices.ContainsFunc(input.Documents, func(d *manifest.Document) bool { return d.GroupVersionKind().Group == v1alpha1.GroupVersion.Group }) {
		var err error
		if evaluator, err = evaluator.WithOwnKinds(); err != nil {
			return nil, err
		}
	}
	result := evaluator.NewReport("check")
	evaluator = withEntries(ctx, evaluator, applied, options, result)
	if options.Keys {
		evaluator = evaluator.WithKeyProbes()
	}
	comparesKeys := !options.ServerOnly && evaluator.HasUniqueKeys()
	for phase := range phases {
		batch := slices.DeleteFunc(slices.Clone(items), func(i *item) bool { return phaseOf(i.document) != phase })
		last := phase == phases-1
		if last {
			evaluator = withCatalogKinds(ctx, evaluator, batch, options, result)
		}
		if last && options.IgnoreMissingSchemas {
			evaluator = withGuessedKinds(evaluator, batch, options, result)
		}
		parallel.Each(batch, func(i *item) {
			if err := panics.Catch(func() { i.submit(ctx, evaluator, options) }); err != nil {
				i.note(report.SeverityError, "", err.Error())
				i.skipped, i.valid = false, false
			}
			i.owner = i.ownLabel(options.OwnerLabel)
			if last && !comparesKeys {
				i.Object = nil // So that memory doesn't hold the whole input.
			}
		})
		var provided cache.Changes
		for _, i := range batch {
			if !last && i.valid {
				provided.Add = append(provided.Add, i.provides()...)
			}
		}
		evaluator = evaluator.With(provided)
	}
	noteRepeats(items, options.ServerOnly)
	if comparesKeys {
		result.Record(checkClaims(ctx, evaluator, items)...)
	}
	if options.followsReferences() {
		result.Record(checkReferences(ctx, evaluator, items, options.References)...)
	}
	items = slices.DeleteFunc(items, (*item).isContext)
	result.Results = parallel.Map(items, func(i *item) report.Result { return i.result(options) })
	result.Objects = len(items)
	completeOwners(ctx, evaluator, result, options.OwnerLabel)
	recordCoverage(result, evaluator, input, items, options)
	return result, ctx.Err()
}

// Objects are checked in phases, whatever their order in the input, and each valid one counts as stored for the later
// phases. Namespaces, CRDs and classes come first, then ServiceAccounts and LimitRanges, then all the rest.
const phases = 3

var earlyPhase = map[schema.GroupKind]int{
	kinds.Namespaces.GroupKind(): 0, kinds.CRDs.GroupKind(): 0, kinds.PriorityClasses.GroupKind(): 0,
	kinds.RuntimeClasses.GroupKind(): 0, kinds.StorageClasses.GroupKind(): 0, kinds.IngressClasses.GroupKind(): 0,
	kinds.ServiceAccounts.GroupKind(): 1, kinds.LimitRanges.GroupKind(): 1,
}

func phaseOf(document *manifest.Document) int {
	if phase, early := earlyPhase[document.GroupVersionKind().GroupKind()]; early {
		return phase
	}
	return phases - 1
}

func (i *item) submit(ctx context.Context, evaluator *preflight.Evaluator, options Options) {
	document := i.document
	switch {
	case ctx.Err() != nil:
	case document.Err != nil:
		i.note(report.SeverityDeny, "", document.Err.Error())
		i.stopped = true
	case isNamed(document, options.Reject):
		i.note(report.SeverityDeny, "kind", "this kind is prohibited by --reject")
		i.stopped = true
	case isNamed(document, options.Skip):
		i.skip("skipped by --skip")
	case rule.Is(document), rule.IsTest(document), waiver.Is(document):
		i.skip("no server is sent this kind; lint and test check it")
	case i.schemaErr != nil:
		i.note(report.SeverityError, "kind", i.schemaErr.Error())
	default:
		i.judge(ctx, evaluator, options)
		i.excuseIfPartial()
	}
}

func isNamed(document *manifest.Document, names []string) bool {
	return slices.Contains(names, document.Kind) || slices.Contains(names, document.APIVersion+"/"+document.Kind)
}

func (i *item) judge(ctx context.Context, evaluator *preflight.Evaluator, options Options) {
	schemaOptional := options.IgnoreMissingSchemas && mayLackSchema(i.document)
	submission := apiserver.Submission{
		Document: i.document, User: options.User, LenientFields: options.LenientFields, AssumeMissing: !options.ServerOnly, SchemaOptional: schemaOptional,
		Apply: options.Apply, Secrets: options.secrets,
	}
	i.Outcome = evaluator.SubmitRendered(ctx, submission)
	i.Traces = append(i.Traces, evaluator.UnboundTraces()...)
	served := i.Resource.Kind != ""
	if i.UnknownKind && schemaOptional && (served || report.VerdictOf(i.Findings) != report.Error) {
		i.skip("there is no schema, so nothing but policies judged it")
		if !served {
			i.Findings = nil
		}
		i.judgePodsAndNoteLinks(ctx, evaluator, options)
		i.judgeAsUpdate(ctx, evaluator, submission, options.Previous[i.document])
		i.skipped = report.VerdictOf(i.Findings) == report.Admit
		return
	}
	// An object that doesn't decode was stopped before its policies. So was one of a kind that isn't served, but only
	// if a policy would match that kind.
	i.stopped = i.Object == nil && report.VerdictOf(i.Findings) == report.Reject && (served || evaluator.MayJudge(i.document))
	i.valid = i.Valid()
	i.judgePodsAndNoteLinks(ctx, evaluator, options)
	i.judgeAsUpdate(ctx, evaluator, submission, options.Previous[i.document])
}

func (i *item) skip(reason string) {
	i.skipped, i.skipReason = true, reason
	i.Gaps = append(i.Gaps, report.Gap{Grade: report.LeftOut, About: report.AboutKind, What: i.document.GroupVersionKind().GroupKind().String(), Kind: i.document.Kind, Reason: reason})
}

func (i *item) note(severity report.Severity, path, message string) {
	i.Findings = append(i.Findings, report.Finding{Stage: report.StageInput, Severity: severity, Path: path, Message: message})
}

func (i *item) result(options Options) report.Result {
	document := i.document
	result := report.Result{
		Object: report.Object{APIVersion: document.APIVersion, Kind: document.Kind, Namespace: i.identity().namespace, Name: document.Name},
		Unit:   unitOf(document),
		Owner:  i.owner,
		Traces: i.Traces,
	}
	if document.Kind == "" && document.Name == "" && document.Rendered != nil { // It stands for a unit that doesn't build.
		result.Namespace, result.TargetNamespace = document.Rendered.Whose.Namespace, document.Rendered.Whose.TargetNamespace
	}
	if document.Name == "" && document.Err == nil {
		var generated metav1.PartialObjectMetadata
		_ = document.Decode(&generated) // Metadata that can't be read has a finding already.
		result.GenerateName = generated.GenerateName
	}
	result.File, result.Line = placeOf(document, "")
	for _, finding := range i.Findings {
		if finding.Stage == report.StageReference {
			if options.References == "" {
				continue
			}
			finding.Severity = options.References
		}
		if i.fromCatalog && finding.Stage == report.StageDecode && finding.Path != "" {
			finding.Hint = cmp.Or(finding.Hint, catalogAdvice)
		}
		result.Findings = append(result.Findings, placed(finding, document, result))
	}
	result.Verdict = report.VerdictOf(result.Findings)
	switch {
	case i.skipped:
		result.Verdict, result.SkipReason = report.Skip, i.skipReason
	case i.Update:
		result.Operation = "update"
	case i.Resource.Kind != "":
		result.Operation = "create"
	}
	return result
}
