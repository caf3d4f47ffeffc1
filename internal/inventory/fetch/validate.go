package fetch

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

func parseURL(field, text string) (*url.URL, error) {
	address, err := url.Parse(text)
	switch {
	case err != nil:
		return nil, pollerr.Errorf(pollerr.InvalidSpec, "%s: invalid URL", field)
	case address.Scheme != "http" && address.Scheme != "https", address.Hostname() == "":
		return nil, pollerr.Errorf(pollerr.InvalidSpec, "%s: must be an absolute http or https URL", field)
	case address.User != nil:
		return nil, pollerr.Errorf(pollerr.InvalidSpec, "%s: must not hold credentials", field)
	}
	return address, nil
}

// validate checks what the CRD can't, and repeats its rules on credentials, in case the installed CRD is older and lacks them.
// It returns the first page's address.
func validate(source *v1alpha1.Source) (*url.URL, error) {
	first, err := parseURL("spec.source.url", source.URL)
	if err != nil {
		return nil, err
	}
	return first, validateRequests(source, first)
}

func validateRequests(source *v1alpha1.Source, first *url.URL) error {
	if err := validateEndpoints(source, first); err != nil {
		return err
	}
	for _, header := range source.Headers {
		if err := validateHeader("spec.source.headers", header.Name, header.Value); err != nil {
			return err
		}
	}
	if source.Auth != nil {
		if err := validateAuth(source.Auth); err != nil {
			return err
		}
		for _, header := range source.Auth.Headers {
			if err := validateHeader("spec.source.auth.headers", header.Name, header.Scheme); err != nil {
				return err
			}
		}
	}
	if !slices.Contains([]string{"", ",", ";", "|", "\t"}, source.CSV.Separator) {
		return pollerr.Errorf(pollerr.InvalidSpec, "spec.source.csv.separator: must be a comma, a semicolon, a vertical bar or a tab")
	}
	return nil
}

func validateEndpoints(source *v1alpha1.Source, first *url.URL) error {
	check := func(field, text string, getsCredentials bool) error {
		address, err := parseURL(field, text)
		if err == nil && getsCredentials && address.Scheme == "http" && !source.AllowPlainHTTP {
			return pollerr.Errorf(pollerr.InvalidSpec, "%s: credentials would go over plain HTTP; use https, or set spec.source.allowPlainHTTP", field)
		}
		return err
	}
	if err := check("spec.source.url", first.String(), source.Auth != nil); err != nil {
		return err
	}
	for field, address := range tokenServices(source.Auth) {
		if err := check("spec.source.auth."+field, address, true); err != nil {
			return err
		}
	}
	if source.Proxy != nil {
		return check("spec.source.proxy.url", source.Proxy.URL, source.Proxy.Basic != nil)
	}
	return nil
}

// tokenServices returns the address, by its field, at which a source asks for a token.
func tokenServices(settings *v1alpha1.Auth) map[string]string {
	switch {
	case settings == nil:
	case settings.OAuth2 != nil:
		return map[string]string{"oauth2.tokenURL": settings.OAuth2.TokenURL}
	case settings.AWS != nil:
		return map[string]string{"aws.stsURL": settings.AWS.TokenURL()}
	case settings.GitHubApp != nil:
		return map[string]string{"githubApp.apiURL": settings.GitHubApp.TokenURL()}
	case settings.Registry != nil && settings.Registry.TokenURL != "":
		return map[string]string{"registry.tokenURL": settings.Registry.TokenURL}
	}
	return nil
}

var digits = regexp.MustCompile(`^[0-9]+$`)

// validateAuth makes sure that a credential which was given out for one use can't serve another.
func validateAuth(settings *v1alpha1.Auth) error {
	count := func(isSet ...bool) int { return len(slices.DeleteFunc(isSet, func(is bool) bool { return !is })) }
	grant, app := settings.OAuth2, settings.GitHubApp
	switch {
	case count(grant != nil, app != nil, settings.AWS != nil, settings.Registry != nil, settings.ServiceAccountToken != nil) > 1:
		return pollerr.Errorf(pollerr.InvalidSpec, "spec.source.auth: set at most one of oauth2, serviceAccountToken, aws, githubApp and registry")
	case grant != nil && count(grant.ClientSecretRef != nil, grant.ClientAssertion != nil, grant.TokenExchange != nil) != 1:
		return pollerr.Errorf(pollerr.InvalidSpec, "spec.source.auth.oauth2: set exactly one of clientSecretRef, clientAssertion and tokenExchange")
	case settings.AWS != nil && !slices.Contains([]string{"", "s3", "execute-api"}, settings.AWS.Service): // STS or IAM would answer with credentials.
		return pollerr.Errorf(pollerr.InvalidSpec, "spec.source.auth.aws.service: must be s3 or execute-api")
	case app != nil && !digits.MatchString(app.InstallationID.String()):
		return pollerr.Errorf(pollerr.InvalidSpec, "spec.source.auth.githubApp.installationID: must be a number")
	}
	return nil
}

// reservedHeaders would get a part of the answer, hide its size or end, or be dropped by net/http.
var reservedHeaders = []string{"Accept-Encoding", "Connection", "Content-Length", "Host", "Proxy-Authorization", "Range", "Transfer-Encoding"}

func validateHeader(field string, name v1alpha1.HeaderName, value string) error {
	canonical := http.CanonicalHeaderKey(string(name))
	switch {
	case !httpguts.ValidHeaderFieldName(canonical) || !httpguts.ValidHeaderFieldValue(value):
		return pollerr.Errorf(pollerr.InvalidSpec, "%s: %q is not a valid header", field, name)
	case slices.Contains(reservedHeaders, canonical) || strings.HasPrefix(canonical, "If-"):
		return pollerr.Errorf(pollerr.InvalidSpec, "%s: %s can't be set", field, canonical)
	}
	return nil
}
