package receiver

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"hash"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// timestampTolerance allows for clocks that differ. A signed call that someone recorded is useless after it.
const timestampTolerance = 5 * time.Minute

// timedSignature checks a call that GitLab made with a signing token, in the format of Standard Webhooks.
// The call's body must be written to it first.
type timedSignature struct {
	hash.Hash
	header http.Header
	// hasKey is false if the secret is no signing token. The key is then empty or partial, so anyone might sign with it.
	hasKey bool
}

func newTimedSignature(header http.Header, secret []byte) timedSignature {
	encoded, isToken := bytes.CutPrefix(secret, []byte("whsec_"))
	key, err := base64.StdEncoding.DecodeString(string(encoded))
	digest := hmac.New(sha256.New, key)
	digest.Write([]byte(header.Get("Webhook-Id") + "." + header.Get("Webhook-Timestamp") + "."))
	return timedSignature{Hash: digest, header: header, hasKey: isToken && err == nil && len(key) > 0}
}

func (s timedSignature) holdsAt(now time.Time) bool {
	wanted, matches := []byte("v1,"+base64.StdEncoding.EncodeToString(s.Sum(nil))), false
	// A sender may sign with several keys, or in several versions of the format.
	for sent := range strings.FieldsSeq(strings.Join(s.header.Values("Webhook-Signature"), " ")) {
		matches = hmac.Equal([]byte(sent), wanted) || matches
	}
	seconds, err := strconv.ParseInt(s.header.Get("Webhook-Timestamp"), 10, 64)
	return matches && s.hasKey && err == nil && now.Sub(time.Unix(seconds, 0)).Abs() <= timestampTolerance
}
