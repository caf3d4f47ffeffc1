package v1alpha1

import "k8s.io/apimachinery/pkg/util/intstr"

// ServiceAccountToken is a token of the controller's service account. The chart's value identities must name its audience,
// with every origin that gets the token or what it is exchanged for.
type ServiceAccountToken struct {
	// audience is whom the token is for. It can't be one that the API server accepts.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Audience string `json:"audience"`
}

// AWSAuth signs each request with Signature Version 4, as a role that the controller's service account assumes. The chart's
// value identities must name the role, with the origins of STS and of url.
type AWSAuth struct {
	// roleARN is the role to assume.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^arn:[!-~]+$`
	RoleARN string `json:"roleARN"`

	// region is that of the bucket or the API, such as eu-west-1.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[-a-z0-9]+$`
	Region string `json:"region"`

	// service is s3, or execute-api for API Gateway.
	// +kubebuilder:validation:Enum=s3;execute-api
	// +default="s3"
	// +optional
	Service string `json:"service,omitempty"`

	// stsURL is where the role is assumed. Defaults to https://sts.REGION.amazonaws.com.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	STSURL string `json:"stsURL,omitempty"`
}

// TokenURL returns where the role is assumed.
func (a *AWSAuth) TokenURL() string {
	if a.STSURL != "" {
		return a.STSURL
	}
	return "https://sts." + a.Region + ".amazonaws.com"
}

// GitHubApp gets the token of an app's installation.
type GitHubApp struct {
	// appID is the app's ID, or its client ID.
	// +kubebuilder:validation:XValidation:rule="type(self) == string || self > 0 && self <= 2147483647",message="must be above 0; put a number past 2147483647 in quotes"
	AppID intstr.IntOrString `json:"appID"`

	// installationID is the number at the end of the installation's address.
	// +kubebuilder:validation:XValidation:rule="type(self) == string || self > 0 && self <= 2147483647",message="must be above 0; put a number past 2147483647 in quotes"
	InstallationID intstr.IntOrString `json:"installationID"`

	// privateKeyRef names the app's private key, as PEM. Its Secret must name the origins of apiURL and of url.
	PrivateKeyRef SecretKeyRef `json:"privateKeyRef"`

	// apiURL defaults to https://api.github.com. That of GitHub Enterprise Server ends in /api/v3.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	APIURL string `json:"apiURL,omitempty"`
}

// TokenURL returns the API at which the token is asked for.
func (a *GitHubApp) TokenURL() string {
	if a.APIURL != "" {
		return a.APIURL
	}
	return "https://api.github.com"
}

// OCISource is a file of an artifact in an OCI registry.
type OCISource struct {
	// reference is REGISTRY/REPOSITORY:TAG or REGISTRY/REPOSITORY@DIGEST. Put http:// before it for a registry without TLS.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Reference string `json:"reference"`

	// file is the title of a layer, as oras push gives it, or a path in the artifact's only tar archive, as flux push makes it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	File string `json:"file"`
}
