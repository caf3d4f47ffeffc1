package inventory

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	registryauth "oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/vapmirror/vapmirror/internal/inventory/auth"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// askRegistry sends a request to an OCI registry, and answers its challenge. The token is kept until the registry refuses it.
func (s *session) askRegistry(request *http.Request) (*http.Response, error) {
	if s.cache.registry == nil {
		s.cache.registry = registryauth.NewSingleContextCache()
	}
	client := registryauth.Client{
		Client:     &http.Client{Transport: registryTransport{s}, CheckRedirect: followNoRedirect},
		Cache:      s.cache.registry,
		Credential: func(context.Context, string) (registryauth.Credential, error) { return s.credentials.registry, nil },
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, s.registryFailure(err)
	}
	return response, nil
}

// registryFailure leaves out the library's text, which quotes addresses and replies.
func (s *session) registryFailure(err error) error {
	const field = "spec.source.auth.registry"
	if failure, ok := errors.AsType[*url.Error](err); ok {
		if address, _ := url.Parse(failure.URL); address != nil && auth.Origin(address) == s.transports.origin {
			return failure.Err // The request is retried, as for any inventory.
		}
		return pollerr.FromNetwork("the registry's token service", failure)
	}
	if refusal, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return pollerr.Errorf(pollerr.AuthFailed, "%s: the token service answered %s", field, pollerr.StatusText(refusal.StatusCode))
	}
	if errors.Is(err, registryauth.ErrBasicCredentialNotFound) {
		return pollerr.Errorf(pollerr.AuthFailed, "%s: the registry asks for a user name and password; set basic", field)
	}
	return pollerr.Errorf(pollerr.AuthFailed, "%s: the token service gave no usable token, or is at a private address on another host than the registry", field)
}

// registryTransport keeps the password from a token service that only the registry's challenge names.
type registryTransport struct{ *session }

func (t registryTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if _, value, found := strings.Cut(request.Header.Get("Authorization"), " "); found {
		t.credentials.conceal(value)
		trusted, _ := url.Parse(t.source.Auth.Registry.TokenURL) // validate has parsed it.
		if target := auth.Origin(request.URL); target != t.transports.origin && target != auth.Origin(trusted) {
			return nil, pollerr.Errorf(pollerr.AuthFailed, "spec.source.auth.registry: the registry asks for the password to be sent to %q; if that is right, set tokenURL to it", target)
		}
	}
	return t.transports.RoundTrip(request)
}
