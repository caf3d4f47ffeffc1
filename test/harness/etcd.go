package harness

import (
	"errors"
	"os"
)

// BackUpEtcd stops etcd for a moment, copies its data, and returns the copy's folder.
func (c *Cluster) BackUpEtcd() (string, error) {
	etcd := c.environment.ControlPlane.Etcd
	backup, err := os.MkdirTemp(c.Directory, "backup-")
	if err != nil {
		return "", err
	}
	return backup, errors.Join(etcd.Stop(), os.CopyFS(backup, os.DirFS(etcd.DataDir)), etcd.Start())
}

// RestoreEtcd puts a backup in place of etcd's data, and so takes the cluster's resource versions back. The API
// server goes on running, with what it has cached.
func (c *Cluster) RestoreEtcd(backup string) error {
	etcd := c.environment.ControlPlane.Etcd
	return errors.Join(etcd.Stop(), os.RemoveAll(etcd.DataDir), os.CopyFS(etcd.DataDir, os.DirFS(backup)), etcd.Start())
}
