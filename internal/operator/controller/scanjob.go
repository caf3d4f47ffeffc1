package controller

import (
	"context"
	"fmt"
	"time"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Reports can't show that the scan still runs: a clean cluster has none, and an unchanged one isn't written again.
// The chart's CronJob can, since its Job succeeds only if every shard checked all that it should, and published.
const scanCronJob = "vapmirror-scan"

// checkScanJob fails unless the chart's scan is known to keep to its schedule.
func checkScanJob(ctx context.Context, reader client.Reader, namespace string, now time.Time) error {
	var scan batchv1.CronJob
	if err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: scanCronJob}, &scan); err != nil {
		return err
	}
	schedule, err := cron.ParseStandard("TZ=" + ptr.Deref(scan.Spec.TimeZone, "UTC") + " " + scan.Spec.Schedule)
	if err != nil {
		return fmt.Errorf("the schedule of the CronJob %s: %w", scanCronJob, err)
	}
	due := schedule.Next(ptr.Deref(scan.Status.LastSuccessfulTime, scan.CreationTimestamp).Time)
	allowed := time.Duration(ptr.Deref(scan.Spec.JobTemplate.Spec.ActiveDeadlineSeconds, 0)) * time.Second
	if now.After(due.Add(allowed)) {
		return fmt.Errorf("the CronJob %s hasn't succeeded since its run was due at %s", scanCronJob, due.UTC().Format(time.RFC3339))
	}
	return nil
}
