package importer

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/util/yamlout"
	"github.com/vapmirror/vapmirror/test/harness"
)

func startCluster(t *testing.T, options harness.Options) *harness.Cluster {
	c, err := harness.Start(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Stop()) })
	return c
}

// server is a real API server that is given each output.
type server struct {
	*harness.Cluster
	// sources holds the source of each stored policy.
	sources          map[string]string
	outputs, refused int
}

func startServer(t *testing.T) *server {
	return &server{Cluster: startCluster(t, harness.Options{TypeChecks: true}), sources: map[string]string{}}
}

// install stores each policy. All else is sent as a dry run, so that no policy is bound and refuses the next one.
func (c *server) install(t *testing.T, o output) {
	c.outputs++
	for _, object := range installable(t, o) {
		var err error
		if object.GetKind() == kinds.Policies.Kind {
			object.SetName(fmt.Sprintf("%d-%s", c.outputs, object.GetName())) // Several sources share a name.
			if err = c.Create(t.Context(), object, client.FieldValidation("Strict")); err == nil {
				c.sources[object.GetName()] = o.source
			}
		} else {
			err = c.Create(t.Context(), object, client.FieldValidation("Strict"), client.DryRunAll)
		}
		if !assert.NoError(t, err, o.source) {
			c.refused++
		}
	}
}

func (c *server) awaitTypeChecks(t *testing.T) {
	ctx, warned := t.Context(), 0
	for name, source := range c.sources {
		var policy admissionv1.ValidatingAdmissionPolicy
		// The checks are done one at a time, so one may take longer than a single wait.
		for policy.Status.ObservedGeneration == 0 {
			require.NoError(t, ctx.Err())
			_ = harness.Eventually(ctx, func() error {
				require.NoError(t, c.Get(ctx, client.ObjectKey{Name: name}, &policy))
				if policy.Status.ObservedGeneration == 0 {
					return fmt.Errorf("%s is not type-checked yet", name)
				}
				return nil
			})
		}
		if checked := policy.Status.TypeChecking; checked != nil && !assert.Empty(t, checked.ExpressionWarnings, source) {
			warned++
		}
	}
	fmt.Printf("TOTAL server: %d policies stored, %d objects refused, %d policies with a type warning\n", len(c.sources), c.refused, warned)
}

// installable returns an output's objects, with each rule rendered.
func installable(t *testing.T, o output) (objects []*unstructured.Unstructured) {
	text := bytes.NewBuffer(bytes.Clone(o.text))
	rules, _, err := rule.Extract(manifest.Parse(o.source, o.text), kinds.Newest)
	require.NoError(t, err)
	for _, r := range rules {
		for _, bound := range r.Render(rule.Options{}) {
			values := []any{bound.Policy}
			for _, binding := range bound.Bindings {
				values = append(values, binding)
			}
			text.WriteString("---\n")
			require.NoError(t, yamlout.Write(text, values))
		}
	}
	all, err := harness.Objects(text.String())
	require.NoError(t, err)
	for _, object := range all {
		if object.GetKind() != "SplitRule" && object.GetKind() != "Waivers" {
			objects = append(objects, object)
		}
	}
	return objects
}
