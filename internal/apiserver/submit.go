package apiserver

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
	"github.com/vapmirror/vapmirror/internal/apiserver/plugins"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/secrets"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/panics"
)

// Submission is what kubectl apply would send.
type Submission struct {
	Document *manifest.Document
	User     user.Info
	Apply    Apply
	// LenientFields makes an unknown field a warning, as kubectl's --validate=warn does.
	LenientFields bool
	// AssumeMissing assumes, with a warning, that a ServiceAccount or a class such as a PriorityClass exists, if the
	// state is incomplete and lacks it.
	AssumeMissing bool
	// SchemaOptional lets a kind that has no schema go on to admission unvalidated.
	SchemaOptional bool
	// Previous, if set, is an earlier manifest of the object. It stands for the stored object, and the state isn't asked.
	Previous *manifest.Document
	// Secrets, if set, gives the values that a trace must not show if the document holds them.
	Secrets func() secrets.Values

	// unknown are the values of Document that SubmitRendered has filled in.
	unknown []manifest.Unknown
}

// Outcome is the server's answer, in full.
type Outcome struct {
	Resource  kinds.Resource
	Namespace string
	// Object is what would be stored. It is nil if the document didn't decode.
	Object cache.Object
	Update bool
	// UnknownKind says that the kind isn't served, or that its schema isn't known.
	UnknownKind bool
	Answer

	// unknown are the object's unknown values, and alternative is Object with other stand-ins for them, or nil.
	unknown     []manifest.Unknown
	alternative cache.Object
	rendered    bool
	secrets     func() secrets.Values
}

// Valid reports whether the object itself is sound, whatever admission says of it.
func (o Outcome) Valid() bool {
	for _, finding := range o.Findings {
		if finding.Severity == report.SeverityDeny && (finding.Stage == report.StageDecode || finding.Stage == report.StageValidation) {
			return false
		}
	}
	return o.Object != nil
}

// hooks are the mutating policies and the webhooks. They are loaded on first use: a stored object has already been
// through them, so a scan seldom needs them.
type hooks struct {
	once                      sync.Once
	mutations                 *policy.Mutations
	webhooks                  policy.Webhooks
	mutationsErr, webhooksErr error
}

func (r *request) loadHooks() *hooks {
	h := r.hooks
	h.once.Do(func() {
		ctx, _ := r.cache.NewView(r.ctx) // A view of its own, since a failure is kept in h and reported by every request.
		// A panic must be kept too, or later requests would find no hooks and no error.
		h.mutationsErr = panics.Try(func() (err error) {
			h.mutations, err = policy.LoadMutations(ctx, r.cache)
			return err
		})
		h.webhooksErr = panics.Try(func() (err error) {
			h.webhooks, err = policy.LoadWebhooks(ctx, r.cache)
			return err
		})
	})
	return h
}

// Submit returns the answer to applying a document: a create or, if the state holds the object, an update.
func (e *Evaluator) Submit(ctx context.Context, submission Submission) Outcome {
	outcome, used := e.submit(ctx, submission, methodOf(submission))
	invalid := slices.ContainsFunc(outcome.Findings, func(f report.Finding) bool {
		return f.Stage == report.StageValidation && f.Severity == report.SeverityDeny
	})
	forced := used.force && outcome.Update && invalid
	if forced || invalid && used.replace {
		// What the stored object holds, such as a node port, is free again once it is deleted.
		gone := cache.Reference{Resource: outcome.Resource, Namespace: outcome.Namespace, Name: submission.Document.Name}
		used.replace = true
		outcome, _ = e.With(cache.Changes{Remove: []cache.Reference{gone}}).submit(ctx, submission, used)
		if forced {
			outcome.Findings = append(outcome.Findings, report.Finding{
				Stage: report.StageInput, Severity: report.SeverityInfo, Message: "the update is invalid, so its deployer would delete it and create it again",
			})
		}
	}
	return outcome
}

// submit also returns the method that was used, which the object's own annotations may have changed.
func (e *Evaluator) submit(ctx context.Context, submission Submission, how method) (Outcome, method) {
	r := e.newRequest(ctx, submission.User)
	r.method, r.secrets = how, submission.Secrets
	r.schemaOptional, r.previous = submission.SchemaOptional, submission.Previous
	if rendered := submission.Document.Rendered; submission.LenientFields || rendered != nil && rendered.LenientFields {
		r.unknownFields = report.SeverityWarn
	}
	var outcome Outcome
	r.try(func() { outcome = r.submit(submission) })
	outcome.Resource = r.resource
	outcome.Namespace = r.namespace
	outcome.secrets = r.secrets
	outcome.Update = r.old != nil
	outcome.Answer = r.finish()
	return outcome, r.method
}

// submit returns an outcome that has only Object and UnknownKind.
func (r *request) submit(submission Submission) (outcome Outcome) {
	served := r.resolve(submission.Document)
	if custom, ok := r.codec.(*codec.Custom); r.resource.Kind == "" || ok && !custom.Defines(r.resource.Version) {
		outcome.UnknownKind = true
	}
	if served && r.decode(r.body) && r.applyTo(submission.Document) {
		r.findFields, r.rendered = true, submission.Document.Rendered != nil
		r.noteUnknown(submission.unknown)
		r.admit(plugins.Request{AssumeMissing: submission.AssumeMissing})
		object, err := r.versioned()
		if r.ok(err) {
			outcome.Object = object
		}
	}
	return outcome
}

// admit runs everything between decoding and storage, in the server's order.
func (r *request) admit(options plugins.Request) {
	hooks := r.loadHooks()
	if !r.ok(errors.Join(hooks.mutationsErr, hooks.webhooksErr)) {
		return
	}
	policies := r.policiesFor(r.resource, r.operation())
	if r.old != nil && r.isOldRedacted() {
		r.noteBlanked()
	}
	if r.rendered {
		r.noteUnknownOfNamespace(policies)
	}
	r.findings = append(r.findings, hooks.mutations.Undecided(r.cache.Catalog, r.resource, r.operation(), r.unknown)...)
	if !r.method.serverSide && slices.ContainsFunc(policies, (*policy.Policy).ReadsManagedFields) {
		r.stampFields(r.cache.Time)
	}
	options.View, options.Resource, options.Refuse = r.view, r.resource, func(plugin string, err error) {
		r.refuse(report.Finding{Stage: report.StageAdmission, Plugin: plugin}, err)
	}
	chain, err := r.plugins.Take(options)
	if !r.ok(err) {
		return
	}
	defer r.plugins.Return(chain)

	r.mutate(chain, hooks.mutations)
	r.dropRepeatedOwners()
	for _, name := range hooks.webhooks.Matching(r.ctx, r.view, r.attributes(r.resource, r.object, r.old), r.interfaces()) {
		r.add(report.Finding{Stage: report.StageWebhook, Severity: report.SeverityInfo, Message: name + ", would be called and was not run"})
		r.leaveOut(report.AboutWebhook, name, "it would be called, and was not run")
	}
	if pod, ok := r.object.(*core.Pod); ok && r.old == nil && pod.Spec.NodeName != "" && len(policies) > 0 {
		r.leaveOut(report.AboutStep, "the PodTopologyLabels plugin", "it would copy a node's zone and region to a Pod that names the node, and was not run")
	}
	// The port allocator can't report that it failed to list the Services, so list them here, where a failure counts.
	if asksForNodePort(r.object) {
		r.view.List(kinds.Services, "")
	}
	r.validate()
	if r.old != nil {
		r.shortenImmutable()
	}

	r.stage = report.StageAdmission
	attributes := r.attributes(r.resource, r.object, r.old)
	chain.Validate(r.ctx, attributes, r.interfaces())
	r.judge(r.resource, policies)
	chain.CheckQuota(attributes)
	r.findings = append(r.findings, chain.Assumptions()...)
}

// mutate runs the mutating plugins and policies, and once more if a policy changed something.
func (r *request) mutate(chain *plugins.Chain, mutations *policy.Mutations) {
	r.stage = report.StageAdmission
	attributes := r.attributes(r.resource, r.object, r.old)
	for again := attributes.GetReinvocationContext(); ; again.SetIsReinvoke() {
		chain.Admit(r.ctx, attributes, r.interfaces())
		for _, finding := range mutations.Apply(r.ctx, r.view, r.resource, r.codec, attributes, r.interfaces()) {
			r.add(finding)
		}
		if again.IsReinvoke() || !again.ShouldReinvoke() {
			return
		}
	}
}

// dropRepeatedOwners does what the server's handlers do, in code that they don't export.
func (r *request) dropRepeatedOwners() {
	var owners []metav1.OwnerReference
	for _, owner := range r.metadata().GetOwnerReferences() {
		if slices.ContainsFunc(owners, func(earlier metav1.OwnerReference) bool { return reflect.DeepEqual(earlier, owner) }) {
			r.AddWarning("", fmt.Sprintf(handlers.DuplicateOwnerReferencesWarningFormat, owner.UID))
		} else {
			owners = append(owners, owner)
		}
	}
	if len(owners) < len(r.metadata().GetOwnerReferences()) {
		r.metadata().SetOwnerReferences(owners)
	}
}

func asksForNodePort(object runtime.Object) bool {
	service, ok := object.(*core.Service)
	if !ok || service.Spec.Type == core.ServiceTypeClusterIP {
		return false
	}
	asks := service.Spec.HealthCheckNodePort != 0
	for _, port := range service.Spec.Ports {
		asks = asks || port.NodePort != 0
	}
	return asks
}
