package apiserver

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/apiserver/pkg/warning"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/apiserver/registry"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/secrets"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/panics"
)

// request is one object on its way through the server. A step returns false if the request can't go on, after recording
// why.
type request struct {
	*Evaluator
	ctx  context.Context //nolint:containedctx // It is the request's, as in net/http.
	view *cache.View
	user user.Info

	resource  kinds.Resource
	codec     codec.Codec
	namespace string
	// body is what kubectl would send.
	body   []byte
	method method
	// object and old are in the hub version. old is nil for a create.
	object, old runtime.Object
	// previous, if set, is the manifest that stands for the stored object.
	previous *manifest.Document

	// schemaOptional lets a kind that has no known schema pass without validation.
	schemaOptional bool
	// unknownFields is the severity of a field that the kind doesn't have.
	unknownFields report.Severity

	// unknown are the values that can't be known here, for which the request holds stand-ins. rendered is set if a tool
	// such as Flux produced the object. Its Namespace may then hold stand-ins too.
	unknown  []policy.Unknown
	rendered bool
	// findFields is set if each finding of a policy should name the field that it is about.
	findFields bool
	secrets    func() secrets.Values

	stage    report.Stage
	findings []report.Finding
	gaps     []report.Gap
	traces   []report.Trace
}

func (e *Evaluator) newRequest(ctx context.Context, who user.Info) *request {
	r := &request{Evaluator: e, user: who, unknownFields: report.SeverityDeny}
	r.ctx, r.view = e.cache.NewView(warning.WithWarningRecorder(apirequest.WithUser(ctx, who), r))
	return r
}

var warningPath = regexp.MustCompile(`^((?:spec|metadata|data)[.\[]\S*): `)

// AddWarning records a warning that the server would send in a header. Its severity is "info", which changes no
// verdict. The severity "warn" is for a failure, such as that of a policy whose binding has the action Warn.
func (r *request) AddWarning(_, text string) {
	finding := report.Finding{Stage: r.stage, Severity: report.SeverityInfo, Message: text}
	if match := warningPath.FindStringSubmatch(text); match != nil {
		finding.Path = match[1]
	}
	r.add(finding)
}

func (r *request) add(finding report.Finding) { r.findings = report.AppendNew(r.findings, finding) }

func (r *request) leaveOut(about report.About, what, reason string) {
	r.gaps = append(r.gaps, report.Gap{Grade: report.LeftOut, About: about, What: what, Reason: reason})
}

// refuse adds a finding for each cause of one of the server's errors. Each starts as a copy of template.
func (r *request) refuse(template report.Finding, err error) {
	template.Severity, template.Message = report.SeverityDeny, err.Error()
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil || len(status.ErrStatus.Details.Causes) == 0 {
		r.add(template)
		return
	}
	for _, cause := range status.ErrStatus.Details.Causes {
		template.Path, template.Message = "", cause.Message
		if cause.Field != "" && cause.Field != "<nil>" {
			template.Path, template.Message = cause.Field, cause.Field+": "+cause.Message
		}
		r.add(template)
	}
}

// ok reports whether err is nil. If it isn't, the request is undecided.
func (r *request) ok(err error) bool {
	r.view.Undecided(err)
	return err == nil
}

// try runs some of the request's steps. If one panics, the request is undecided, and other requests go on.
func (r *request) try(steps func()) {
	if err := panics.Catch(steps); err != nil {
		r.view.Undecided(cannotEvaluate(err))
	}
}

func cannotEvaluate(caught error) error { return fmt.Errorf("it can't be evaluated: %w", caught) }

// finish returns the answer, with a finding for each thing that couldn't be read.
func (r *request) finish() Answer {
	for _, fault := range r.view.Faults() {
		r.add(report.Finding{Stage: report.StageInput, Severity: report.SeverityError, Message: fault.Error(), NoSchema: errors.Is(fault, registry.ErrNoSchema)})
	}
	return Answer{r.findings, r.gaps, r.traces}
}

func (r *request) operation() admission.Operation {
	if r.old != nil {
		return admission.Update
	}
	return admission.Create
}

func (r *request) metadata() metav1.Object {
	metadata, err := meta.Accessor(r.object)
	if err != nil {
		return &metav1.ObjectMeta{}
	}
	return metadata
}

// requestNamespace is the namespace in the request's path, which for a Namespace is its own name.
func (r *request) requestNamespace() string {
	if r.resource.GroupKind() == kinds.Namespaces.GroupKind() {
		return r.metadata().GetName()
	}
	return r.namespace
}

func (r *request) attributes(resource kinds.Resource, object, old runtime.Object) admission.Attributes {
	var options runtime.Object = &metav1.CreateOptions{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "CreateOptions"}}
	if old != nil {
		options = &metav1.UpdateOptions{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "UpdateOptions"}}
	}
	return admission.NewAttributesRecord(object, old, resource.GVK(), r.requestNamespace(), r.metadata().GetName(),
		resource.GVR(), "", r.operation(), options, false, r.user)
}

// interfaces returns what admission code needs to convert the object.
func (r *request) interfaces() admission.ObjectInterfaces {
	return codec.Interfaces(watchedCodec{r.codec, r.view}, r.cache.Catalog)
}

// watchedCodec makes the request undecided if a conversion needs a webhook, which we can't call.
type watchedCodec struct {
	codec.Codec
	view *cache.View
}

func (w watchedCodec) Convert(in, out, context any) error {
	err := w.Codec.Convert(in, out, context)
	if errors.Is(err, codec.ErrNeedsWebhook) {
		w.view.Undecided(err)
	}
	return err
}

func (w watchedCodec) ConvertToVersion(in runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	out, err := w.Codec.ConvertToVersion(in, target)
	if errors.Is(err, codec.ErrNeedsWebhook) {
		w.view.Undecided(err)
	}
	return out, err
}

// versioned returns the object in the version of the request.
func (r *request) versioned() (cache.Object, error) {
	return cache.AsObject(codec.To(r.codec, r.object, r.resource.GVK()))
}

// validate runs the kind's own preparation and validation.
func (r *request) validate() {
	r.stage = report.StageValidation
	kind, err := r.registry.Kind(r.resource, r.codec)
	if errors.Is(err, registry.ErrNoSchema) && r.schemaOptional {
		r.generateName()
		r.metadata().SetCreationTimestamp(metav1.NewTime(r.cache.Time))
		return
	}
	if !r.ok(describeNoSchema(err, r.resource)) {
		return
	}
	r.generateName()
	ctx := apirequest.WithRequestInfo(apirequest.WithNamespace(r.ctx, r.namespace), &apirequest.RequestInfo{
		IsResourceRequest: true, APIGroup: r.resource.Group, APIVersion: r.resource.Version, Resource: r.resource.Plural,
		Namespace: r.namespace, Name: r.metadata().GetName(),
	})
	if r.old != nil {
		err = kind.Update(ctx, r.metadata().GetName(), r.object, r.old)
	} else {
		err = kind.Create(ctx, r.object)
		r.metadata().SetCreationTimestamp(metav1.NewTime(r.cache.Time))
	}
	if err != nil {
		r.refuse(report.Finding{Stage: report.StageValidation}, err)
	}
}

// generateName uses a fixed suffix, so that reports stay the same from run to run.
func (r *request) generateName() {
	if prefix := r.metadata().GetGenerateName(); r.metadata().GetName() == "" && prefix != "" {
		r.metadata().SetName(prefix[:min(len(prefix), names.MaxGeneratedNameLength)] + "xxxxx")
	}
}

// judge runs validating policies on the object as a request for the given resource.
func (r *request) judge(resource kinds.Resource, policies []*policy.Policy) {
	r.judgeBy(resource, policies, func(ctx context.Context, judged *policy.Request, found func([]report.Finding)) {
		for _, p := range policies {
			found(p.Validate(ctx, judged))
		}
	})
}

// judgeBy is judge with another way to run the policies.
func (r *request) judgeBy(resource kinds.Resource, policies []*policy.Policy, validate func(context.Context, *policy.Request, func([]report.Finding))) {
	r.traceLeftOut(resource, policies)
	if len(policies) == 0 {
		return
	}
	// Converted here once, the object isn't converted again for each binding.
	object, err := codec.To(r.codec, r.object, resource.GVK())
	var old runtime.Object
	if r.old != nil && err == nil {
		old, err = codec.To(r.codec, r.old, resource.GVK())
	}
	if !r.ok(err) {
		return
	}
	judged := &policy.Request{
		View: r.view, Attributes: r.attributes(resource, object, old), Interfaces: r.interfaces(), Routes: &r.routes,
		Unknown: r.unknown, FindFields: r.findFields, Secrets: r.secrets,
	}
	validate(r.ctx, judged, func(findings []report.Finding) {
		for _, finding := range findings {
			finding.Generic = strings.NewReplacer(r.metadata().GetName(), "", resource.Kind, "").Replace(finding.ServersWords())
			r.findings = append(r.findings, finding)
		}
	})
	r.addTraces(judged.Traces...)
	if slices.ContainsFunc(policies, (*policy.Policy).ReadsNamespace) && r.cache.LacksNamespace(r.ctx, r.namespace) {
		r.gaps = append(r.gaps, report.Gap{
			Grade: report.LeftOut, About: report.AboutState, What: "namespace " + r.namespace, Namespace: r.namespace,
			Reason: "policies read its labels, and the state lacks it, so it was taken to have none",
		})
	}
}
