package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/hashicorp/go-cleanhttp"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"helm.sh/helm/v4/pkg/helmpath"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/retry"
)

func (f *Fetcher) fromRegistry(ctx context.Context, chart Chart) (string, error) {
	reference := cmp.Or(chart.Digest, chart.Version)
	if chart.Digest == "" && (!isExact(reference) || chart.TagFilter != "") {
		repo, err := connect(chart)
		if err != nil {
			return "", err
		}
		if reference, err = pin(ctx, repo, reference, chart.TagFilter); err != nil {
			return "", err
		}
	}
	return f.cachedChart([]string{chart.Repository, chart.Name, reference}, func() ([]byte, error) {
		return f.pull(ctx, chart, reference)
	})
}

// pin turns a range into a version, and a tag that may move, such as "latest", into a digest.
func pin(ctx context.Context, repo *remote.Repository, wanted, tagFilter string) (string, error) {
	filter, err := regexp.Compile(tagFilter)
	if err != nil {
		return "", fmt.Errorf("semverFilter: %w", err)
	}
	if _, err := semver.NewConstraint(cmp.Or(wanted, "*")); err == nil {
		tags, err := registry.Tags(ctx, repo)
		if err != nil {
			return "", err
		}
		tags = slices.DeleteFunc(tags, func(tag string) bool { return !filter.MatchString(tag) })
		for i := range tags {
			tags[i] = strings.ReplaceAll(tags[i], "_", "+")
		}
		if wanted, err = highest(tags, wanted); err != nil || isExact(wanted) {
			return wanted, err
		}
	}
	manifest, err := repo.Resolve(ctx, wanted)
	return manifest.Digest.String(), err
}

func (f *Fetcher) pull(ctx context.Context, chart Chart, reference string) ([]byte, error) {
	repo, err := connect(chart)
	if err != nil {
		return nil, err
	}
	// A tag can't hold the plus sign of a version, so Helm writes an underscore.
	described, body, err := repo.FetchReference(ctx, strings.ReplaceAll(reference, "+", "_"))
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if described.Size > f.limits.File {
		return nil, tooLarge(f.limits.File)
	}
	text, err := content.ReadAll(body, described)
	if err != nil {
		return nil, err
	}
	var manifest ocispec.Manifest
	if err := json.Unmarshal(text, &manifest); err != nil {
		return nil, fmt.Errorf("its manifest: %w", err)
	}
	i := slices.IndexFunc(manifest.Layers, func(layer ocispec.Descriptor) bool {
		return layer.MediaType == "application/vnd.cncf.helm.chart.content.v1.tar+gzip" || layer.MediaType == "application/tar+gzip"
	})
	if i < 0 {
		return nil, errors.New("the artifact isn't a Helm chart")
	}
	if manifest.Layers[i].Size > f.limits.File {
		return nil, tooLarge(f.limits.File)
	}
	return content.FetchAll(ctx, repo, manifest.Layers[i])
}

func connect(chart Chart) (*remote.Repository, error) {
	name := strings.Trim(strings.TrimPrefix(chart.Repository, "oci://"), "/")
	repo, err := remote.NewRepository(strings.TrimSuffix(name+"/"+chart.Name, "/"))
	if err != nil {
		return nil, err
	}
	helm, err := credentials.NewStore(cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry/config.json")), credentials.StoreOptions{})
	if err != nil {
		return nil, err
	}
	var store credentials.Store = helm
	// Helm too falls back on Docker's logins, if they can be read.
	if docker, err := credentials.NewStoreFromDocker(credentials.StoreOptions{}); err == nil {
		store = credentials.NewStoreWithFallbacks(helm, docker)
	}
	repo.PlainHTTP = chart.PlainHTTP
	repo.Client = &auth.Client{
		Client:     &http.Client{Transport: retry.NewTransport(plainOnLoopback{cleanhttp.DefaultTransport()})},
		Cache:      auth.NewCache(),
		Credential: credentials.Credential(store),
	}
	return repo, nil
}

// plainOnLoopback lets a registry on this machine do without TLS, as container tools do.
type plainOnLoopback struct{ next http.RoundTripper }

func (p plainOnLoopback) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := p.next.RoundTrip(request)
	if _, plain := errors.AsType[tls.RecordHeaderError](err); !plain || !isLoopback(request.URL) {
		return response, err
	}
	request = request.Clone(request.Context())
	request.URL.Scheme = "http"
	return p.next.RoundTrip(request)
}

func isLoopback(address *url.URL) bool {
	return address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
}
