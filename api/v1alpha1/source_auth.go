package v1alpha1

// OriginsAnnotation lists, on a Secret, the origins that its values may go to, parted by commas. Whoever edits a
// mirror chooses its addresses, so the Secret's owner must agree to them.
const OriginsAnnotation = "vapmirror.io/origins"

// Auth names an inventory's credentials.
//
// +kubebuilder:validation:XValidation:rule="!has(self.registry) || !(has(self.secretRef) || has(self.basic) || has(self.oauth2) || has(self.serviceAccountToken) || has(self.aws) || has(self.githubApp) || has(self.headers) && self.headers.exists(h, h.name.matches('^(?i)authorization$')))",message="registry sets the Authorization header itself; put a user name and password in registry.basic"
// +kubebuilder:validation:XValidation:rule="[has(self.secretRef), has(self.basic), has(self.oauth2), has(self.serviceAccountToken), has(self.aws), has(self.githubApp), has(self.headers) && self.headers.exists(h, h.name.matches('^(?i)authorization$'))].filter(x, x).size() <= 1",message="set at most one of secretRef, basic, oauth2, serviceAccountToken, aws, githubApp and an Authorization header"
// +kubebuilder:validation:XValidation:rule="has(self.secretRef) || has(self.basic) || has(self.oauth2) || has(self.serviceAccountToken) || has(self.aws) || has(self.githubApp) || has(self.registry) || has(self.headers)",message="set one of secretRef, basic, oauth2, serviceAccountToken, aws, githubApp, registry and headers, or leave auth out"
type Auth struct {
	// secretRef names a token that is sent as "Authorization: Bearer".
	// +optional
	SecretRef *SecretKeyRef `json:"secretRef,omitempty"`

	// headers are credentials that go in headers of any name, such as X-Consul-Token.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=name
	// +optional
	Headers []SecretHeader `json:"headers,omitempty"`

	// basic is a user name and password for HTTP basic authentication.
	// +optional
	Basic *BasicAuth `json:"basic,omitempty"`

	// oauth2 gets a bearer token from a token endpoint. The token is used until it expires,
	// the inventory answers 401, or a Secret changes.
	// +optional
	OAuth2 *OAuth2 `json:"oauth2,omitempty"`

	// serviceAccountToken sends a token of the controller's service account as "Authorization: Bearer".
	// +optional
	ServiceAccountToken *ServiceAccountToken `json:"serviceAccountToken,omitempty"`

	// aws signs each request as a role of AWS, for S3 or API Gateway.
	// +optional
	AWS *AWSAuth `json:"aws,omitempty"`

	// githubApp sends the token of a GitHub App's installation.
	// +optional
	GitHubApp *GitHubApp `json:"githubApp,omitempty"`

	// registry answers the challenge of an OCI registry, which most make even for a public repository.
	// +optional
	Registry *RegistryAuth `json:"registry,omitempty"`
}

// RegistryAuth gets a token from the service that an OCI registry's challenge names.
type RegistryAuth struct {
	// basic is the user name and password to present. Without it, an anonymous token is asked for.
	// +optional
	Basic *BasicAuth `json:"basic,omitempty"`

	// tokenURL is the token service, if it has another scheme, host or port than the source's url. The
	// password goes to no other place that a challenge names.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="isURL(self) && url(self).getScheme() in ['http', 'https'] && url(self).getHostname() != ''",message="tokenURL must be an absolute http or https URL"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[^/]*//[^/?#]*@')",message="tokenURL must not hold credentials; put them in a Secret and name it in basic"
	// +optional
	TokenURL string `json:"tokenURL,omitempty"`
}

// SecretHeader is a request header whose value is in a Secret.
type SecretHeader struct {
	// name is the header's name.
	Name HeaderName `json:"name"`

	// scheme is a word to put before the value, with a space: Token gives "Token 0123".
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[!-~]+$`
	// +optional
	Scheme string `json:"scheme,omitempty"`

	// secretRef names the value.
	SecretRef SecretKeyRef `json:"secretRef"`
}

// BasicAuth is a user name and a password.
type BasicAuth struct {
	// username is the user's name.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^[^:]+$`
	Username string `json:"username"`

	// passwordRef names the password.
	PasswordRef SecretKeyRef `json:"passwordRef"`
}

// OAuth2 describes a client credentials grant or a token exchange.
//
// +kubebuilder:validation:XValidation:rule="[has(self.clientSecretRef), has(self.clientAssertion), has(self.tokenExchange)].filter(x, x).size() == 1",message="set exactly one of clientSecretRef, clientAssertion and tokenExchange"
// +kubebuilder:validation:XValidation:rule="has(self.clientID) || has(self.tokenExchange)",message="clientID is required, except for tokenExchange"
type OAuth2 struct {
	// tokenURL is the token endpoint. Its redirects are not followed.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="isURL(self) && url(self).getScheme() in ['http', 'https'] && url(self).getHostname() != ''",message="tokenURL must be an absolute http or https URL"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[^/]*//[^/?#]*@') && !self.matches('(?i)[?&]((access|api|auth|private)[_-]?token|token|api[_-]?key|password|(client[_-]?)?secret)=')",message="tokenURL must not hold credentials; put them in a Secret and name it in clientSecretRef"
	TokenURL string `json:"tokenURL"`

	// clientID identifies the client.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	// +optional
	ClientID string `json:"clientID,omitempty"`

	// clientSecretRef names the client's secret.
	// +optional
	ClientSecretRef *SecretKeyRef `json:"clientSecretRef,omitempty"`

	// clientAssertion proves the client with a token of the controller's service account, as for Azure.
	// +optional
	ClientAssertion *ServiceAccountToken `json:"clientAssertion,omitempty"`

	// tokenExchange trades a token of the controller's service account for the inventory's, as for Google Cloud.
	// +optional
	TokenExchange *ServiceAccountToken `json:"tokenExchange,omitempty"`

	// scopes are the scopes to ask for.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=256
	// +listType=atomic
	// +optional
	Scopes []string `json:"scopes,omitempty"`

	// parameters are further fields of the token request, such as audience or resource.
	// +kubebuilder:validation:MaxProperties=8
	// +optional
	Parameters map[string]string `json:"parameters,omitempty"`
}

// TLS holds a source's certificates.
type TLS struct {
	// caRef names PEM certificates to trust beside the system's.
	// +optional
	CARef *SecretKeyRef `json:"caRef,omitempty"`

	// clientCertificate is presented only to the scheme, host and port of the source's url.
	// +optional
	ClientCertificate *ClientCertificate `json:"clientCertificate,omitempty"`
}

// ClientCertificate names a certificate and its key.
type ClientCertificate struct {
	// certificateRef names the PEM certificate chain, such as a TLS Secret's tls.crt.
	CertificateRef SecretKeyRef `json:"certificateRef"`

	// keyRef names the PEM private key, such as a TLS Secret's tls.key.
	KeyRef SecretKeyRef `json:"keyRef"`
}

// Proxy is an HTTP proxy.
type Proxy struct {
	// url is the proxy's address, http or https.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="isURL(self) && url(self).getScheme() in ['http', 'https'] && url(self).getHostname() != ''",message="url must be an absolute http or https URL"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[^/]*//[^/?#]*@') && !self.matches('(?i)[?&]((access|api|auth|private)[_-]?token|token|api[_-]?key|password|(client[_-]?)?secret)=')",message="url must not hold credentials; put them in a Secret and name it in source.proxy.basic"
	URL string `json:"url"`

	// basic is the user name and password that the proxy asks for.
	// +optional
	Basic *BasicAuth `json:"basic,omitempty"`
}

// SecretKeyRef names one value of a Secret in the controller's own namespace. The value goes only to the origins
// that the Secret lists in its annotation vapmirror.io/origins.
type SecretKeyRef struct {
	// name is the name of the Secret.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`

	// key is the key within the Secret's data.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	Key string `json:"key"`
}

// SecretRefs returns every Secret value that the source names.
func (s *Source) SecretRefs() []SecretKeyRef {
	var refs []SecretKeyRef
	if auth := s.Auth; auth != nil {
		if auth.SecretRef != nil {
			refs = append(refs, *auth.SecretRef)
		}
		for _, header := range auth.Headers {
			refs = append(refs, header.SecretRef)
		}
		if auth.Basic != nil {
			refs = append(refs, auth.Basic.PasswordRef)
		}
		if auth.OAuth2 != nil && auth.OAuth2.ClientSecretRef != nil {
			refs = append(refs, *auth.OAuth2.ClientSecretRef)
		}
		if auth.GitHubApp != nil {
			refs = append(refs, auth.GitHubApp.PrivateKeyRef)
		}
		if auth.Registry != nil && auth.Registry.Basic != nil {
			refs = append(refs, auth.Registry.Basic.PasswordRef)
		}
	}
	if s.TLS.CARef != nil {
		refs = append(refs, *s.TLS.CARef)
	}
	if pair := s.TLS.ClientCertificate; pair != nil {
		refs = append(refs, pair.CertificateRef, pair.KeyRef)
	}
	if s.Proxy != nil && s.Proxy.Basic != nil {
		refs = append(refs, s.Proxy.Basic.PasswordRef)
	}
	return refs
}
