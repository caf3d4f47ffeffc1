package fetch

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

const (
	retries     = 2
	longestWait = time.Second
)

// want says which reply a request asks for.
type want struct {
	types, etag string
	maxBytes    int64
}

// requestPage returns a reply with the status 200, or 304 if an etag was sent. Any other status is an error.
func (s *Session) requestPage(ctx context.Context, page Request, wanted want) (*Reply, error) {
	if err := s.awaitReset(ctx); err != nil {
		return nil, err
	}
	for mayRenew := true; ; mayRenew = false {
		reused := s.credentials.HasToken()
		reply, err := s.send(ctx, page, wanted)
		if err != nil {
			return nil, err
		}
		switch {
		case reply.status == http.StatusOK, reply.status == http.StatusNotModified && wanted.etag != "":
			return reply, nil
		case reply.status == http.StatusUnauthorized, s.isRefusedByAWS(reply):
			s.credentials.ForgetToken()
			if reused && mayRenew {
				continue // The token was revoked before it expired.
			}
		}
		return nil, badStatus(reply)
	}
}

// isRefusedByAWS reports whether a role's session may have been revoked, for which AWS has no 401.
func (s *Session) isRefusedByAWS(reply *Reply) bool {
	settings := s.client.source.Auth
	return settings != nil && settings.AWS != nil && (reply.status == http.StatusForbidden || reply.status == http.StatusBadRequest)
}

func badStatus(reply *Reply) error {
	if pollerr.IsRateLimit(reply.status, reply.Header) {
		return pollerr.Errorf(pollerr.BadStatus, "the inventory answered %s, for a rate limit", pollerr.StatusText(reply.status))
	}
	return pollerr.Errorf(pollerr.BadStatus, "the inventory answered %s", pollerr.StatusText(reply.status))
}

var accept = map[v1alpha1.Format]string{
	v1alpha1.FormatYAML:  "application/yaml, */*;q=0.1",
	v1alpha1.FormatCSV:   "text/csv, */*;q=0.1",
	v1alpha1.FormatLines: "text/plain, */*;q=0.1",
}

func (s *Session) send(ctx context.Context, page Request, wanted want) (*Reply, error) {
	request, err := retryablehttp.NewRequestWithContext(ctx, cmp.Or(s.client.source.Method, http.MethodGet), page.URL, nil)
	if err == nil && page.Body != "" {
		request.Header.Set("Content-Type", "application/json")
		err = request.SetBody([]byte(page.Body))
	}
	if err != nil {
		return nil, pollerr.FromNetwork("the inventory", err)
	}
	request.Header.Set("Accept", wanted.types)
	request.Header.Set("User-Agent", "vapmirror")
	request.Header.Set("Cache-Control", "no-cache") // Asks any cache on the way to check with the inventory.
	if wanted.etag != "" {
		request.Header.Set("If-None-Match", wanted.etag)
	}

	// The body is read inside the handler, so that the request is also retried if the body breaks off.
	reply := &Reply{request: page}
	request.SetResponseHandler(func(response *http.Response) error { return reply.receive(response, wanted.maxBytes) })
	response, err := s.http.Do(request)
	if response != nil {
		defer response.Body.Close()
	}
	if err != nil {
		reply.Close()
		return nil, pollerr.FromNetwork("the inventory", err)
	}
	if response.StatusCode != http.StatusOK {
		reply.Close() // It may hold part of an earlier attempt's body.
	}
	reply.status, reply.URL, reply.Header = response.StatusCode, response.Request.URL, response.Header
	reply.Unframed = response.ProtoMajor < 2 && response.ContentLength < 0 && len(response.TransferEncoding) == 0 && !response.Uncompressed
	return reply, nil
}

// backoff is the pause before a retry: the usual one, or what the inventory asked for if that is longer.
func (s *Session) backoff(shortest, longest time.Duration, attempt int, _ *http.Response) time.Duration {
	return max(retryablehttp.DefaultBackoff(shortest, longest, attempt, nil), time.Until(s.transports.notBefore))
}

// shouldRetry gives up when waiting is futile, so that the poll reports the true cause and not a time-out.
func (s *Session) shouldRetry(ctx context.Context, response *http.Response, err error) (bool, error) {
	if failure, ok := errors.AsType[*pollerr.Error](err); ok && failure.Reason != pollerr.Incomplete && failure.Reason != pollerr.TokenUnavailable {
		return false, nil
	}
	if !fitsInPoll(ctx, s.backoff(s.client.shortestWait, longestWait, retries-1, response)) {
		return false, nil
	}
	return retryablehttp.DefaultRetryPolicy(ctx, response, err)
}
