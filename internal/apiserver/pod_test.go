package apiserver

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
)

// unreadableLimits is a state whose LimitRanges can't be listed.
type unreadableLimits struct {
	cluster.State
	err error
}

func (s unreadableLimits) List(ctx context.Context, resource kinds.Resource, namespace string, visit func([]runtime.Object) error) error {
	if resource == kinds.LimitRanges {
		return s.err
	}
	return s.State.List(ctx, resource, namespace, visit)
}

func TestReplayPodWithAFailedRead(t *testing.T) {
	require.NoError(t, Emulate(kinds.Newest))
	replay := func(err error) Answer {
		c, err := cache.New(t.Context(), unreadableLimits{cluster.Empty(time.Now()), err}, kinds.Newest)
		require.NoError(t, err)
		deployments := kinds.V1("apps", "Deployment")
		web := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}}
		web.SetGroupVersionKind(deployments.GVK())
		web.Spec.Template.Spec.Containers = []corev1.Container{{Name: "web", Image: "web:1"}}
		return New(c, nil, "").ReplayPod(t.Context(), deployments, web, "")
	}

	for _, err := range []error{cluster.ErrOmitted, apierrors.NewForbidden(kinds.LimitRanges.Storage(), "", errors.New("no role"))} {
		answer := replay(err)
		assert.Empty(t, answer.Findings)
		require.Len(t, answer.Gaps, 1)
		assert.Equal(t, report.LeftOut, answer.Gaps[0].Grade)
		assert.Equal(t, "listing limitranges", answer.Gaps[0].What)
	}

	answer := replay(errors.New("connection reset"))
	require.Len(t, answer.Findings, 1)
	assert.Equal(t, report.SeverityError, answer.Findings[0].Severity)
	assert.Equal(t, "listing limitranges: connection reset", answer.Findings[0].Message)
}
