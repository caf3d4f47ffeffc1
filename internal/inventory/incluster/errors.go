package incluster

import (
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/inventory"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// failure says why a list or a watch was refused, and names the right that is missing.
func (s *Source) failure(verb string, err error) error {
	group := s.spec.GroupVersionKind().Group
	switch {
	case apierrors.IsForbidden(err):
		where, value := "at the cluster scope", fmt.Sprintf("apiGroup: %q, resource: %s", group, s.resource)
		if namespace := s.spec.Namespace; namespace != "" {
			where, value = "in the namespace "+namespace, value+", namespace: "+namespace
		}
		return pollerr.New(pollerr.Forbidden, fmt.Errorf("the controller may not %s %s %s; add {%s} to the chart's sourceKinds",
			verb, schema.GroupResource{Group: group, Resource: s.resource}, where, value))
	case apierrors.IsNotFound(err):
		return inventory.NotServed(s.spec)
	case apierrors.IsResourceExpired(err):
		return pollerr.New(pollerr.Incomplete, errors.New("the API server forgot the list's version before the last page"))
	default:
		return unanswered(err)
	}
}

// unanswered leaves out the error's own text, which differs from one attempt to the next.
func unanswered(err error) error {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		code := int(status.ErrStatus.Code)
		return pollerr.New(pollerr.BadStatus, fmt.Errorf("the API server answered %d %s", code, http.StatusText(code)))
	}
	return pollerr.New(pollerr.Unreachable, errors.New("the API server can't be reached"))
}
