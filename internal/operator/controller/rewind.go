package controller

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// rewindCheckEvery is about how long a restored etcd can go unnoticed.
const rewindCheckEvery = 3 * time.Second

var errRewound = errors.New("the cluster's resource versions have gone backwards, as when etcd is restored from a backup; " +
	"if this goes on, an API server still has its caches from before, and must be restarted")

// rewindCheck stops the manager when etcd has been restored from a backup. No watch reports that: it stays silent
// until the resource versions pass the one that it last saw. So the caches would go on showing lists as we last wrote them,
// while policies read older ones.
type rewindCheck struct {
	cache, live client.Reader
	// listVersion is that of the last live list.
	listVersion string
}

// NeedLeaderElection is false, since a replica that doesn't lead has caches too.
func (c *rewindCheck) NeedLeaderElection() bool { return false }

func (c *rewindCheck) Start(ctx context.Context) error {
	if wait.PollUntilContextCancel(ctx, rewindCheckEvery, true, func(ctx context.Context) (bool, error) { return c.isRewound(ctx), nil }) == nil {
		return errRewound
	}
	return nil
}

// isRewound reads the cache first, so that nothing but a restore can make a live read the older one. A read
// that fails shows nothing.
func (c *rewindCheck) isRewound(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, reconcileTimeout)
	defer cancel()
	var cached v1alpha1.InventoryMirrorList
	live := &metav1.PartialObjectMetadataList{}
	live.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("InventoryMirrorList"))
	if c.cache.List(ctx, &cached, client.UnsafeDisableDeepCopy) != nil || c.live.List(ctx, live) != nil {
		return false
	}
	if isOlder(live.ResourceVersion, c.listVersion) {
		return true
	}
	c.listVersion = live.ResourceVersion

	// A busy cluster soon passes its former version, but the mirrors stay as they were in the backup.
	cachedVersions, newest := map[string]string{}, &v1alpha1.InventoryMirror{}
	for i, m := range cached.Items {
		cachedVersions[m.Name] = m.ResourceVersion
		if !isOlder(m.ResourceVersion, newest.ResourceVersion) {
			newest = &cached.Items[i]
		}
	}
	for _, m := range live.Items {
		if isOlder(m.ResourceVersion, cachedVersions[m.Name]) {
			return true
		}
	}
	return newest.Name != "" && c.isOlderInEtcd(ctx, newest)
}

// isOlderInEtcd detects a restore when the API server wasn't restarted. Such a server answers a list request from its
// own cache, which is as stale as ours, but it answers a get from etcd.
func (c *rewindCheck) isOlderInEtcd(ctx context.Context, cached *v1alpha1.InventoryMirror) bool {
	stored, err := get[v1alpha1.InventoryMirror](ctx, c.live, client.ObjectKeyFromObject(cached))
	return err == nil && stored != nil && isOlder(stored.ResourceVersion, cached.ResourceVersion)
}

// isOlder is false if either version is empty.
func isOlder(version, other string) bool {
	order, err := resourceversion.CompareResourceVersion(version, other)
	return err == nil && order < 0
}
