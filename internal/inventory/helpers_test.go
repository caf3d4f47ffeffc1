package inventory

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/auth"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

const token, query = "t0ken-value", "tenant=private"

type spec = v1alpha1.InventoryMirrorSpec

type secrets map[string]string

func (s secrets) Value(_ context.Context, ref v1alpha1.SecretKeyRef, _ []string) ([]byte, error) {
	value, found := s[ref.Name]
	if !found {
		return nil, errors.New("no Secret " + ref.Name)
	}
	return []byte(value), nil
}

func (secrets) Token(context.Context, auth.Use) (string, error) {
	return "", auth.ErrNoToken
}

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func sending(body string, links ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Link"] = links
		_, _ = io.WriteString(w, body)
	}
}

// pages serves first, and second at /2.
func pages(first, second http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/2" {
			second(w, r)
		} else {
			first(w, r)
		}
	}
}

func status(code int, location string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", location)
		w.WriteHeader(code)
	}
}

func numbered(count int, format string) string {
	records := make([]string, count)
	for i := range records {
		records[i] = fmt.Sprintf(format, i)
	}
	return "[" + strings.Join(records, ",") + "]"
}

func selecting(selection v1alpha1.Selection) func(*spec) {
	return func(s *spec) { s.Select = selection }
}

func paged(s *spec) {
	s.Select.Items = "body.results"
	s.Source.Paging = v1alpha1.Paging{NextURL: "body.?next", Total: "body.count"}
}

var byName = selecting(v1alpha1.Selection{Key: "item.name", Attributes: "{'v': item.v}"})

func newSpec(address string, edit func(*spec)) *spec {
	s := &spec{MaxStaleness: metav1.Duration{Duration: time.Hour}}
	s.Source.URL, s.Source.AllowPlainHTTP = address+"/1?"+query, true
	s.Source.Auth = &v1alpha1.Auth{SecretRef: &v1alpha1.SecretKeyRef{Name: "inventory", Key: "token"}}
	if edit != nil {
		edit(s)
	}
	return s
}

func newReader(t testing.TB, address string, edit func(*spec)) *Reader {
	reader, err := NewReader(newSpec(address, edit), secrets{"inventory": token + "\n", "two-lines": token + "\nmore"})
	require.NoError(t, err)
	return reader
}

// withHeaders takes lines such as "X-Total: 3".
func withHeaders(handler http.HandlerFunc, lines ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for _, line := range lines {
			name, value, _ := strings.Cut(line, ": ")
			w.Header().Add(name, value)
		}
		handler(w, r)
	}
}

// read returns a poll's keys joined by spaces, or its reason and error.
func read(t *testing.T, reader *Reader) string {
	answer, err := reader.Read(t.Context())
	if err != nil {
		return fmt.Sprintf("%s: %s", pollerr.ReasonOf(err), err)
	}
	return strings.Join(slices.Sorted(maps.Keys(answer.Entries)), " ")
}
