package cli_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/cli"
)

// serveEmptyCluster answers as an API server that has Namespaces and ConfigMaps, and holds none of either.
func serveEmptyCluster(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	body, found := map[string]string{
		"/version": `{"gitVersion": "v1.37.0"}`,
		"/api":     `{"versions": ["v1"]}`,
		"/apis":    `{}`,
		"/api/v1": `{"groupVersion": "v1", "resources": [{"name": "namespaces", "kind": "Namespace", "verbs": ["create", "list"]},
			{"name": "configmaps", "kind": "ConfigMap", "namespaced": true, "verbs": ["create", "list"]}]}`,
		"/api/v1/namespaces":                             `{"apiVersion": "v1", "kind": "NamespaceList"}`,
		"/api/v1/namespaces/vapmirror-system/configmaps": `{"apiVersion": "v1", "kind": "ConfigMapList"}`,
	}[r.URL.Path]
	if !found {
		w.WriteHeader(http.StatusNotFound)
	}
	fmt.Fprint(w, body)
}

// stallingServer stops answering at paths with the prefix, before the headers or within the body. It counts those requests.
func stallingServer(t *testing.T, prefix string, midBody bool) (url string, stalled *atomic.Int32) {
	stalled = &atomic.Int32{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, prefix) {
			serveEmptyCluster(w, r)
			return
		}
		if stalled.Add(1); midBody {
			fmt.Fprint(w, "{")
			assert.NoError(t, http.NewResponseController(w).Flush())
		}
		<-r.Context().Done()
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL, stalled
}

// connectionFlags name a server, and an empty kubeconfig so that no other can be reached.
func connectionFlags(t *testing.T, url string) []string {
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, nil, 0o600))
	return []string{"--kubeconfig", kubeconfig, "--server", url, "--insecure-skip-tls-verify", "--token", "none"}
}

// runAgainst runs a command with 50 ConfigMaps, in as many namespaces, on stdin. The text has its output and its error.
func runAgainst(t *testing.T, url, command string) (text string, err error) {
	var input, output strings.Builder
	for i := range 50 {
		fmt.Fprintf(&input, "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: n%d}\n", i)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	root := cli.NewRoot()
	root.SetArgs(append(strings.Fields(command), connectionFlags(t, url)...))
	root.SetIn(strings.NewReader(input.String()))
	root.SetOut(&output)
	root.SetErr(io.Discard)
	err = root.ExecuteContext(ctx)
	require.NoError(t, ctx.Err(), "the command waited for ever")
	return fmt.Sprint(&output, err), err
}

func requireGivesUp(t *testing.T, url, command string) {
	text, err := runAgainst(t, url, command+" --request-timeout 1s")
	require.Error(t, err)
	assert.Contains(t, text, "the API server stopped answering")
	assert.Contains(t, text, "--request-timeout is 1s")
}

func TestServerStopsAnswering(t *testing.T) {
	for _, c := range []struct{ command, prefix string }{
		{"check --cluster -", "/version"},
		{"check --cluster -", "/api/v1"},
		{"check --cluster -", "/api/v1/namespaces"},
		{"scan", "/apis"},
		{"scan --publish", "/apis/openreports.io"},
		{"lint --cluster", "/apis"},
		{"snapshot", "/api/v1/namespaces"},
	} {
		for _, midBody := range []bool{false, true} {
			t.Run(fmt.Sprint(c, midBody), func(t *testing.T) {
				t.Parallel()
				url, stalled := stallingServer(t, c.prefix, midBody)
				requireGivesUp(t, url, c.command)
				assert.LessOrEqual(t, stalled.Load(), int32(4), "only the requests that were under way may wait")
			})
		}
	}
	t.Run("in the TLS handshake", func(t *testing.T) {
		t.Parallel()
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer listener.Close()
		requireGivesUp(t, "https://"+listener.Addr().String(), "check --cluster -")
	})
	t.Run("by dropping each connection", func(t *testing.T) {
		t.Parallel()
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.URL.Path, "/api/v1/") {
				panic(http.ErrAbortHandler)
			}
			serveEmptyCluster(w, r)
		}))
		defer server.Close()
		requireGivesUp(t, server.URL, "check --cluster -")
	})
}

func TestWaitsBetweenRetriesDoNotCount(t *testing.T) {
	t.Parallel()
	var refused atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/v1/namespaces" && !refused.Swap(true) {
			w.Header().Set("Retry-After", "3")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		serveEmptyCluster(w, r)
	}))
	defer server.Close()
	text, err := runAgainst(t, server.URL, "snapshot --request-timeout 2s")
	require.NoError(t, err)
	assert.Contains(t, text, "SnapshotEnd")
}

func TestRequestTimeoutFlag(t *testing.T) {
	url, _ := stallingServer(t, "/nowhere", false)
	_, err := runAgainst(t, url, "snapshot --request-timeout 0")
	require.NoError(t, err)
	_, err = runAgainst(t, url, "snapshot --request-timeout -1s")
	require.ErrorContains(t, err, "--request-timeout")
	for _, command := range cli.NewRoot().Commands() {
		if flag := command.Flags().Lookup("request-timeout"); flag != nil {
			assert.Equal(t, "1m0s", flag.Value.String(), command.Name())
		}
	}
}
