//go:build unix

package sources

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/require"
	"oras.land/oras-go/v2"

	"github.com/vapmirror/vapmirror/internal/inventory/fetch"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/test/harness"
)

// pushLayer makes a tag point at an artifact of one layer, and returns the artifact's digest.
func pushLayer(t *testing.T, reference, mediaType, title string, content []byte) (digest string) {
	repository := openRepository(t, reference)
	require.NoError(t, harness.Eventually(t.Context(), func() error { // The registry may still be starting.
		layer, err := oras.PushBytes(t.Context(), repository, mediaType, content)
		if err != nil {
			return err
		}
		if title != "" {
			layer.Annotations = map[string]string{oci.AnnotationTitle: title}
		}
		manifest, err := oras.PackManifest(t.Context(), repository, oras.PackManifestVersion1_0, "application/vnd.example", oras.PackManifestOptions{Layers: []oci.Descriptor{layer}})
		if err != nil {
			return err
		}
		digest = manifest.Digest.String()
		return repository.Tag(t.Context(), manifest, "current")
	}))
	return digest
}

// archive holds files that are given as name and content in turn.
func archive(t *testing.T, files ...string) []byte {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	writer := tar.NewWriter(zipped)
	for i := 0; i < len(files); i += 2 {
		require.NoError(t, writer.WriteHeader(&tar.Header{Name: files[i], Size: int64(len(files[i+1]))}))
		_, err := writer.Write([]byte(files[i+1]))
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	require.NoError(t, zipped.Close())
	return packed.Bytes()
}

func TestArtifactInARealRegistry(t *testing.T) {
	t.Parallel()
	host, realm, _ := startRegistry(t)
	const flux, first, second = "application/vnd.cncf.flux.content.v1.tar+gzip", `{"images": ["a.example/a"]}`, `{"images": ["a.example/b"]}`
	hasFirst, hasSecond := entries{"a.example/a": "{}"}, entries{"a.example/b": "{}"}
	push := func(mediaType, title string, content []byte) string {
		return pushLayer(t, host+"/lists/images", mediaType, title, content)
	}
	var downloads atomic.Int64
	var swapped atomic.Pointer[string]
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: host})
	front := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/blobs/") {
			downloads.Add(1)
			w.Header().Set("Age", "9000000") // As from a CDN.
		}
		if part := swapped.Load(); part != nil && strings.Contains(r.URL.Path, *part) {
			ok(first)(w, r)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	spec, values := sample(t, "oci-artifact", front), secrets{"password": registryPassword}
	spec.Source.OCI.Reference, spec.Source.Auth.Registry.TokenURL = front+"/lists/images:current", realm
	reader := newReader(t, spec, values)
	defer reader.Close()

	// The padding takes the file past what is kept for ETags.
	pinned := push(oci.MediaTypeImageLayer, "images.json", []byte(first+strings.Repeat(" ", 9<<20)))
	confirms(t, reader, hasFirst)
	confirms(t, reader, hasFirst)
	require.EqualValues(t, 1, downloads.Load(), "an unchanged layer isn't downloaded again")

	push(flux, "", archive(t, "other.json", first, "./images.json", second))
	swapped.Store(new("/blobs/"))
	refuses(t, reader, pollerr.Malformed, "doesn't have the digest")
	swapped.Store(nil)
	confirms(t, reader, hasSecond)

	push(flux, "", archive(t, "other.json", first))
	refuses(t, reader, pollerr.FileMissing, `the artifact has no file "images.json"`)
	push(flux, "", archive(t, "images.json", first, "images.json", second))
	refuses(t, reader, pollerr.FileMissing, "twice")
	push(flux, "", archive(t, "images.json", first+strings.Repeat(" ", fetch.MaxPageBytes)))
	refuses(t, reader, pollerr.TooLarge, "larger than 32 MiB")

	before := downloads.Load()
	push(oci.MediaTypeImageLayer, "other.json", []byte(first))
	refuses(t, reader, pollerr.FileMissing, `the artifact has no file "images.json"`)
	push(oci.MediaTypeImageLayer, "images.json", make([]byte, fetch.MaxPageBytes+1))
	refuses(t, reader, pollerr.TooLarge, "larger than 32 MiB")
	require.Equal(t, before, downloads.Load())

	spec.Source.OCI.Reference = front + "/lists/images@" + pinned
	confirms(t, newReader(t, spec, values), hasFirst)
	swapped.Store(new("/manifests/"))
	refuses(t, newReader(t, spec, values), pollerr.Malformed, "the digest that was asked for")
	swapped.Store(nil)

	spec.Source.Auth = nil
	refuses(t, newReader(t, spec, nil), pollerr.BadStatus, "the manifest: the inventory answered 401")
	pushLayer(t, host+"/acme/public", oci.MediaTypeImageLayer, "images.json", []byte(second))
	spec.Source.OCI.Reference, spec.Source.AllowPlainHTTP = "http://"+host+"/acme/public:current", false
	confirms(t, newReader(t, spec, nil), hasSecond)
}
