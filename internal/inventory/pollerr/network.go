package pollerr

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

// StatusText uses Go's name for a status, since the server's own text can't be trusted in a message.
func StatusText(code int) string {
	return strings.TrimSpace(strconv.Itoa(code) + " " + http.StatusText(code))
}

// IsRateLimit reports whether a 403 stands for a rate limit, as GitHub's may.
func IsRateLimit(status int, header http.Header) bool {
	return status == http.StatusForbidden && (header.Get("Retry-After") != "" || header.Get("X-RateLimit-Remaining") == "0")
}

// FromNetwork returns the error for a request that got no reply. An error that already has a class keeps it.
func FromNetwork(what string, err error) error {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure
	}
	return Errorf(Unreachable, "%s can't be reached: %s", what, RootCause(err))
}

// RootCause describes a network error. It drops what is private, such as the URL's query, and what
// differs each time, such as the local port or the time of day.
func RootCause(err error) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		if lookup.IsNotFound {
			return "no such host: " + lookup.Name
		}
		return "the DNS lookup of " + lookup.Name + " failed"
	}
	if verification, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return certificateProblem(verification.Err)
	}
	// A closed connection gives any of these errors, depending on timing, so all get one text.
	for _, hangUp := range []error{io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE} {
		if errors.Is(err, hangUp) {
			return "the connection was closed"
		}
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	for {
		network, ok := errors.AsType[*net.OpError](err)
		if !ok {
			return unstableText.ReplaceAllString(err.Error(), "")
		}
		err = network.Err
	}
}

// net/http quotes what it can't parse, such as a Location header, and numbers its HTTP/2 streams.
var unstableText = regexp.MustCompile(`(?s):? ?".*|stream ID \d+; |; LastStreamID.*`)

func certificateProblem(err error) string {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return "its certificate is signed by an unknown authority; name that in spec.source.tls.caRef"
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return "its certificate is for another host name"
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "its certificate has expired or is not valid yet"
	}
	return "its certificate is not valid"
}
