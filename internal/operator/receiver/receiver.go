// Package receiver lets an inventory ask for a poll. A call only ever starts one: its body is read to
// check a signature, and then dropped. So a call that is replayed, or made with a stolen secret, can't
// change a list.
package receiver

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// MaxBodyBytes is the size of the largest call.
	MaxBodyBytes = 1 << 20
	// These bound the work that anyone who can reach the port can cause. A call past the rate waits its turn
	// for up to longestTurn, so that an inventory which sends a bulk edit call by call loses none.
	callsPerSecond, callBurst = 20, 100
	longestTurn               = time.Second
)

// Mirrors is what the receiver needs of the cluster.
type Mirrors interface {
	// Secret returns the secret of a mirror's receiver. It fails if there is no such mirror or secret.
	Secret(ctx context.Context, name string) ([]byte, error)
	// RequestPoll has the leader poll a mirror.
	RequestPoll(ctx context.Context, name string) error
}

// Receiver serves POST /poll/NAME.
type Receiver struct {
	http.Handler
	// Calls counts the answers by their status.
	Calls *prometheus.CounterVec

	mirrors Mirrors
	limiter *rate.Limiter
	merger  *merger
}

// New returns a receiver.
func New(mirrors Mirrors) *Receiver {
	routes := http.NewServeMux()
	r := &Receiver{
		Handler: routes, mirrors: mirrors, limiter: rate.NewLimiter(callsPerSecond, callBurst), merger: newMerger(mirrors.RequestPoll),
		Calls: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "vapmirror_receiver_calls_total", Help: "Calls of the receiver, by the status of the answer."}, []string{"code"}),
	}
	routes.HandleFunc("POST /poll/{mirror}", func(w http.ResponseWriter, request *http.Request) {
		request.Body = http.MaxBytesReader(w, request.Body, MaxBodyBytes)
		code := r.answer(request)
		r.Calls.WithLabelValues(strconv.Itoa(code)).Inc()
		if code == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1")
		}
		http.Error(w, http.StatusText(code), code)
	})
	return r
}

// answer treats an unknown mirror and a missing secret as it does a wrong one, so that a caller learns nothing of either.
func (r *Receiver) answer(request *http.Request) (code int) {
	ctx, name := request.Context(), request.PathValue("mirror")
	turn, cancel := context.WithTimeout(ctx, longestTurn)
	defer cancel()
	if r.limiter.Wait(turn) != nil {
		return http.StatusTooManyRequests
	}
	if request.ContentLength > MaxBodyBytes {
		return http.StatusRequestEntityTooLarge
	}
	secret, secretErr := r.mirrors.Secret(ctx, name)
	authentic, err := verify(request, secret)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge
	}
	switch {
	case err != nil:
		return http.StatusBadRequest
	case secretErr != nil:
		log.FromContext(ctx).V(1).Info("refused a call", "cause", secretErr.Error())
		return http.StatusUnauthorized
	case !authentic:
		log.FromContext(ctx).V(1).Info("refused a call", "cause", "its signature or token is missing or wrong, its timestamp is too far from now, or the secret is empty", "mirror", name)
		return http.StatusUnauthorized
	}
	r.merger.add(name)
	return http.StatusAccepted
}
