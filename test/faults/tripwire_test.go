package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/test/harness"
)

// tripwire is a webhook that sees each write of a shard before it is stored. With it a fault can kill the leader
// exactly between two shards, which a watch would report too late.
type tripwire struct {
	mu sync.Mutex
	// last is each mirror's latest write.
	last map[string]shardWrite
	// tripped hands a write to the fault that waits for one. The write is held until its channel is closed.
	tripped map[string]chan chan struct{}
}

type shardWrite struct {
	index int
	lease string
	at    time.Time
}

func startTripwire(t *testing.T, cluster *harness.Cluster, all []*tenant) *tripwire {
	w := &tripwire{last: map[string]shardWrite{}, tripped: map[string]chan chan struct{}{}}
	for _, n := range all {
		w.tripped[n.name] = make(chan chan struct{})
	}
	server := httptest.NewTLSServer(&admission.Webhook{Handler: w})
	t.Cleanup(server.Close)
	require.NoError(t, cluster.Create(t.Context(), &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "tripwire"},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "tripwire.faults.example", AdmissionReviewVersions: []string{"v1"},
			SideEffects: new(admissionv1.SideEffectClassNone), FailurePolicy: new(admissionv1.Ignore),
			ClientConfig: admissionv1.WebhookClientConfig{
				URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
			}},
		}},
	}))
	return w
}

// Handle refuses the write that it hands to a fault, since the server might still store what a dead leader had sent.
func (w *tripwire) Handle(_ context.Context, request admission.Request) admission.Response {
	ref, isShard := packed.ParseName(request.Name)
	var shard metav1.PartialObjectMetadata
	if !isShard || bytes.Contains(request.Options.Raw, []byte(byHand)) || json.Unmarshal(request.Object.Raw, &shard) != nil {
		return admission.Allowed("")
	}
	if w.followsAnother(ref.Mirror, shardWrite{ref.Index, shard.Annotations[v1alpha1.ValidUntilAnnotation], time.Now()}) {
		killed := make(chan struct{})
		select {
		case w.tripped[ref.Mirror] <- killed:
			<-killed
			return admission.Denied("the writer was killed")
		default:
		}
	}
	return admission.Allowed("")
}

// followsAnother reports whether the same decision has just written another of the mirror's shards.
func (w *tripwire) followsAnother(mirror string, write shardWrite) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	last := w.last[mirror]
	w.last[mirror] = write
	return write.index != last.index && write.lease == last.lease && write.at.Sub(last.at) < interval
}

// killBetweenShards kills the leader once it has written some of a tenant's shards and not the rest. Odd variants
// kill both controllers, so that the shards stay half written for as long as the fault lasts.
func (w *tripwire) killBetweenShards(ctx context.Context, f fault, n *tenant, controllers *replicas) error {
	var killed chan struct{}
	select {
	case killed = <-w.tripped[n.name]:
	case <-time.After(harness.Patience):
		return errors.New("no controller has written two shards in a row")
	}
	release := sync.OnceFunc(func() { close(killed) })
	defer release()
	if f.variant%2 == 0 {
		return controllers.inject(ctx, fault{kind: killLeader})
	}
	controllers.hold(1)
	defer controllers.hold(-1)
	err := controllers.inject(ctx, fault{kind: killBoth})
	release()
	sleep(ctx, f.duration)
	return err
}
