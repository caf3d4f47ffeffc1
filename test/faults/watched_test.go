package faults

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// This file has the tenant whose inventory is a ConfigMap, and the proxy that spoils the controllers' view of it.

// readFromCluster has the tenant's mirror watch the ConfigMap. The interval is longer, so that the watch has a part to play.
func (n *tenant) readFromCluster(spec *v1alpha1.InventoryMirrorSpec) {
	spec.Source = v1alpha1.Source{Kubernetes: &v1alpha1.KubernetesSource{APIVersion: "v1", Kind: "ConfigMap", Namespace: n.name, Name: "inventory"}}
	spec.Select = v1alpha1.Selection{Items: "body.data.keys.split(',')", Attributes: forgedAttributes}
	spec.Interval = &metav1.Duration{Duration: time.Second}
}

// keepStored writes each change of the inventory to the ConfigMap, until ctx ends. A key counts as listed from before
// the write that adds it until the write that removes it has returned.
func (n *tenant) keepStored(ctx context.Context) {
	i, written := n.inventory, ""
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: n.name, Name: "inventory"}}
	for sleep(ctx, probePause) {
		i.mu.Lock()
		keys := slices.Concat([]string{keptKey, i.marker}, lastingKeys, i.changing)
		for _, key := range keys {
			i.stored[key] = true
		}
		i.mu.Unlock()
		text := strings.Join(keys, ",")
		if text == written {
			continue
		}
		object.Data, object.ResourceVersion = map[string]string{"keys": text}, ""
		if n.cluster.Update(ctx, object) != nil && n.cluster.Create(ctx, object) != nil {
			written = "" // The write may have been stored all the same.
			continue
		}
		written = text
		i.mu.Lock()
		maps.DeleteFunc(i.stored, func(key string, _ bool) bool {
			i.listed[key] = time.Now()
			return !slices.Contains(keys, key)
		})
		i.mu.Unlock()
	}
}

// startProxy returns a kubeconfig that leads to the API server through the tenant's faults and the tripwire.
func (n *tenant) startProxy(t *testing.T, wire *tripwire) string {
	target, err := url.Parse(n.cluster.Config.Host)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) } // As if the server itself were gone.
	proxy.Transport, err = rest.TransportFor(n.cluster.Config)
	require.NoError(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if wire.holds(r) {
			panic(http.ErrAbortHandler)
		}
		if r.URL.Path != "/api/v1/namespaces/"+n.name+"/configmaps" || !n.spoilRequest(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(func() { closeServer(server) })
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"proxy": {Server: server.URL}},
		Contexts: map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy"}}, CurrentContext: "proxy",
	}, path))
	return path
}

// spoilRequest reports whether a fault has answered a list or a watch of the source.
func (n *tenant) spoilRequest(w http.ResponseWriter, r *http.Request) bool {
	watches := r.URL.Query().Has("watch")
	o := n.inventory.nextOutage(func(o *outage) bool { return watches || o.kind == silenceSource })
	if o == nil {
		return false
	}
	w.Header().Set("Content-Type", "application/json")
	switch {
	case o.kind != breakWatch:
		if http.NewResponseController(w).Flush() == nil {
			<-r.Context().Done()
		}
	case o.variant%3 == 0:
		http.Error(w, "no", http.StatusInternalServerError)
	case o.variant%3 == 1:
		fmt.Fprintln(w, `{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Expired","code":410}}`)
	default:
		fmt.Fprint(w, `{"type":"MODIFIED","object":{"kind":"Conf`)
	}
	return true
}
