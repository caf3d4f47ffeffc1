package controller

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/net/netutil"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster/serverclock"
	"github.com/vapmirror/vapmirror/internal/operator/receiver"
)

// These bound the memory that callers of the receiver can take from the controller.
const (
	maxCallers         = 256
	maxCallHeaderBytes = 16 << 10
	callTimeout        = 10 * time.Second
)

// addReceiver serves the receiver on every replica, whether or not it leads.
func addReceiver(ctx context.Context, manager ctrlmanager.Manager, registry prometheus.Registerer, mirrors *receiverMirrors, address string) error {
	if address == "" || address == "0" {
		return nil
	}
	// A replica that doesn't lead would otherwise start these caches during its first call.
	for _, kind := range []client.Object{&v1alpha1.InventoryMirror{}, &corev1.Secret{}} {
		if _, err := manager.GetCache().GetInformer(ctx, kind); err != nil {
			return err
		}
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("--receiver-bind-address: %w", err)
	}
	handler := receiver.New(mirrors)
	return errors.Join(registry.Register(handler.Calls), manager.Add(&ctrlmanager.Server{
		Name: "receiver", Listener: netutil.LimitListener(listener, maxCallers), ShutdownTimeout: new(time.Second),
		Server: &http.Server{Handler: handler, ReadTimeout: callTimeout, WriteTimeout: 2 * callTimeout, MaxHeaderBytes: maxCallHeaderBytes},
	}))
}

// receiverMirrors passes the receiver's calls to the leader through each mirror's status, which it watches anyway.
type receiverMirrors struct {
	client  client.Client
	secrets *secrets
	clock   *serverclock.Clock
}

func (c *receiverMirrors) Secret(ctx context.Context, name string) ([]byte, error) {
	var m v1alpha1.InventoryMirror
	if err := c.client.Get(ctx, client.ObjectKey{Name: name}, &m); err != nil {
		return nil, err
	}
	if m.Spec.Receiver == nil {
		return nil, fmt.Errorf("the mirror %s has no spec.receiver", name)
	}
	return c.secrets.Value(ctx, m.Spec.Receiver.SecretRef, nil) // It only checks a call, and is sent to nobody.
}

func (c *receiverMirrors) RequestPoll(ctx context.Context, name string) error {
	patch := fmt.Appendf(nil, `{"status":{"lastCallAt":%q}}`, c.clock.Now().UTC().Format(metav1.RFC3339Micro))
	m := &v1alpha1.InventoryMirror{ObjectMeta: metav1.ObjectMeta{Name: name}}
	return client.IgnoreNotFound(c.client.Status().Patch(ctx, m, client.RawPatch(types.MergePatchType, patch)))
}
