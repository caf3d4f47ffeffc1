package fetch

import (
	"cmp"
	"context"
	"maps"
	"net/http"

	"github.com/vapmirror/vapmirror/internal/util/spool"
)

const (
	// maxCacheBytes bounds what a Client holds between polls. Pages past it are asked for in full.
	maxCacheBytes = 8 << 20
	// maxReuses is how many 304s in a row are accepted for a page. An ETag covers only the body, so the
	// stored headers could otherwise be out of date for ever.
	maxReuses = 9
)

// pageCache holds the pages of one poll that have an ETag.
type pageCache map[Request]*cachedPage

type cachedPage struct {
	*Reply
	// release gives back the memory that was reserved for the page.
	release func()
}

func (c pageCache) drop(page Request) {
	if cached := c[page]; cached != nil {
		cached.release()
		delete(c, page)
	}
}

func (c pageCache) dropAll() {
	for page := range c {
		c.drop(page)
	}
}

// Get asks for one page. If the inventory answers 304, the reply has the body that the last poll stored.
func (s *Session) Get(ctx context.Context, page Request) (*Reply, error) {
	if s.client.artifact != nil {
		return s.getFile(ctx, page)
	}
	whole := want{types: cmp.Or(accept[s.client.source.Format], "application/json"), maxBytes: s.client.maxPageBytes}
	cached, ifChanged := s.cached[page], whole
	if cached != nil && cached.reuses < maxReuses {
		ifChanged.etag = cached.Header.Get("ETag")
	}
	reply, err := s.requestPage(ctx, page, ifChanged)
	switch {
	case err != nil || reply.status != http.StatusNotModified:
		return reply, err
	case reply.URL.String() != page.URL:
		return s.requestPage(ctx, page, whole) // The request was redirected, and an ETag means nothing at another address.
	default:
		return cached.renewed(reply.Header), nil
	}
}

// renewed returns the stored reply, with the headers of a 304 laid over its own.
func (c *cachedPage) renewed(notModified http.Header) *Reply {
	header := c.Header.Clone()
	header.Del("Age") // It described the earlier reply.
	notModified.Del("Content-Length")
	notModified.Del("Content-Type")
	maps.Copy(header, notModified)
	return &Reply{URL: c.URL, Header: header, Unframed: c.Unframed, request: c.request, body: spool.Of(c.Text), reuses: c.reuses + 1}
}

// Store keeps a loaded reply for the next poll, if it has an ETag and there is room for it.
func (s *Session) Store(reply *Reply) {
	page := reply.request
	s.offered += len(reply.Text)
	isPlainGet := s.client.source.Method != http.MethodPost && reply.URL.String() == page.URL
	if !isPlainGet || reply.Header.Get("ETag") == "" || s.offered > maxCacheBytes {
		return
	}
	s.cached.drop(page) // The page takes the place of its earlier copy.
	room := s.cacheRoom
	bytes := int64(len(reply.Text)) + headerBytes(reply.Header) + 2*int64(len(page.URL)+len(page.Body))
	if room.TryAcquire(bytes) {
		s.fresh[page] = &cachedPage{reply, func() { room.Release(bytes) }}
	}
}

// Confirm hands the stored pages on to the next poll. A poll that fails must not call it: their headers
// may be why it failed, and a 304 wouldn't correct them.
func (s *Session) Confirm() { s.client.pages, s.fresh = s.fresh, nil }

func headerBytes(header http.Header) (size int64) {
	const overhead = 128
	for name, values := range header {
		for _, value := range values {
			size += int64(len(name) + len(value) + overhead)
		}
	}
	return size
}
