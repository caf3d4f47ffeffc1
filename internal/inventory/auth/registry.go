package auth

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	registryauth "oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// askRegistry sends a request to an OCI registry, and answers its challenge. The token is kept until the registry refuses it.
func (c *Credentials) askRegistry(request *http.Request, transport http.RoundTripper) (*http.Response, error) {
	if c.tokens.registry == nil {
		c.tokens.registry = registryauth.NewSingleContextCache()
	}
	registry := Origin(request.URL)
	client := registryauth.Client{
		Client:     &http.Client{Transport: registryTransport{c, registry, transport}, CheckRedirect: followNoRedirect},
		Cache:      c.tokens.registry,
		Credential: func(context.Context, string) (registryauth.Credential, error) { return c.registry, nil },
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, registryFailure(registry, err)
	}
	return response, nil
}

// registryFailure leaves out the library's text, which quotes addresses and replies.
func registryFailure(registry string, err error) error {
	const field = "spec.source.auth.registry"
	if failure, ok := errors.AsType[*url.Error](err); ok {
		if address, _ := url.Parse(failure.URL); address != nil && Origin(address) == registry {
			return failure.Err // The request is retried, as for any inventory.
		}
		return unreachable("the registry's token service", failure)
	}
	if refusal, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return inField("registry", refusedBy("the token service", refusal.StatusCode, ""))
	}
	if errors.Is(err, registryauth.ErrBasicCredentialNotFound) {
		return pollerr.Errorf(pollerr.AuthFailed, "%s: the registry asks for a user name and password; set basic", field)
	}
	return pollerr.Errorf(pollerr.AuthFailed, "%s: the token service gave no usable token, or is at a private address on another host than the registry", field)
}

// registryTransport refuses to send the password to a token service that the source doesn't name. Otherwise the
// registry's challenge could direct it anywhere.
type registryTransport struct {
	credentials *Credentials
	// registry is the origin of the source.
	registry string
	next     http.RoundTripper
}

func (t registryTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if _, value, found := strings.Cut(request.Header.Get("Authorization"), " "); found {
		t.credentials.conceal(value)
		trusted, _ := url.Parse(t.credentials.source.Auth.Registry.TokenURL) // The source has been validated.
		if target := Origin(request.URL); target != t.registry && target != Origin(trusted) {
			return nil, pollerr.Errorf(pollerr.AuthFailed, "spec.source.auth.registry: the registry asks for the password to be sent to %q; if that is right, set tokenURL to it", target)
		}
	}
	return t.next.RoundTrip(request)
}
