package auth

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// Origin returns an address's scheme, host and port, in one spelling.
func Origin(address *url.URL) string {
	return address.Scheme + "://" + net.JoinHostPort(lowerASCII(address.Hostname()), cmp.Or(address.Port(), defaultPort(address.Scheme)))
}

func defaultPort(scheme string) string {
	if scheme == "http" {
		return "80"
	}
	return "443"
}

// lowerASCII leaves other letters alone. strings.ToLower would turn gİthub.com into github.com, though DNS has it as another host.
func lowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToLower(r)
	}, text)
}

// originPattern is an origin as a Secret names it: a scheme, a host, and perhaps a port or * for any port.
// It has no quote or comma, so what matches it is safe in a suggested command.
var originPattern = regexp.MustCompile(`^(https?)://([-a-z0-9._]+|\[[0-9a-f:.]+\])(?::([0-9]+|\*))?/?$`)

type namedOrigin struct{ scheme, host, port string }

func parseOrigin(text string) (_ namedOrigin, valid bool) {
	parts := originPattern.FindStringSubmatch(lowerASCII(text))
	if parts == nil {
		return namedOrigin{}, false
	}
	return namedOrigin{scheme: parts[1], host: parts[2], port: cmp.Or(parts[3], defaultPort(parts[1]))}, true
}

func (o namedOrigin) covers(other namedOrigin) bool {
	return o.scheme == other.scheme && o.host == other.host && (o.port == other.port || o.port == "*")
}

func (o namedOrigin) String() string {
	if o.port == defaultPort(o.scheme) {
		return o.scheme + "://" + o.host
	}
	return o.scheme + "://" + o.host + ":" + o.port
}

// CheckOrigins fails unless a Secret names each of the origins in its annotation. The error has the command that adds them.
func CheckOrigins(secret metav1.Object, origins []string) error {
	named, hasOtherText := originsOf(secret)
	var missing []namedOrigin
	for _, text := range origins {
		wanted, valid := parseOrigin(text)
		if !valid {
			return fmt.Errorf("the Secret %s/%s may not go to %q, and %s can't name such a host; write it in ASCII, as DNS has it",
				secret.GetNamespace(), secret.GetName(), text, v1alpha1.OriginsAnnotation)
		}
		covers := func(o namedOrigin) bool { return o.covers(wanted) }
		if !slices.ContainsFunc(named, covers) && !slices.Contains(missing, wanted) {
			missing = append(missing, wanted)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	problem := fmt.Sprintf("the Secret %s/%s may not go to %s", secret.GetNamespace(), secret.GetName(), joinOrigins(missing, " or "))
	if hasOtherText {
		problem += ", and its annotation has an entry that is not SCHEME://HOST[:PORT]" // It isn't quoted, since it could hold a password.
	}
	return fmt.Errorf("%s; if it is meant to go there, run: kubectl annotate secret %s -n %s --overwrite '%s=%s'",
		problem, secret.GetName(), secret.GetNamespace(), v1alpha1.OriginsAnnotation, joinOrigins(slices.Concat(named, missing), ","))
}

// originsOf reads a Secret's annotation. An entry with a path names nothing, since the Secret couldn't be held to that path.
func originsOf(secret metav1.Object) (named []namedOrigin, hasOtherText bool) {
	isSeparator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	for entry := range strings.FieldsFuncSeq(secret.GetAnnotations()[v1alpha1.OriginsAnnotation], isSeparator) {
		if parsed, valid := parseOrigin(entry); valid {
			named = append(named, parsed)
		} else {
			hasOtherText = true
		}
	}
	return named, hasOtherText
}

func joinOrigins(origins []namedOrigin, separator string) string {
	texts := make([]string, len(origins))
	for i, o := range origins {
		texts[i] = o.String()
	}
	return strings.Join(texts, separator)
}
