package inventory

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/auth"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

const (
	retries      = 2
	shortestWait = 100 * time.Millisecond
	longestWait  = time.Second
)

// session is the HTTP side of one poll. Credentials are read anew for each.
type session struct {
	source      *v1alpha1.Source
	cache       *pollCache
	credentials *credentials
	transports  *transports
	client      *retryablehttp.Client

	maxStaleness time.Duration
	ages         ageRange
}

// pageRequest is the URL and the body of the request for one page.
type pageRequest struct{ address, body string }

type reply struct {
	status int
	// address is where the reply came from, after redirects.
	address *url.URL
	header  http.Header
	// download holds the body until there is memory for it. Then it moves to body.
	download *download
	body     []byte
	// unframed is set if only the closing of the connection marked the body's end.
	unframed bool
}

func (r *Reader) openSession(ctx context.Context) (*session, error) {
	credentials, err := loadCredentials(ctx, &r.source, r.secrets)
	if err != nil {
		return nil, err
	}
	if digest := credentials.digest(); digest != r.cache.credentials {
		r.Close()
		r.cache = pollCache{credentials: digest}
	}
	transports, err := newTransports(&r.source, r.first, credentials)
	if err != nil {
		return nil, err
	}
	s := &session{source: &r.source, cache: &r.cache, credentials: credentials, transports: transports, maxStaleness: r.maxStaleness}
	s.client = &retryablehttp.Client{
		HTTPClient:   &http.Client{Transport: s, CheckRedirect: checkRedirect},
		RetryMax:     retries,
		RetryWaitMin: shortestWait,
		RetryWaitMax: longestWait,
		Backoff:      s.backoff,
		CheckRetry:   s.shouldRetry,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	return s, nil
}

func (s *session) close() { s.transports.close() }

// RoundTrip runs once for each hop of a redirect. It adds the source's headers and credentials only to
// requests for the source's own origin, and reads the Age of every reply.
func (s *session) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Del("Referer")
	send := s.transports.RoundTrip
	if auth.Origin(request.URL) == s.transports.origin {
		for _, header := range s.source.Headers {
			request.Header.Set(string(header.Name), header.Value)
		}
		maps.Copy(request.Header, s.credentials.header)
		if s.source.Auth != nil && s.source.Auth.Registry != nil {
			send = s.askRegistry
		}
	}
	response, err := send(request)
	if err != nil {
		return nil, err
	}
	if err := s.ages.add(response, s.maxStaleness); err != nil {
		_ = response.Body.Close() // The poll has failed already.
		return nil, err
	}
	return response, nil
}

// requestPage returns a reply with the status 200, or 304 if an etag was sent. Any other status is an error.
func (s *session) requestPage(ctx context.Context, page pageRequest, etag string) (*reply, error) {
	if err := s.awaitReset(ctx); err != nil {
		return nil, err
	}
	for mayRenew := true; ; mayRenew = false {
		reused, err := s.authorize(ctx)
		if err != nil {
			return nil, err
		}
		reply, err := s.send(ctx, page, etag)
		if err != nil {
			return nil, err
		}
		switch {
		case reply.status == http.StatusOK, reply.status == http.StatusNotModified && etag != "":
			return reply, nil
		case reply.status == http.StatusUnauthorized:
			s.cache.token = nil
			if reused && mayRenew {
				continue // The token was revoked before its time.
			}
		}
		return nil, badStatus(reply)
	}
}

func badStatus(reply *reply) error {
	if reply.status == http.StatusForbidden && (reply.header.Get("Retry-After") != "" || reply.header.Get("X-RateLimit-Remaining") == "0") {
		return pollerr.Errorf(pollerr.BadStatus, "the inventory answered %s, for a rate limit", pollerr.StatusText(reply.status))
	}
	return pollerr.Errorf(pollerr.BadStatus, "the inventory answered %s", pollerr.StatusText(reply.status))
}

var accept = map[v1alpha1.Format]string{
	v1alpha1.FormatYAML:  "application/yaml, */*;q=0.1",
	v1alpha1.FormatCSV:   "text/csv, */*;q=0.1",
	v1alpha1.FormatLines: "text/plain, */*;q=0.1",
}

func (s *session) send(ctx context.Context, page pageRequest, etag string) (*reply, error) {
	request, err := retryablehttp.NewRequestWithContext(ctx, cmp.Or(s.source.Method, http.MethodGet), page.address, nil)
	if err == nil && page.body != "" {
		request.Header.Set("Content-Type", "application/json")
		err = request.SetBody([]byte(page.body))
	}
	if err != nil {
		return nil, pollerr.FromNetwork("the inventory", err)
	}
	request.Header.Set("Accept", cmp.Or(accept[s.source.Format], "application/json"))
	request.Header.Set("User-Agent", "vapmirror")
	request.Header.Set("Cache-Control", "no-cache") // Asks any cache on the way to check with the inventory.
	if etag != "" {
		request.Header.Set("If-None-Match", etag)
	}

	// The body is read inside the handler, so that the request is also retried if the body breaks off.
	body := &download{}
	request.SetResponseHandler(body.receive)
	response, err := s.client.Do(request)
	if response != nil {
		defer response.Body.Close()
	}
	if err != nil {
		body.discard()
		return nil, pollerr.FromNetwork("the inventory", err)
	}
	if response.StatusCode != http.StatusOK {
		body.discard() // It may hold part of an earlier attempt's reply.
	}
	return &reply{
		status: response.StatusCode, address: response.Request.URL, header: response.Header, download: body,
		unframed: response.ProtoMajor < 2 && response.ContentLength < 0 && len(response.TransferEncoding) == 0 && !response.Uncompressed,
	}, nil
}

// backoff is the pause before a retry: the usual one, or what the inventory asked for if that is longer.
func (s *session) backoff(shortest, longest time.Duration, attempt int, _ *http.Response) time.Duration {
	return max(retryablehttp.DefaultBackoff(shortest, longest, attempt, nil), time.Until(s.transports.notBefore))
}

// shouldRetry gives up when waiting is futile, so that the poll reports the true cause and not a time-out.
func (s *session) shouldRetry(ctx context.Context, response *http.Response, err error) (bool, error) {
	if failure, ok := errors.AsType[*pollerr.Error](err); ok && failure.Reason != pollerr.Incomplete {
		return false, nil
	}
	if !fitsInPoll(ctx, s.backoff(shortestWait, longestWait, retries-1, response)) {
		return false, nil
	}
	return retryablehttp.DefaultRetryPolicy(ctx, response, err)
}
