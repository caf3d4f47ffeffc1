package preflight

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/config"
	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

func isOwn(resource kinds.Resource) bool { return resource.Group == v1alpha1.GroupVersion.Group }

// ownCRDs returns those of vapmirror's CRDs whose kinds the catalog lacks.
func ownCRDs(catalog *kinds.Catalog) (definitions []cache.Object, err error) {
	files, err := fs.Glob(config.CRDs, "crd/*.yaml")
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		plural := strings.TrimSuffix(strings.TrimPrefix(file, "crd/"+v1alpha1.GroupVersion.Group+"_"), ".yaml")
		if len(catalog.Versions(v1alpha1.GroupVersion.WithResource(plural).GroupResource())) > 0 {
			continue
		}
		content, err := config.CRDs.ReadFile(file)
		if err != nil {
			return nil, err
		}
		definition := &apiextensionsv1.CustomResourceDefinition{}
		if err := manifest.Parse(file, content)[0].Decode(definition); err != nil {
			return nil, fmt.Errorf("the embedded %s: %w", file, err)
		}
		codec.Builtin().Default(definition)
		definitions = append(definitions, definition)
	}
	return definitions, nil
}

// WithOwnKinds returns an evaluator that knows vapmirror's kinds, unless the state is complete and so
// says whether they are served.
func (e *Evaluator) WithOwnKinds() (*Evaluator, error) {
	if e.Cache().Complete() {
		return e, nil
	}
	definitions, err := ownCRDs(e.Catalog())
	return e.With(cache.Changes{Add: definitions}), err
}

// ParseOwn returns a document of one of vapmirror's kinds as a server would store it, or each reason
// that the server would refuse it. Unlike New, it leaves the process's Kubernetes version alone.
func ParseOwn[T any](ctx context.Context, document *manifest.Document) (*T, error) {
	c, err := cache.New(ctx, cluster.Empty(time.Now()), kinds.Newest)
	if err != nil {
		return nil, err
	}
	e, err := (&Evaluator{Evaluator: apiserver.New(c, nil, "")}).WithOwnKinds()
	if err != nil {
		return nil, err
	}
	object, findings := e.Parse(ctx, document)
	if err := refusal(document, document.Kind+" "+document.Name, findings); err != nil {
		return nil, err
	}
	return cache.Typed[T](object)
}
