package fetch

import (
	"net/http"

	"github.com/hashicorp/go-retryablehttp"
	"golang.org/x/sync/semaphore"

	"github.com/vapmirror/vapmirror/internal/inventory/auth"
)

// Session is the HTTP side of one poll. The caller must close it.
type Session struct {
	client      *Client
	credentials *auth.Credentials
	transports  *transports
	http        *retryablehttp.Client
	ages        Ages
	ignoresAges bool

	// cached holds the pages that the last poll stored, and fresh those that this one has.
	cached, fresh pageCache
	cacheRoom     *semaphore.Weighted
	// offered counts the bytes of the pages that were passed to Store.
	offered int
}

// Request is the URL and the body of the request for one page.
type Request struct{ URL, Body string }

// Ages returns what the replies so far have said of how old they are.
func (s *Session) Ages() Ages { return s.ages }

// Redact removes the poll's credentials from an error's text.
func (s *Session) Redact(err error) error { return s.credentials.Redact(err) }

// Close ends the poll.
func (s *Session) Close() {
	s.client.notBefore = s.transports.notBefore
	s.transports.close()
	s.cached.dropAll()
	s.fresh.dropAll()
}

// hop sends one request of a chain of redirects. It adds the source's headers and credentials only if that
// request is for the source's own origin, and it reads the Age of every reply.
type hop struct{ *Session }

func (h hop) RoundTrip(request *http.Request) (response *http.Response, err error) {
	request = request.Clone(request.Context())
	request.Header.Del("Referer")
	if auth.Origin(request.URL) == h.transports.origin {
		for _, header := range h.client.source.Headers {
			request.Header.Set(string(header.Name), header.Value)
		}
		response, err = h.credentials.Send(request, h.transports)
	} else {
		response, err = h.transports.RoundTrip(request)
	}
	if err != nil || h.ignoresAges {
		return response, err
	}
	if err := h.ages.add(response, h.client.maxStaleness); err != nil {
		_ = response.Body.Close() // The poll has failed already.
		return nil, err
	}
	return response, nil
}
