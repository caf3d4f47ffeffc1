package inventory

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// Fingerprint is a digest of the parts of a spec that decide which entries come back. It leaves out how
// the inventory is reached, so that a change of credentials or proxy doesn't count as a new source.
func Fingerprint(spec *v1alpha1.InventoryMirrorSpec) string {
	query := struct {
		Source v1alpha1.Source
		Select v1alpha1.Selection
		// The defaults are left out, so that the digests in older checkpoints still match.
		List  v1alpha1.ListKind `json:",omitempty"`
		Match v1alpha1.Match    `json:",omitempty"`
	}{Source: spec.Source, Select: spec.Select}
	if spec.List != v1alpha1.KindAllowlist {
		query.List = spec.List
	}
	if spec.Match != v1alpha1.MatchExact {
		query.Match = spec.Match
	}
	if spec.Select.Repeats == v1alpha1.RepeatsAgree {
		query.Select.Repeats = ""
	}
	source := &query.Source
	source.Auth, source.AllowPlainHTTP, source.TLS, source.Proxy, source.Timeout = nil, false, v1alpha1.TLS{}, nil, nil
	text, err := json.Marshal(query)
	if err != nil {
		panic(fmt.Sprintf("API types always marshal: %v", err))
	}
	digest := sha256.Sum256(text)
	return "sha256:" + hex.EncodeToString(digest[:])
}
