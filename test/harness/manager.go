package harness

import "strings"

// controllerManager is how a cluster runs kube-controller-manager.
type controllerManager struct {
	controllers, flags []string
	// process is nil while it is stopped.
	process *Process
}

func controllersFor(options Options) []string {
	controllers := []string{
		"deployment", "replicaset", "replicationcontroller", "statefulset", "daemonset", "job", "cronjob",
		"namespace", "garbagecollector", "serviceaccount", "resourcequota", "clusterrole-aggregation",
	}
	if !options.WithoutTimers {
		controllers = append(controllers, "ttl-after-finished")
	}
	if options.TypeChecks {
		controllers = append(controllers, "validatingadmissionpolicy-status-controller")
	}
	if options.Nodes {
		controllers = append(controllers, "nodelifecycle", "root-ca-cert-publisher", "disruption")
	}
	return controllers
}

// StartControllerManager starts kube-controller-manager unless it runs, also in a cluster that began without it.
func (c *Cluster) StartControllerManager() (err error) {
	manager := &c.controllerManager
	if manager.process != nil {
		return nil
	}
	flags := []string{
		"--kubeconfig=" + c.Kubeconfig, "--secure-port=0", "--leader-elect=false", "--use-service-account-credentials",
		"--kube-api-qps=200", "--kube-api-burst=400", "--controllers=" + strings.Join(manager.controllers, ","),
	}
	manager.process, err = c.Run(Asset("kube-controller-manager"), append(flags, manager.flags...)...)
	return err
}

// ControllerManager returns the process of kube-controller-manager, or nil while it is stopped.
func (c *Cluster) ControllerManager() *Process { return c.controllerManager.process }

// StopControllerManager kills kube-controller-manager. No timer ends and no Pod is replaced until it is started again.
func (c *Cluster) StopControllerManager() {
	if manager := &c.controllerManager; manager.process != nil {
		manager.process.Kill()
		manager.process = nil
	}
}
