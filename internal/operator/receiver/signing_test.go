package receiver

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// The test vector that Standard Webhooks publishes, whose format GitLab follows.
const (
	signingToken = "whsec_" + "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw" // In two parts, so that no scanner takes it for a leak.
	vectorID     = "msg_p5jXN8AQM9LWM0D4loKWxJek"
	vectorTime   = "1614265330"
	vectorBody   = `{"test": 2432232314}`
	vectorSigned = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
)

// The same call signed in other ways, computed with openssl dgst -mac HMAC.
const (
	signedWithNoKey   = "v1,woH/1mJtZGSMCmpFTxRYbStS24eLLD/oXIYr4PYyZ7g="
	signedWithText    = "v1,TcxlhK9b6UD6iVI1ZU2tTqp8PEVfYRseNNfa6b+LcUg="
	signedWithBadTime = "v1,H+C2rWub73C2AZdN+dK9Yaw+A1Ccd8rIaNljxfYEsfo="
)

func TestASigningToken(t *testing.T) {
	for name, c := range map[string]struct {
		// Each of these is the vector's unless it is set.
		mirror, id, timestamp, signatures, body string
		late                                    time.Duration
		accepted                                bool
	}{
		"the vector":                   {accepted: true},
		"among other signatures":       {signatures: "v1a,AAAA " + signedWithText + " " + vectorSigned + " v1,?", accepted: true},
		"in a second header":           {signatures: signedWithText + "\n" + vectorSigned, accepted: true},
		"five minutes late":            {late: 5 * time.Minute, accepted: true},
		"five minutes early":           {late: -5 * time.Minute, accepted: true},
		"replayed later":               {late: 5*time.Minute + time.Second},
		"from the future":              {late: -5*time.Minute - time.Second},
		"replayed with a new time":     {late: time.Hour, timestamp: "1614268930"},
		"a time that is no number":     {timestamp: "now", signatures: signedWithBadTime},
		"another ID":                   {id: "msg_other"},
		"another body":                 {body: vectorBody + " "},
		"another version":              {signatures: strings.Replace(vectorSigned, "v1", "v2", 1)},
		"no signature":                 {signatures: " "},
		"a key that wasn't decoded":    {signatures: signedWithText},
		"a token with no key":          {mirror: "keyless", signatures: signedWithNoKey},
		"a token that decodes in part": {mirror: "damaged"},
		"a secret that is no token":    {mirror: "other", signatures: signedWithNoKey},
		"no such mirror":               {mirror: "nobody", signatures: signedWithNoKey},
	} {
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Until(time.Unix(1614265330, 0).Add(c.late)))
			request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/poll/"+cmp.Or(c.mirror, "gitlab"), strings.NewReader(cmp.Or(c.body, vectorBody)))
			request.Header.Set("Webhook-Id", cmp.Or(c.id, vectorID))
			request.Header.Set("Webhook-Timestamp", cmp.Or(c.timestamp, vectorTime))
			request.Header["Webhook-Signature"] = strings.Split(cmp.Or(c.signatures, vectorSigned), "\n")
			m, answer := &mirrors{}, httptest.NewRecorder()
			New(m).ServeHTTP(answer, request)
			synctest.Wait()
			assert.Equal(t, map[bool]int{true: http.StatusAccepted, false: http.StatusUnauthorized}[c.accepted], answer.Code, name)
			assert.Equal(t, c.accepted, m.polls.Load() == 1, name)
		})
	}
}
