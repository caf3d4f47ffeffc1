package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/semaphore"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/auth"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

const token, query = "t0ken-value", "tenant=private"

type source = v1alpha1.Source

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

func halfABody(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", "100")
	_, _ = io.WriteString(w, `["a"]`)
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

var inventoryRef = v1alpha1.SecretKeyRef{Name: "inventory", Key: "token"}

func newSource(address string, edit func(*source)) *source {
	s := &source{URL: address + "/1?" + query, AllowPlainHTTP: true, Auth: &v1alpha1.Auth{SecretRef: &inventoryRef}}
	if edit != nil {
		edit(s)
	}
	return s
}

// newClient returns a client that doesn't pause between retries, and takes pages of up to 1 MiB.
func newClient(t *testing.T, address string, edit func(*source)) *Client {
	client, err := NewClient(newSource(address, edit), secrets{"inventory": token + "\n"}, time.Hour)
	require.NoError(t, err)
	client.shortestWait, client.maxPageBytes = 0, 1<<20
	return client
}

func open(t *testing.T, client *Client) *Session {
	session, err := client.Open(t.Context(), semaphore.NewWeighted(maxCacheBytes))
	require.NoError(t, err)
	t.Cleanup(session.Close)
	return session
}

// poll gets the source's URL, and /2 as well if the reply has a Link header. It returns the bodies in a row.
func poll(t *testing.T, client *Client) (text string, _ Ages, _ error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	session, err := client.Open(ctx, semaphore.NewWeighted(maxCacheBytes))
	if err != nil {
		return "", Ages{}, err
	}
	defer session.Close()
	for _, address := range []*url.URL{client.URL(), client.URL().ResolveReference(&url.URL{Path: "/2"})} {
		reply, err := session.Get(ctx, Request{URL: address.String(), Body: client.source.Body})
		if err != nil {
			return "", Ages{}, err
		}
		require.NoError(t, reply.Load())
		session.Store(reply)
		text += string(reply.Text)
		if reply.Header.Get("Link") == "" {
			break
		}
	}
	session.Confirm()
	return text, session.Ages(), nil
}

// read returns a poll's text, or its reason and error.
func read(t *testing.T, client *Client) string {
	text, _, err := poll(t, client)
	if err != nil {
		return fmt.Sprintf("%s: %s", pollerr.ReasonOf(err), err)
	}
	return text
}
