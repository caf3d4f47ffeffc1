package e2e

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/test/harness"
)

// A policy refuses all that it matches until the API server can read its params, whatever its match conditions say.
func TestARestartedServerAdmitsReplacementPods(t *testing.T) {
	t.Parallel()
	c, _ := startShop(t, harness.Options{}, nil)
	c.publish(t, "node-classes", time.Now().Add(-time.Hour), "general", "gen5")
	c.installRule(t, nodeClassRule)
	c.waitForRefusal(t, uses("gen5"), leaseEnded)

	healer, err := c.NewHealer()
	require.NoError(t, err)
	var admitted atomic.Int64
	defer c.probe(t, func(t *testing.T, _ int) error {
		answered, refusal := healer.Replace(t.Context(), "shop", "gen5")
		if answered {
			admitted.Add(1)
		}
		return refusal
	})()
	require.NoError(t, c.RestartAPIServer())
	want := admitted.Load() + 20
	eventually(t, func() error { return unless(admitted.Load() >= want, "too few Pods were admitted") })
	require.ErrorContains(t, c.Create(t.Context(), uses("gen5")), leaseEnded)
}
