// Package fetch gets the pages of one inventory over HTTP. It retries, obeys rate limits, uses ETags, notes what
// caches say of a reply's age, and refuses unsafe addresses. It doesn't look inside a page.
package fetch

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"golang.org/x/sync/semaphore"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/auth"
)

// MaxPageBytes is the size of the largest page, after decompression.
const MaxPageBytes = 32 << 20

// Client holds what lasts from one poll of a source to the next. It is not safe for concurrent use.
type Client struct {
	source       *v1alpha1.Source
	url          *url.URL
	secrets      auth.Secrets
	maxStaleness time.Duration
	// artifact is nil unless the source is in an OCI registry. The URL of source is then that of the manifest.
	artifact *artifact

	maxPageBytes int64
	// shortestWait is the pause before the first retry.
	shortestWait time.Duration

	tokens    auth.Tokens
	pages     pageCache
	notBefore time.Time
}

// NewClient validates a source that is outside the cluster. A reply that a cache has held for maxStaleness will be refused.
func NewClient(source *v1alpha1.Source, secrets auth.Secrets, maxStaleness time.Duration) (*Client, error) {
	c := &Client{source: source.DeepCopy(), secrets: secrets, maxStaleness: maxStaleness, maxPageBytes: MaxPageBytes, shortestWait: 100 * time.Millisecond}
	var err error
	if source.OCI != nil {
		if c.artifact, err = newArtifact(source.OCI); err != nil {
			return nil, err
		}
		c.source.URL = c.artifact.manifestURL()
	}
	if c.url, err = validate(c.source); err != nil {
		return nil, err
	}
	if source.OCI != nil && source.Auth == nil {
		c.source.Auth = &v1alpha1.Auth{Registry: &v1alpha1.RegistryAuth{}}
	}
	return c, nil
}

// URL returns the source's URL, parsed.
func (c *Client) URL() *url.URL { return c.url }

// NotBefore returns the time before which the inventory asked, during the last poll, not to be asked again.
func (c *Client) NotBefore() time.Time { return c.notBefore }

// Close drops the stored pages, and gives their memory back.
func (c *Client) Close() {
	c.pages.dropAll()
	c.artifact.drop()
}

// Open begins a poll, with the Secrets as they are now. The pages that it stores take their bytes from cacheRoom.
func (c *Client) Open(ctx context.Context, cacheRoom *semaphore.Weighted) (*Session, error) {
	credentials, err := auth.Load(ctx, c.source, c.secrets)
	if err != nil {
		return nil, err
	}
	changed := credentials.UseTokens(&c.tokens)
	if changed {
		c.pages.dropAll() // Other credentials may see other records.
	}
	transports, err := newTransports(c.source, c.url, credentials)
	if err != nil {
		return nil, err
	}
	s := &Session{client: c, credentials: credentials, transports: transports, cacheRoom: cacheRoom, cached: c.pages, fresh: pageCache{}}
	c.pages = nil // Only a poll that is confirmed gives pages back.
	s.http = &retryablehttp.Client{
		HTTPClient:   &http.Client{Transport: hop{s}, CheckRedirect: checkRedirect},
		RetryMax:     retries,
		RetryWaitMin: c.shortestWait,
		RetryWaitMax: longestWait,
		Backoff:      s.backoff,
		CheckRetry:   s.shouldRetry,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	return s, nil
}
