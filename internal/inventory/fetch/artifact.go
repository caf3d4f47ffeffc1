package fetch

import (
	"cmp"
	"context"
	_ "crypto/sha256" // Digests name these by their algorithm.
	_ "crypto/sha512"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/registry"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/internal/util/spool"
)

const (
	maxManifestBytes = 4 << 20
	manifestTypes    = oci.MediaTypeImageManifest + ", application/vnd.docker.distribution.manifest.v2+json, " + oci.MediaTypeImageIndex
)

// artifact is a source in an OCI registry. Its one page is a file of the artifact.
type artifact struct {
	// repository is the address below which the registry serves manifests and blobs.
	repository string
	reference  registry.Reference
	file       string

	// content is the file as it was taken from the layer with that digest. Unless it is small, it lies in a temporary file.
	layer   digest.Digest
	content *spool.Spool
}

func newArtifact(source *v1alpha1.OCISource) (*artifact, error) {
	scheme, text := "https", strings.TrimPrefix(strings.TrimPrefix(source.Reference, "oci://"), "https://")
	if rest, isPlain := strings.CutPrefix(text, "http://"); isPlain {
		scheme, text = "http", rest
	}
	reference, err := registry.ParseReference(text)
	if err != nil || reference.Reference == "" {
		return nil, pollerr.Errorf(pollerr.InvalidSpec, "spec.source.oci.reference: must be REGISTRY/REPOSITORY:TAG or REGISTRY/REPOSITORY@DIGEST")
	}
	if cleanPath(source.File) == "" {
		return nil, pollerr.Errorf(pollerr.InvalidSpec, "spec.source.oci.file: must name a file")
	}
	return &artifact{repository: scheme + "://" + reference.Host() + "/v2/" + reference.Repository, reference: reference, file: cleanPath(source.File)}, nil
}

func cleanPath(name string) string { return path.Clean("/" + name)[1:] }

func (a *artifact) manifestURL() string { return a.repository + "/manifests/" + a.reference.Reference }

func (a *artifact) drop() {
	if a != nil && a.content != nil {
		a.content.Close()
		a.layer, a.content = "", nil
	}
}

// getFile asks the registry what the reference points to now, and downloads the file unless it has that one.
func (s *Session) getFile(ctx context.Context, page Request) (*Reply, error) {
	a := s.client.artifact
	reply, err := s.requestPage(ctx, page, want{types: manifestTypes, maxBytes: maxManifestBytes})
	if err != nil {
		return nil, fmt.Errorf("the manifest: %w", err)
	}
	layer, isArchive, err := a.findLayer(reply)
	reply.Close()
	switch {
	case err != nil:
		return nil, err
	case layer.Size > s.client.maxPageBytes:
		return nil, pollerr.Errorf(pollerr.TooLarge, "the artifact's layer is larger than %d MiB", s.client.maxPageBytes>>20)
	case layer.Digest != a.layer:
		a.drop()
		if a.content, err = s.download(ctx, layer, isArchive); err != nil {
			return nil, err
		}
		a.layer = layer.Digest
	}
	// These describe the manifest, and not the file.
	for _, name := range []string{"Content-Type", "Content-Length", "ETag", "Link"} {
		reply.Header.Del(name)
	}
	return &Reply{URL: reply.URL, Header: reply.Header, request: page, body: a.content, borrowed: true}, nil
}

// findLayer returns the layer that is the file, or else the archive that should hold it.
func (a *artifact) findLayer(reply *Reply) (layer oci.Descriptor, isArchive bool, err error) {
	if pinned, err := a.reference.Digest(); err == nil && !hasDigest(reply.body, pinned) {
		return layer, false, pollerr.Errorf(pollerr.Malformed, "the registry's manifest doesn't have the digest that was asked for")
	}
	var manifest oci.Manifest
	if err := json.NewDecoder(readerOf(reply.body)).Decode(&manifest); err != nil {
		return layer, false, pollerr.Errorf(pollerr.Malformed, "the registry's answer is no manifest")
	}
	isPacked := func(l oci.Descriptor) bool {
		return strings.HasSuffix(l.MediaType, "tar+gzip") || strings.HasSuffix(l.MediaType, "tar.gzip")
	}
	layers := slices.DeleteFunc(slices.Clone(manifest.Layers), func(l oci.Descriptor) bool {
		return cleanPath(l.Annotations[oci.AnnotationTitle]) != a.file || isPacked(l)
	})
	isArchive = len(layers) == 0
	if isArchive {
		layers = slices.DeleteFunc(manifest.Layers, func(l oci.Descriptor) bool { return !isPacked(l) })
	}
	switch {
	case cmp.Or(manifest.MediaType, reply.Header.Get("Content-Type")) == oci.MediaTypeImageIndex:
		return layer, false, pollerr.Errorf(pollerr.FileMissing, "the reference is an index; name one of its artifacts")
	case len(layers) == 0:
		return layer, false, a.missing()
	case len(layers) > 1:
		return layer, false, pollerr.Errorf(pollerr.FileMissing, "several of the artifact's layers could hold %q; push it as a layer of its own, once", a.file)
	case layers[0].Digest.Validate() != nil || layers[0].Size < 0:
		return layer, false, pollerr.Errorf(pollerr.Malformed, "the manifest's layer has no valid digest and size")
	}
	return layers[0], isArchive, nil
}

func (a *artifact) missing() error {
	return pollerr.Errorf(pollerr.FileMissing, "the artifact has no file %q", a.file)
}

func (s *Session) download(ctx context.Context, layer oci.Descriptor, isArchive bool) (*spool.Spool, error) {
	a := s.client.artifact
	// A blob never changes, so it says nothing that a cache has held it for a year.
	s.ignoresAges = true
	reply, err := s.requestPage(ctx, Request{URL: a.repository + "/blobs/" + layer.Digest.String()}, want{types: "*/*", maxBytes: s.client.maxPageBytes})
	s.ignoresAges = false
	if err != nil {
		return nil, fmt.Errorf("the layer: %w", err)
	}
	if !hasDigest(reply.body, layer.Digest) {
		reply.Close()
		return nil, pollerr.Errorf(pollerr.Malformed, "the layer doesn't have the digest that the manifest gives")
	}
	if !isArchive {
		return reply.body, nil
	}
	defer reply.Close()
	return a.unpack(readerOf(reply.body), s.client.maxPageBytes)
}

func readerOf(body *spool.Spool) io.Reader { return io.NewSectionReader(body, 0, body.Size()) }

func hasDigest(body *spool.Spool, expected digest.Digest) bool {
	verifier := expected.Verifier()
	_, err := io.Copy(verifier, readerOf(body))
	return err == nil && verifier.Verified()
}
