package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Source says how to ask an inventory: at a URL, in an OCI registry, or in the cluster itself.
//
// +kubebuilder:validation:XValidation:rule="[has(self.url), has(self.oci), has(self.kubernetes)].filter(x, x).size() == 1",message="set exactly one of url, oci and kubernetes"
// +kubebuilder:validation:XValidation:rule="!has(self.oci) || !(has(self.method) || has(self.paging) && (has(self.paging.nextURL) || has(self.paging.cursor) || has(self.paging.offset)))",message="an artifact's file is one page, so oci takes no method and no way to a next page",fieldPath=".oci"
// +kubebuilder:validation:XValidation:rule="!has(self.kubernetes) || !(has(self.format) && self.format != 'JSON' || has(self.method) || has(self.headers) || has(self.auth) || has(self.allowPlainHTTP) || has(self.tls) || has(self.proxy) || has(self.paging) || has(self.sequence))",message="only confirm and timeout can stand beside kubernetes; the other fields are for a url",fieldPath=".kubernetes"
// +kubebuilder:validation:XValidation:rule="!has(self.csv) || (has(self.format) && self.format == 'CSV')",message="csv needs format: CSV",fieldPath=".csv"
// +kubebuilder:validation:XValidation:rule="!has(self.body) || (has(self.method) && self.method == 'POST')",message="body needs method: POST",fieldPath=".body"
// +kubebuilder:validation:XValidation:rule="!has(self.paging) || !has(self.paging.cursor) || !has(self.paging.cursor.variable) || has(self.body)",message="paging.cursor.variable needs a body to put the variable in",fieldPath=".paging"
// +kubebuilder:validation:XValidation:rule="!has(self.url) || !has(self.tls) || !has(self.tls.clientCertificate) || !self.url.matches('^(?i)http:')",message="tls.clientCertificate needs an https url",fieldPath=".tls"
// +kubebuilder:validation:XValidation:rule="(has(self.allowPlainHTTP) && self.allowPlainHTTP) || !has(self.url) || !has(self.auth) || !(self.url.matches('^(?i)http:') || (has(self.auth.oauth2) && self.auth.oauth2.tokenURL.matches('^(?i)http:')))",message="credentials would go over plain HTTP; use https, or set spec.source.allowPlainHTTP",fieldPath=".auth"
// +kubebuilder:validation:XValidation:rule="(has(self.allowPlainHTTP) && self.allowPlainHTTP) || !has(self.proxy) || !has(self.proxy.basic) || !self.proxy.url.matches('^(?i)http:')",message="the proxy's password would go over plain HTTP; use https, or set spec.source.allowPlainHTTP",fieldPath=".proxy"
type Source struct {
	// url is the address of the first page, http or https. It must not hold credentials, since everyone
	// who may read the mirror sees it; use auth.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="isURL(self) && url(self).getScheme() in ['http', 'https'] && url(self).getHostname() != ''",message="url must be an absolute http or https URL"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[^/]*//[^/?#]*@') && !self.matches('(?i)[?&]((access|api|auth|private)[_-]?token|token|api[_-]?key|password|(client[_-]?)?secret)=')",message="url must not hold credentials; put them in a Secret and name it in source.auth"
	// +optional
	URL string `json:"url,omitempty"`

	// oci takes the inventory from a file of an OCI artifact, in place of url. The registry's challenge is
	// answered without a password, unless auth says otherwise.
	// +optional
	OCI *OCISource `json:"oci,omitempty"`

	// kubernetes takes the inventory from objects of this cluster, in place of url. They are watched, so
	// a change is published at once. The controller needs the right to list and watch them.
	// +optional
	Kubernetes *KubernetesSource `json:"kubernetes,omitempty"`

	// format is how to parse each page into `body`. JSON and YAML give their content. CSV gives a list
	// of rows, each a map from column name to text. Lines gives a list of strings, without blank lines
	// and # comments.
	// +default="JSON"
	// +optional
	Format Format `json:"format,omitempty"`

	// csv describes a CSV file that could be read in more than one way. Most need no settings.
	// +optional
	CSV CSV `json:"csv,omitzero"`

	// method is GET or POST. Defaults to GET. A POST is retried like a GET, so it must only read.
	// +kubebuilder:validation:Enum=GET;POST
	// +optional
	Method string `json:"method,omitempty"`

	// body is sent with each POST, such as a GraphQL query. Its Content-Type is application/json
	// unless headers names another.
	// +kubebuilder:validation:MaxLength=16384
	// +optional
	Body string `json:"body,omitempty"`

	// headers are added to each request to the scheme, host and port of url. Everyone who may read the
	// mirror sees them; credentials belong in auth.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	// +optional
	Headers []Header `json:"headers,omitempty"`

	// auth names the credentials to send. They go only to the scheme, host and port of url.
	// +optional
	Auth *Auth `json:"auth,omitempty"`

	// allowPlainHTTP lets credentials go unencrypted to an http url, tokenURL or proxy. Loopback needs
	// it too.
	// +optional
	AllowPlainHTTP bool `json:"allowPlainHTTP,omitempty"`

	// tls names a private CA to trust and a client certificate to present.
	// +optional
	TLS TLS `json:"tls,omitzero"`

	// proxy is the proxy for all of this source's requests. Without it, the controller's HTTPS_PROXY,
	// HTTP_PROXY and NO_PROXY apply.
	// +optional
	Proxy *Proxy `json:"proxy,omitempty"`

	// paging says how to find the next page. Without it, a Link header with rel=next is followed, and
	// a reply that names a next page in another way, or a larger total, is no confirmation.
	// +optional
	Paging Paging `json:"paging,omitzero"`

	// confirm is a CEL expression over `body`, `headers` and the timestamp `now` that must be true of
	// every page. Use it where an inventory marks an answer as partial or out of date, such as
	// `!has(body.errors)`.
	// +optional
	Confirm Expression `json:"confirm,omitempty"`

	// sequence is a CEL expression over the first page that gives a whole number which never falls,
	// such as `body.syncToken`. An answer with a lower one than was last confirmed is an older copy, and
	// no confirmation. The number is forgotten when the controller restarts or the spec is edited.
	// +optional
	Sequence Expression `json:"sequence,omitempty"`

	// timeout limits a whole poll, with all its pages and retries. Defaults to 30s, or to half of
	// maxStaleness if that is shorter.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('100ms') && duration(self) <= duration('10m')",message="timeout must be a duration from 100ms to 10m"
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty"`
}

// Format is the syntax of an inventory's pages.
//
// +kubebuilder:validation:Enum=JSON;YAML;CSV;Lines
type Format string

// The values of Format.
const (
	FormatJSON  Format = "JSON"
	FormatYAML  Format = "YAML"
	FormatCSV   Format = "CSV"
	FormatLines Format = "Lines"
)

// CSV describes the layout of a CSV file.
type CSV struct {
	// separator stands between the cells of a row: ",", ";", "|" or "\t". By default it is the one
	// that a sep= line names, or that gives a header with the column of select.key.
	// +kubebuilder:validation:MaxLength=8
	// +kubebuilder:validation:XValidation:rule="self.matches('^[,;|[:blank:]]$') && self != ' '",message="separator must be a comma, a semicolon, a vertical bar or a tab"
	// +optional
	Separator string `json:"separator,omitempty"`

	// skipRows is the number of lines above the header, such as a title. Blank lines count.
	// Without it, up to ten rows with one filled cell each are passed over.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	SkipRows int32 `json:"skipRows,omitempty"`
}

// Header is a request header that is no secret.
type Header struct {
	// name is the header's name.
	// +kubebuilder:validation:XValidation:rule="!self.matches('(?i)^(authorization|cookie)$|(token|api-?key|secret|password)$')",message="headers must not hold credentials; put them in a Secret and name it in source.auth.headers"
	Name HeaderName `json:"name"`

	// value is the header's value.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^[ -~]*$`
	Value string `json:"value"`
}

// HeaderName is the name of a request header.
//
// +kubebuilder:validation:MaxLength=128
// +kubebuilder:validation:Pattern=`^[-_.a-zA-Z0-9]+$`
type HeaderName string
