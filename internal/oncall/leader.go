package oncall

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// leaderLease is the name of the Lease with which the controller's replicas elect one of them.
const leaderLease = "vapmirror-controller"

// controllerAbsence says since when no replica of the controller has been the leader, or returns "" if one is.
func (c *Client) controllerAbsence(ctx context.Context) (string, error) {
	lease, err := get[coordinationv1.Lease](ctx, c, kinds.V1(coordinationv1.GroupName, "Lease"), c.operatorNamespace, leaderLease)
	if err != nil {
		return "", err
	}
	return absence(lease, c.Now()), nil
}

// requireOperatorNamespace fails unless the namespace holds the leader's Lease or some list's head. In any other, whoever
// stands in for the controller would take a list's shards for lost.
func (c *Client) requireOperatorNamespace(ctx context.Context) error {
	if _, err := c.controllerAbsence(ctx); err == nil {
		return nil
	}
	heads, err := c.heads(ctx)
	if err == nil && len(heads) == 0 {
		return fmt.Errorf("no controller has worked in the namespace %s; give --operator-namespace", c.operatorNamespace)
	}
	return err
}

func absence(lease *coordinationv1.Lease, now time.Time) string {
	renewed := renewedAt(lease)
	// The extra second is what the API server's stamp may have lost to rounding.
	lasts := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)+1) * time.Second
	if ptr.Deref(lease.Spec.HolderIdentity, "") != "" && now.Before(renewed.Add(lasts)) {
		return ""
	}
	return "no controller has led since " + Moment(renewed, now)
}

// renewedAt prefers the API server's stamp on the last write to renewTime. That is on the controller's clock, and
// one that runs ahead would make a dead leader look alive.
func renewedAt(lease *coordinationv1.Lease) (renewed time.Time) {
	for _, entry := range lease.ManagedFields {
		if entry.Time != nil && entry.Time.After(renewed) {
			renewed = entry.Time.Time
		}
	}
	if renewed.IsZero() && lease.Spec.RenewTime != nil {
		return lease.Spec.RenewTime.Time
	}
	return renewed
}
