package chart

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/test/harness"
)

// probe is a create that must always get the same answer: a refusal with that text or, for "", admission.
type probe struct {
	object  client.Object
	refusal string
}

func (i installation) send(ctx context.Context, p probe) error {
	err := i.Create(ctx, copyOf(p.object), client.DryRunAll)
	switch {
	case p.refusal == "":
		return err
	case err == nil:
		return fmt.Errorf("admitted what should be refused with %q", p.refusal)
	case !strings.Contains(err.Error(), p.refusal):
		return err
	}
	return nil
}

// await waits until each probe gets its answer.
func (i installation) await(probes ...probe) {
	i.t.Helper()
	for _, p := range probes {
		require.NoError(i.t, harness.Eventually(i.t.Context(), func() error { return i.send(i.t.Context(), p) }))
	}
}

// prober sends probes in turn, and fails the test at the first wrong answer.
type prober struct {
	installation
	// stop also waits for the last probe.
	stop   func()
	rounds atomic.Int64
	// isReloading excuses the refusals of an API server that has loaded a changed policy, and not yet its changed binding.
	isReloading atomic.Bool
}

func (i installation) keepProbing(probes ...probe) *prober {
	i.await(probes...)
	ctx, cancel := context.WithCancel(i.t.Context())
	var sender sync.WaitGroup
	p := &prober{installation: i, stop: func() { cancel(); sender.Wait() }}
	sender.Go(func() {
		for ; ; p.rounds.Add(1) {
			for _, probe := range probes {
				err := i.send(ctx, probe)
				isExcused := err != nil && p.isReloading.Load() && strings.Contains(err.Error(), "failed to configure binding")
				if ctx.Err() != nil || !isExcused && !assert.NoError(i.t, err) {
					return
				}
				time.Sleep(20 * time.Millisecond)
			}
		}
	})
	i.t.Cleanup(func() {
		p.stop()
		i.t.Logf("%d probes were sent", int(p.rounds.Load())*len(probes))
	})
	return p
}

// awaitRound waits until each probe has been sent once more.
func (p *prober) awaitRound() {
	begun := p.rounds.Load()
	eventually(p.t, "the probes have gone round", func() bool { return p.rounds.Load() > begun+1 || p.t.Failed() })
}

const markerPolicy = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: marker}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets], resourceNames: [marker]}]
  validations: [{expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: marker}
spec: {policyName: marker, validationActions: [Deny]}`

// awaitReload waits for the effect of one more policy, which shows that all earlier ones are loaded. It works once.
func (i installation) awaitReload() {
	require.NoError(i.t, i.ApplyManifests(i.t.Context(), markerPolicy))
	i.refuses("'marker'", "create", "secret", "generic", "marker", "--dry-run=server")
}
