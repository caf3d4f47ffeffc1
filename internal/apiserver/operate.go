package apiserver

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
)

// Delete returns what the policies say of deleting the document's object. No plugin or webhook is asked.
func (e *Evaluator) Delete(ctx context.Context, submission Submission) Outcome {
	return e.operate(ctx, submission, func(r *request) (admission.Attributes, error) {
		stored, err := r.versioned()
		options := &metav1.DeleteOptions{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "DeleteOptions"}}
		return admission.NewAttributesRecord(nil, stored, r.resource.GVK(), r.requestNamespace(), r.metadata().GetName(),
			r.resource.GVR(), "", admission.Delete, options, false, r.user), err
	})
}

// connectOptions holds the kind that a policy sees as the object of a CONNECT.
var connectOptions = map[string]string{
	"pods/attach": "PodAttachOptions", "pods/exec": "PodExecOptions", "pods/portforward": "PodPortForwardOptions", "pods/proxy": "PodProxyOptions",
	"nodes/proxy": "NodeProxyOptions", "services/proxy": "ServiceProxyOptions",
}

// Connect returns what the policies say of connecting to a subresource of the document's object, with options in JSON.
func (e *Evaluator) Connect(ctx context.Context, submission Submission, subresource string, options []byte) Outcome {
	return e.operate(ctx, submission, func(r *request) (admission.Attributes, error) {
		kind := corev1.SchemeGroupVersion.WithKind(connectOptions[r.resource.Plural+"/"+subresource])
		if kind.Kind == "" || r.resource.Group != "" {
			return nil, fmt.Errorf("there is no CONNECT to %s/%s", r.resource.Plural, subresource)
		}
		object, err := decodeOptions(kind, options)
		return admission.NewAttributesRecord(object, nil, kind, r.namespace, r.metadata().GetName(),
			r.resource.GVR(), subresource, admission.Connect, nil, false, r.user), err
	})
}

func decodeOptions(kind schema.GroupVersionKind, options []byte) (runtime.Object, error) {
	object, err := scheme.Scheme.New(kind)
	if err != nil {
		return nil, err
	}
	if err := yaml.UnmarshalStrict(options, object); err != nil {
		return nil, fmt.Errorf("the options are no %s: %w", kind.Kind, err)
	}
	object.GetObjectKind().SetGroupVersionKind(kind)
	return object, nil
}

// operate decodes the document, and runs the policies on the request that describe makes of it.
func (e *Evaluator) operate(ctx context.Context, submission Submission, describe func(*request) (admission.Attributes, error)) Outcome {
	r := e.newRequest(ctx, submission.User)
	r.try(func() {
		if !r.resolve(submission.Document) || !r.decode(r.body) {
			return
		}
		attributes, err := describe(r)
		if !r.ok(err) {
			return
		}
		judged := &policy.Request{View: r.view, Attributes: attributes, Interfaces: r.interfaces()}
		for _, p := range e.policies {
			r.findings = append(r.findings, p.Validate(r.ctx, judged)...)
		}
	})
	return Outcome{Resource: r.resource, Namespace: r.namespace, Answer: r.finish()}
}
