package auth

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// Identity is an administrator's leave for mirrors to use a token of the controller's service account.
type Identity struct {
	// Audience is that of the token in TokenFile.
	Audience  string `json:"audience"`
	TokenFile string `json:"tokenFile"`
	// Role, if set, makes the token serve only to assume that role of AWS.
	Role    string   `json:"role,omitempty"`
	Origins []string `json:"origins"`
}

// Identities are all that mirrors may use.
type Identities []Identity

// ParseIdentities reads a list in JSON.
func ParseIdentities(text string) (identities Identities, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&identities); err != nil {
		return nil, err
	}
	for i, identity := range identities {
		if identity.Audience == "" || identity.TokenFile == "" || len(identity.Origins) == 0 {
			return nil, fmt.Errorf("item %d needs an audience, a tokenFile and origins", i+1)
		}
		if n := slices.IndexFunc(identity.Origins, func(text string) bool { _, valid := parseOrigin(text); return !valid }); n >= 0 {
			return nil, fmt.Errorf("origin %d of item %d is not SCHEME://HOST[:PORT]", n+1, i+1)
		}
	}
	return identities, nil
}

// Find returns the identity that allows a use. One item must name all the origins, so that two can't be combined.
func (all Identities) Find(use Use) (Identity, error) {
	for _, identity := range all {
		if identity.Role == use.Role && (use.Role != "" || identity.Audience == use.Audience) && !slices.ContainsFunc(use.Origins, identity.lacks) {
			return identity, nil
		}
	}
	what := "audience"
	if use.Role != "" {
		what = "role"
	}
	return Identity{}, pollerr.Errorf(pollerr.InvalidSpec, "no item of the chart's value identities has the %s %q with the origins %q",
		what, cmp.Or(use.Role, use.Audience), slices.Compact(slices.Sorted(slices.Values(use.Origins))))
}

func (i Identity) lacks(origin string) bool {
	wanted, valid := parseOrigin(origin)
	return !valid || !slices.ContainsFunc(i.Origins, func(text string) bool {
		named, _ := parseOrigin(text)
		return named.covers(wanted)
	})
}

var signatureAlgorithms = []jose.SignatureAlgorithm{jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA}

// Audiences returns whom a token says that it is for. It doesn't check the signature, which is the recipient's job.
func Audiences(token string) ([]string, error) {
	var claims jwt.Claims
	parsed, err := jwt.ParseSigned(token, signatureAlgorithms)
	if err != nil || parsed.UnsafeClaimsWithoutVerification(&claims) != nil {
		return nil, errors.New("it holds no JSON Web Token")
	}
	return claims.Audience, nil
}
