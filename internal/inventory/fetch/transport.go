package fetch

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/hashicorp/go-cleanhttp"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/auth"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

const (
	maxHeaderBytes = 256 << 10
	maxRedirects   = 10
)

// transports sends the requests of one poll, and refuses unsafe addresses. Only the source's own origin is shown
// the client certificate. No poll shares a connection with another, so none can hold another up.
type transports struct {
	// own is for requests to origin, and others for the rest.
	origin      string
	own, others *http.Transport
	proxyFor    func(*http.Request) (*url.URL, error)
	// checked holds the hosts that guardProxied has passed.
	checked map[string]bool
	// notBefore is the latest time until which a reply has asked us to wait.
	notBefore time.Time
}

func newTransports(source *v1alpha1.Source, first *url.URL, credentials *auth.Credentials) (*transports, error) {
	t := &transports{origin: auth.Origin(first), proxyFor: http.ProxyFromEnvironment, checked: map[string]bool{}}
	if source.Proxy != nil {
		proxy, err := parseURL("spec.source.proxy.url", source.Proxy.URL)
		if err != nil {
			return nil, err
		}
		proxy.User = credentials.ProxyUser
		t.proxyFor = http.ProxyURL(proxy)
	}
	dialer := &net.Dialer{Control: guardDial}
	anonymous := &tls.Config{RootCAs: credentials.Roots, MinVersion: tls.VersionTLS12}
	build := func(certificates []tls.Certificate) *http.Transport {
		transport := cleanhttp.DefaultPooledTransport()
		transport.DialContext, transport.Proxy, transport.MaxResponseHeaderBytes = dialer.DialContext, t.proxyFor, maxHeaderBytes
		transport.TLSClientConfig = anonymous.Clone()
		transport.TLSClientConfig.Certificates = certificates
		return transport
	}
	t.own, t.others = build(credentials.Certificates), build(nil)
	if proxy, _ := t.proxyFor(&http.Request{URL: first}); proxy != nil {
		// net/http would show an https proxy the client certificate too.
		t.own.DialTLSContext = (&tls.Dialer{NetDialer: dialer, Config: anonymous}).DialContext
	}
	return t, nil
}

func (t *transports) RoundTrip(request *http.Request) (*http.Response, error) {
	host := request.URL.Hostname()
	if proxy, _ := t.proxyFor(request); proxy != nil && !t.checked[host] {
		if err := guardProxied(request.Context(), host, net.DefaultResolver.LookupNetIP); err != nil {
			return nil, err
		}
		t.checked[host] = true
	}
	transport := t.others
	if auth.Origin(request.URL) == t.origin {
		transport = t.own
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	if until := now.Add(askedWait(response, now)); until.After(t.notBefore) {
		t.notBefore = until
	}
	return response, nil
}

func (t *transports) close() {
	t.own.CloseIdleConnections()
	t.others.CloseIdleConnections()
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	last := earlier[len(earlier)-1]
	switch {
	case last.URL.Scheme == "https" && next.URL.Scheme != "https":
		return pollerr.Errorf(pollerr.Unsafe, "the inventory redirects from https to http, which is refused")
	case next.Method != last.Method:
		return pollerr.Errorf(pollerr.BadStatus, "the inventory redirects the POST to a GET, which would drop its body; set spec.source.url to the final address")
	case len(earlier) > maxRedirects:
		return pollerr.Errorf(pollerr.BadStatus, "the inventory answered with more than %d redirects", maxRedirects)
	}
	return nil
}
