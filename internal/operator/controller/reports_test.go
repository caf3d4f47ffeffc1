package controller

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// scannedCluster has a CronJob and no Reports, as after a scan that found nothing.
type scannedCluster struct {
	scan            batchv1.CronJob
	getErr, listErr error
}

func (c scannedCluster) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	*into.(*batchv1.CronJob) = c.scan
	return c.getErr
}

func (c scannedCluster) List(context.Context, client.ObjectList, ...client.ListOption) error {
	return c.listErr
}

func TestWhenTheScanIsUpToDate(t *testing.T) {
	const hourly, daily, day = "17 * * * *", "0 3 * * *", 24 * time.Hour
	for name, c := range map[string]struct {
		schedule string
		// These count from the midnight at which the CronJob was created. A scan may take an hour.
		succeeded, now  time.Duration
		getErr, listErr error
		want            int
	}{
		"the first run may still end":  {schedule: hourly, now: 77 * time.Minute, want: 1},
		"it never succeeded":           {schedule: hourly, now: 78 * time.Minute, want: 0},
		"the next run may still end":   {schedule: hourly, succeeded: day + 20*time.Minute, now: day + 137*time.Minute, want: 1},
		"the next run didn't succeed":  {schedule: hourly, succeeded: day + 20*time.Minute, now: day + 138*time.Minute, want: 0},
		"a daily scan, a day later":    {schedule: daily, succeeded: 190 * time.Minute, now: day + 4*time.Hour, want: 1},
		"a daily scan that was missed": {schedule: daily, succeeded: 190 * time.Minute, now: day + 5*time.Hour, want: 0},
		"a date that never comes":      {schedule: "0 0 30 2 *", want: 0},
		"a schedule by name":           {schedule: "@daily", now: day, want: 1},
		"a schedule that is none":      {schedule: "often", want: 0},
		"the CronJob can't be read":    {schedule: hourly, getErr: errors.New("not found"), want: 0},
		"the Reports can't be read":    {schedule: hourly, listErr: errors.New("forbidden"), want: 0},
	} {
		synctest.Test(t, func(t *testing.T) { // Its clock starts at midnight UTC.
			cluster := scannedCluster{getErr: c.getErr, listErr: c.listErr}
			cluster.scan.CreationTimestamp, cluster.scan.Spec.Schedule = metav1.Now(), c.schedule
			cluster.scan.Spec.JobTemplate.Spec.ActiveDeadlineSeconds = new(int64(3600))
			if c.succeeded > 0 {
				cluster.scan.Status.LastSuccessfulTime = new(metav1.NewTime(time.Now().Add(c.succeeded)))
			}
			time.Sleep(c.now)
			elected := make(chan struct{})
			close(elected)
			assert.EqualValues(t, c.want, testutil.ToFloat64(&reportMetrics{reader: cluster, elected: elected}), name)
		})
	}
}
