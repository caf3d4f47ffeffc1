package ruletest

import (
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/preflight"
)

func checkOperation(c v1alpha1.TestCase, path string, require func(holds bool, path, message string)) {
	connects := c.Operation == admissionv1.Connect
	require(connects || c.Operation == admissionv1.Delete || c.Operation == "", path+".operation", "must be DELETE or CONNECT; leave it out for a create, or for an update with oldObject")
	require(c.Operation == "" || c.OldObject == nil, path+".oldObject", "is for an update; give what is deleted, or connected to, as object")
	require(connects == (c.SubResource != ""), path+".subResource", "goes with operation: CONNECT, which needs one such as exec")
	require(connects || c.Options == nil, path+".options", "goes with operation: CONNECT")
}

// ask makes a case's request.
func ask(ctx context.Context, evaluator *preflight.Evaluator, c v1alpha1.TestCase, submission apiserver.Submission) apiserver.Outcome {
	switch {
	case c.Operation == admissionv1.Delete:
		return evaluator.Delete(ctx, submission)
	case c.Operation == admissionv1.Connect && c.Options != nil:
		return evaluator.Connect(ctx, submission, c.SubResource, c.Options.Raw)
	case c.Operation == admissionv1.Connect:
		return evaluator.Connect(ctx, submission, c.SubResource, []byte("{}"))
	default:
		return evaluator.Submit(ctx, submission)
	}
}
