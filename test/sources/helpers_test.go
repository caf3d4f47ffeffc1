// Package sources tests the sample mirrors against their services' documented replies, and against real servers.
package sources

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory"
	"github.com/vapmirror/vapmirror/internal/inventory/auth"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/test/harness"
)

// secrets holds values by their key, whatever the Secret's name, and tokens by their audience or role.
type secrets map[string]string

func (s secrets) Value(_ context.Context, ref v1alpha1.SecretKeyRef, _ []string) ([]byte, error) {
	value, found := s[ref.Key]
	if !found {
		return nil, errors.New("no key " + ref.Key)
	}
	return []byte(value), nil
}

func (s secrets) Token(_ context.Context, use auth.Use) (string, error) {
	return s[use.Audience+use.Role], nil
}

var sampleOrigin = regexp.MustCompile(`https://[^/\s]+`)

// sample returns a sample's spec, with every address in it pointed at a server of the test's own.
func sample(t *testing.T, name, server string) *v1alpha1.InventoryMirrorSpec {
	t.Helper()
	text, err := harness.Sample("sources/" + name + ".yaml")
	require.NoError(t, err)
	var m v1alpha1.InventoryMirror
	require.NoError(t, yaml.UnmarshalStrict([]byte(sampleOrigin.ReplaceAllString(text, server)), &m))
	m.Spec.Source.AllowPlainHTTP = true
	return &m.Spec
}

func newReader(t *testing.T, spec *v1alpha1.InventoryMirrorSpec, values secrets) *inventory.Reader {
	t.Helper()
	reader, err := inventory.NewReader(spec, values)
	require.NoError(t, err)
	return reader
}

type entries = map[string]string

func confirms(t *testing.T, reader *inventory.Reader, want entries) {
	t.Helper()
	read, err := reader.Read(t.Context())
	require.NoError(t, err)
	got := entries{}
	for key, attributes := range read.Entries {
		got[key] = string(attributes.Raw)
	}
	require.Equal(t, want, got)
}

func refuses(t *testing.T, reader *inventory.Reader, reason pollerr.Reason, text string) {
	t.Helper()
	_, err := reader.Read(t.Context())
	require.ErrorContains(t, err, text)
	require.Equal(t, reason, pollerr.ReasonOf(err))
}

// answer serves a body, with headers as name and value in turn.
func answer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func ok(body string, headers ...string) http.HandlerFunc {
	return answer(http.StatusOK, body, headers...)
}

// pages maps the value of a service's paging parameter to its reply. Tests edit it between polls.
type pages map[string]http.HandlerFunc

// by serves the pages to requests that have a header.
func (p pages) by(parameter, header, value string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		page, found := p[r.URL.Query().Get(parameter)]
		switch {
		case r.Header.Get(header) != value:
			w.WriteHeader(http.StatusUnauthorized)
		case !found:
			w.WriteHeader(http.StatusNotFound)
		default:
			page(w, r)
		}
	}
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func mock(t *testing.T, name string, handler http.Handler) *inventory.Reader {
	t.Helper()
	return newReader(t, sample(t, name, serve(t, handler)), secrets{"token": "t0ken", "client-secret": "s3cret"})
}
