// Package story tells vapmirror's story against a real cluster, on standard output. Every answer that it
// prints comes from a real request, and it fails if one isn't what the story says.
package story

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

const (
	// Namespace holds the story's workloads.
	Namespace = "shop"
	// MirrorName names the story's InventoryMirror and its list.
	MirrorName = "node-classes"

	rulePath = "config/samples/node-class/rule.yaml"
)

// Setting is where the story takes place. The demo runs the controller as a process, and the node test in Pods.
type Setting struct {
	Cluster *harness.Cluster
	// Inventory must list general, gen5 and gen6.
	Inventory *harness.Inventory
	// InventoryURL is where the controller finds the inventory.
	InventoryURL           string
	Interval, MaxStaleness time.Duration

	StartController func() error
	// KillController must give the controller no chance to write, and keep it from coming back.
	KillController func()
}

type story struct {
	narrator
	Setting
}

// Tell ends in a freeze: the controller is dead and its lease is over. The Deployment web is on gen6.
func Tell(ctx context.Context, setting Setting) error {
	s := &story{narrator{setting.Cluster}, setting}
	for i, step := range []struct {
		title string
		run   func(context.Context) error
	}{
		{"Before anything is enforced, a scan finds what the rule would refuse", s.scanFirst},
		{"The rule is installed, and the controller mirrors the inventory", s.install},
		{"A class that the inventory lists is admitted", s.admit},
		{"The inventory withdraws gen5", s.withdraw},
		{"The inventory goes down", s.outage},
		{"The inventory recovers", s.recovery},
		{"The controller is killed, and Kubernetes itself ends the lease", s.kill},
		{"Running workloads still heal", s.heal},
	} {
		fmt.Printf("\n%d. %s\n", i+1, step.title)
		if err := step.run(ctx); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	return nil
}

func (s *story) scanFirst(ctx context.Context) error {
	s.sayf("The Deployment yearly-report has no Pods, so a Warn or Audit binding would never notice it.")
	if err := s.Cluster.CreateNamespace(ctx, Namespace); err != nil {
		return err
	}
	if err := s.Cluster.Create(ctx, harness.Deployment(Namespace, "yearly-report", "", 0)); err != nil {
		return err
	}
	return s.vapmirror(ctx, 1, "scan", "-p", rulePath, "--half", "self-contained")
}

func (s *story) install(ctx context.Context) error {
	mirror, err := harness.SampleMirror(s.InventoryURL, s.Interval, s.MaxStaleness)
	if err != nil {
		return err
	}
	secret := harness.TokenSecret()
	secret.Annotations[v1alpha1.OriginsAnnotation] = s.InventoryURL
	if err := errors.Join(s.Cluster.Create(ctx, secret), s.Cluster.Create(ctx, mirror)); err != nil {
		return err
	}
	if err := s.StartController(); err != nil {
		return err
	}
	s.sayf("The mirror polls every %s, trusts an answer for %s, and keeps the class general during a freeze.", s.Interval, s.MaxStaleness)
	if err := s.showMirror(ctx, v1alpha1.StateConfirmed); err != nil {
		return err
	}
	s.requestf("vapmirror render %s | kubectl apply -f -", rulePath)
	if err := s.Cluster.InstallRule(ctx, rulePath); err != nil {
		return err
	}
	if err := s.refused(ctx, "no-class", "", "no node class is declared"); err != nil {
		return err
	}
	return s.refused(ctx, "typo", "gen55", "is not in the inventory")
}

func (s *story) admit(ctx context.Context) error {
	if err := s.admitted(ctx, "web", "gen6"); err != nil {
		return err
	}
	return s.admitted(ctx, "search", "gen5")
}

func (s *story) withdraw(ctx context.Context) error {
	s.Inventory.Withdraw("gen5")
	if err := s.refused(ctx, "indexer", "gen5", "is not in the inventory"); err != nil {
		return err
	}
	return s.showMirror(ctx, v1alpha1.StateConfirmed)
}

func (s *story) outage(ctx context.Context) error {
	s.Inventory.SetFault(harness.Unavailable)
	if err := s.showMirror(ctx, v1alpha1.StateStale); err != nil {
		return err
	}
	if err := s.admitted(ctx, "cart", "gen6"); err != nil {
		return err
	}
	s.sayf("Once %s have passed since the last confirmation, the list narrows.", s.MaxStaleness)
	if err := s.showMirror(ctx, v1alpha1.StateNarrowed); err != nil {
		return err
	}
	if err := s.refused(ctx, "checkout", "gen6", "its lease ended"); err != nil {
		return err
	}
	return s.admitted(ctx, "hotfix", "general")
}

func (s *story) recovery(ctx context.Context) error {
	s.Inventory.SetFault(nil)
	if err := s.showMirror(ctx, v1alpha1.StateConfirmed); err != nil {
		return err
	}
	return s.admitted(ctx, "checkout", "gen6")
}

func (s *story) kill(ctx context.Context) error {
	s.KillController()
	s.sayf("kill -9. Nothing of vapmirror's is left to narrow the list.")
	if err := s.showList(ctx); err != nil {
		return err
	}
	if err := s.refused(ctx, "payments", "gen6", "its lease ended"); err != nil {
		return err
	}
	if err := s.backdate(ctx); err != nil {
		return err
	}
	return s.showList(ctx)
}

func (s *story) backdate(ctx context.Context) error {
	s.sayf("A requester can choose the time stamps of an update, but the timer doesn't depend on them.")
	s.requestf("patch Deployment web with a new image, and with stamps of an hour ago")
	const newImage = `{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"registry.example.com/app:2.0"}`
	return s.awaitRefusal(ctx, "its lease ended", func(dryRun []string) error {
		return harness.Backdate(ctx, s.Cluster, harness.Deployment(Namespace, "web", "", 0), time.Now().Add(-time.Hour), newImage, &client.PatchOptions{DryRun: dryRun})
	})
}

func (s *story) heal(ctx context.Context) error {
	pods, err := s.Cluster.WaitForPods(ctx, Namespace, "web", 1)
	if err != nil {
		return err
	}
	s.requestf("delete Pod %s", pods[0].Name)
	if err := s.Cluster.Delete(ctx, &pods[0], client.GracePeriodSeconds(0)); err != nil {
		return err
	}
	if pods, err = s.Cluster.WaitForPods(ctx, Namespace, "web", 1); err != nil {
		return err
	}
	s.answerf("replaced by %s, on %s", pods[0].Name, pods[0].Spec.NodeSelector[harness.NodeClassLabel])
	return nil
}
