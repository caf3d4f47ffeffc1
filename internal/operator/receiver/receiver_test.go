package receiver

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The signatures of body under secret, computed with openssl dgst -hmac.
const (
	secret, body = "correct horse", `{"ref":"main"}`
	signed256    = "9521f5531fe2fe133799d8a2b8b6cb136961f43afa20028ecc1efb6a91ea9d9b"
	signed512    = "457ff070e49c1d30f22f3f32ee56d877b5d87785471fc57bd61cf8e9276ed4d40244abf1b6fea4310ef088e97dbb690e8e5e0f96a03e1dafa3a81d3a910fa67f"
)

type mirrors struct {
	polls, failures atomic.Int64
	lastPoll        atomic.Pointer[time.Time]
}

func (m *mirrors) Secret(_ context.Context, name string) ([]byte, error) {
	value, found := map[string]string{
		"teams": secret + "\n", "other": "another", "blank": " \n",
		"gitlab": signingToken + "\n", "keyless": "whsec_", "damaged": signingToken + "!",
	}[name]
	if !found {
		return nil, errors.New("no such mirror")
	}
	return []byte(value), nil
}

func (m *mirrors) RequestPoll(context.Context, string) error {
	if m.failures.Add(-1) >= 0 {
		return errors.New("the API server is down")
	}
	m.polls.Add(1)
	m.lastPoll.Store(new(time.Now()))
	return nil
}

func call(r *Receiver, mirror string, body io.Reader, header, value string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequestWithContext(context.Background(), http.MethodPost, "/poll/"+mirror, body), httptest.NewRecorder()
	request.Header.Set(header, value)
	r.ServeHTTP(answer, request)
	return answer
}

func signedCall(r *Receiver) int {
	return call(r, "teams", strings.NewReader(body), "X-Gitea-Signature", signed256).Code
}

func TestEachKindOfProofStartsAPoll(t *testing.T) {
	for header, value := range map[string]string{
		"X-Hub-Signature-256": "sha256=" + signed256, "X-Gitea-Signature": signed256, "X-Hook-Signature": signed512,
		"X-Gitlab-Token": secret, "Authorization": "Bearer " + secret,
	} {
		synctest.Test(t, func(t *testing.T) {
			m := &mirrors{}
			assert.Equal(t, http.StatusAccepted, call(New(m), "teams", strings.NewReader(body), header, value).Code, header)
			synctest.Wait()
			assert.EqualValues(t, 1, m.polls.Load(), header)
		})
	}
}

func TestForgedCallsAllGetOneAnswer(t *testing.T) {
	const signedWithNothing = "791f84508c39ab813cd832ba994710fa873ff2e59a47aaa951c9a8232f8ee9f8"
	synctest.Test(t, func(t *testing.T) {
		m := &mirrors{}
		r := New(m)
		want := call(r, "teams", strings.NewReader(body), "X-Nothing", "")
		require.Equal(t, http.StatusUnauthorized, want.Code)
		for name, c := range map[string]struct{ mirror, body, header, value string }{
			"another body":            {"teams", body + " ", "X-Gitea-Signature", signed256},
			"half a signature":        {"teams", body, "X-Gitea-Signature", signed256[:32]},
			"a wrong token":           {"teams", body, "Authorization", "Bearer " + secret + "s"},
			"another mirror's secret": {"other", body, "X-Gitea-Signature", signed256},
			"no such mirror":          {"nobody", body, "X-Gitea-Signature", signed256},
			"no mirror and no key":    {"nobody", body, "X-Gitea-Signature", signedWithNothing},
			"an empty secret":         {"blank", body, "X-Gitea-Signature", signedWithNothing},
			"an empty token":          {"blank", body, "X-Gitlab-Token", ""},
		} {
			assert.Equal(t, want, call(r, c.mirror, strings.NewReader(c.body), c.header, c.value), name)
		}
		synctest.Wait()
		assert.Zero(t, m.polls.Load())
	})
}

func TestAnOversizedCallIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &mirrors{}
		r, largest := New(m), strings.Repeat("x", MaxBodyBytes)
		for _, mirror := range []string{"teams", "nobody"} {
			announced := strings.NewReader(largest + "x")
			assert.Equal(t, http.StatusRequestEntityTooLarge, call(r, mirror, announced, "X-Gitlab-Token", secret).Code)
			assert.Equal(t, MaxBodyBytes+1, announced.Len(), "it was read")
			assert.Equal(t, http.StatusRequestEntityTooLarge, call(r, mirror, io.MultiReader(announced), "X-Gitlab-Token", secret).Code)
		}
		synctest.Wait()
		assert.Zero(t, m.polls.Load())
		assert.Equal(t, http.StatusAccepted, call(r, "teams", strings.NewReader(largest), "X-Gitlab-Token", secret).Code)
	})
}

func TestReplayedCallsAreMerged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &mirrors{}
		r, began := New(m), time.Now()
		for range 2000 {
			require.Equal(t, http.StatusAccepted, signedCall(r), "calls that come one by one are slowed down, and none is lost")
		}
		last := time.Now()
		time.Sleep(2 * pollPause)
		assert.LessOrEqual(t, m.polls.Load(), int64(pollBurst+last.Sub(began)/pollPause+2))
		assert.False(t, m.lastPoll.Load().Before(last), "no poll followed the last call")
	})
}

func TestAFloodIsTurnedAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const flood = 5000
		r := New(&mirrors{})
		var callers sync.WaitGroup
		var turnedAway atomic.Int64
		for range flood {
			callers.Go(func() {
				if call(r, "teams", strings.NewReader(body), "X-Gitlab-Token", "guess").Code == http.StatusTooManyRequests {
					turnedAway.Add(1)
				}
			})
		}
		callers.Wait()
		assert.InDelta(t, flood-callBurst-callsPerSecond, turnedAway.Load(), 1)
		assert.Equal(t, http.StatusAccepted, signedCall(r), "once the flood has ended")
	})
}

func TestACallOutlastsAShortOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &mirrors{}
		m.failures.Store(3)
		require.Equal(t, http.StatusAccepted, signedCall(New(m)))
		time.Sleep(requestTimeout)
		assert.EqualValues(t, 1, m.polls.Load())
	})
}
