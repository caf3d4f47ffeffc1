// Command demo tells vapmirror's story against a real control plane on loopback.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/vapmirror/vapmirror/test/harness"
	"github.com/vapmirror/vapmirror/test/story"
)

func main() {
	stay := flag.Bool("stay", false, "leave everything running afterwards, for kubectl")
	flag.Parse()
	if err := run(*stay); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(stay bool) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()

	fmt.Println("Starting etcd, kube-apiserver, kube-controller-manager and an inventory, all on loopback.")
	cluster, err := harness.Start(ctx, harness.Options{Controllers: true})
	if err != nil {
		return err
	}
	inventory := harness.StartInventory("general", "gen5", "gen6")
	defer func() {
		err = errors.Join(err, cluster.Stop())
		inventory.Close()
		fmt.Println("\nEverything is stopped and removed.")
	}()

	var controller *harness.Process
	err = story.Tell(ctx, story.Setting{
		Cluster: cluster, Inventory: inventory, InventoryURL: inventory.URL,
		Interval: time.Second, MaxStaleness: 8 * time.Second,
		StartController: func() (err error) {
			controller, err = cluster.StartController()
			return errors.Join(err, cluster.InstallKeepAlive(ctx))
		},
		KillController: func() { controller.Kill() },
	})
	if err != nil || !stay {
		return err
	}
	if _, err := cluster.StartController(); err != nil {
		return err
	}
	fmt.Printf(`
The controller is back, and everything stays up until Ctrl-C. In another terminal:

  export KUBECONFIG=%s
  %s get mirrors,allowlists,configmaps,jobs -n vapmirror-system
  bin/vapmirror scan
`, cluster.Kubeconfig, harness.Asset("kubectl"))
	<-ctx.Done()
	return nil
}
