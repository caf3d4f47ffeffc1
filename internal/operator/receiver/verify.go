package receiver

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"io"
	"net/http"
	"strings"
	"time"
)

// verify reads a call's body, and reports whether any of its headers proves that the caller knows the secret.
// It does the same work whatever the secret is, and an empty one proves nothing.
func verify(request *http.Request, secret []byte) (bool, error) {
	secret = bytes.TrimSpace(secret) // A secret saved by an editor or by echo ends in a newline.
	short, long := hmac.New(sha256.New, secret), hmac.New(sha512.New, secret)
	timed := newTimedSignature(request.Header, secret)
	if _, err := io.Copy(io.MultiWriter(short, long, timed), request.Body); err != nil {
		return false, err
	}
	proofs := map[string]string{
		"X-Hub-Signature-256": "sha256=" + hex.EncodeToString(short.Sum(nil)), // GitHub
		"X-Gitea-Signature":   hex.EncodeToString(short.Sum(nil)),
		"X-Hook-Signature":    hex.EncodeToString(long.Sum(nil)), // NetBox
		"X-Gitlab-Token":      string(secret),
		"Authorization":       "Bearer " + string(secret), // Harbor
	}
	authentic := timed.holdsAt(time.Now())
	for header, proof := range proofs {
		// Digests are compared, so that the time taken doesn't tell a token's length either.
		sent, wanted := sha256.Sum256([]byte(strings.TrimSpace(request.Header.Get(header)))), sha256.Sum256([]byte(proof))
		authentic = hmac.Equal(sent[:], wanted[:]) || authentic
	}
	return authentic && len(secret) > 0, nil
}
