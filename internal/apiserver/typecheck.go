package apiserver

import (
	"context"
	"fmt"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiextensions-apiserver/pkg/controller/openapi/builder"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/cel/openapi/resolver"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/util"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kubernetes/pkg/generated/openapi"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
	"github.com/vapmirror/vapmirror/internal/util/panics"
)

// TypeCheck returns the warnings that Kubernetes would put in a policy's status.
func (e *Evaluator) TypeCheck(ctx context.Context, policy *admissionv1.ValidatingAdmissionPolicy) (warnings []admissionv1.ExpressionWarning) {
	mapper := meta.NewDefaultRESTMapper(nil)
	for _, resource := range e.cache.Catalog.All() {
		mapper.AddSpecific(resource.GVK(), resource.GVR(), resource.GVR(), meta.RESTScopeRoot) // The checker doesn't read the scope.
	}
	checker := &validating.TypeChecker{RestMapper: mapper, SchemaResolver: schemaResolver(func(gvk schema.GroupVersionKind) (*spec.Schema, error) {
		if codec.IsBuiltin(gvk) {
			return builtinSchemas().ResolveSchema(gvk)
		}
		return customSchema(ctx, e.cache, gvk)
	})}
	err := panics.Catch(func() {
		// The checker compiles every variable again for each expression and each kind. Most policies have no warning,
		// and one expression that holds all the others shows that in a fraction of the time.
		if joined, ok := joinValidations(policy); !ok || len(checker.Check(joined)) > 0 {
			warnings = checker.Check(policy)
		}
	})
	if err != nil {
		return []admissionv1.ExpressionWarning{{FieldRef: "spec", Warning: "the types can't be checked: " + err.Error()}}
	}
	return warnings
}

// joinValidations returns a copy of the policy whose one validation is a list of all its validations and their messages.
// It reports false if one of them doesn't parse, since that one could become valid as part of the list.
func joinValidations(policy *admissionv1.ValidatingAdmissionPolicy) (*admissionv1.ValidatingAdmissionPolicy, bool) {
	var sources []string
	for _, validation := range policy.Spec.Validations {
		sources = append(sources, validation.Expression)
		if validation.MessageExpression != "" {
			sources = append(sources, validation.MessageExpression)
		}
	}
	for i, source := range sources {
		if _, err := expr.Parse(source); err != nil {
			return nil, false
		}
		sources[i] = "dyn(" + source + "\n)" // The source may end in a comment.
	}
	joined := *policy
	joined.Spec.Validations = []admissionv1.Validation{{Expression: "[" + strings.Join(sources, ",") + "]"}}
	return &joined, true
}

type schemaResolver func(schema.GroupVersionKind) (*spec.Schema, error)

func (f schemaResolver) ResolveSchema(gvk schema.GroupVersionKind) (*spec.Schema, error) {
	return f(gvk)
}

var builtinSchemas = sync.OnceValue(func() resolver.SchemaResolver {
	return resolver.NewDefinitionsSchemaResolver(openapi.GetOpenAPIDefinitions, scheme.Scheme)
})

func customSchema(ctx context.Context, w *cache.Cache, gvk schema.GroupVersionKind) (*spec.Schema, error) {
	resource, served := w.Catalog.Find(gvk)
	if !served {
		return nil, resolver.ErrSchemaNotFound
	}
	c, err := w.Codec(ctx, resource)
	custom, ok := c.(*codec.Custom)
	if err != nil || !ok || custom.Definition == nil {
		return nil, resolver.ErrSchemaNotFound
	}
	document, err := builder.BuildOpenAPIV3(custom.Definition, gvk.Version, builder.Options{})
	if err != nil {
		return nil, err
	}
	const prefix = "#/components/schemas/"
	return resolver.PopulateRefs(func(ref string) (*spec.Schema, bool) {
		found, ok := document.Components.Schemas[strings.TrimPrefix(ref, prefix)]
		return found, ok
	}, util.ToRESTFriendlyName(fmt.Sprintf("%s/%s.%s", gvk.Group, gvk.Version, gvk.Kind)))
}
