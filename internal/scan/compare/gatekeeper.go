package compare

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/report"
)

const gatekeeperGroup = "constraints.gatekeeper.sh"

// constraint is what a Constraint says of its audit.
type constraint struct {
	Spec struct {
		EnforcementAction        string         `json:"enforcementAction"`
		ScopedEnforcementActions []scopedAction `json:"scopedEnforcementActions"`
	} `json:"spec"`
	Status struct {
		AuditTimestamp  time.Time   `json:"auditTimestamp"`
		TotalViolations *int        `json:"totalViolations"`
		Violations      []violation `json:"violations"`
	} `json:"status"`
}

type scopedAction struct {
	EnforcementPoints []enforcementPoint `json:"enforcementPoints"`
}

type enforcementPoint struct {
	Name string `json:"name"`
}

type violation struct {
	Group     string `json:"group"`
	Version   string `json:"version"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Message   string `json:"message"`
}

// isAudited is false for a Constraint that the audit passes over, whose status then shows no violation.
func (c constraint) isAudited() bool {
	return c.Spec.EnforcementAction != "scoped" || slices.ContainsFunc(c.Spec.ScopedEnforcementActions, func(action scopedAction) bool {
		return slices.ContainsFunc(action.EnforcementPoints, func(point enforcementPoint) bool { return point.Name == "*" || point.Name == "audit.gatekeeper.sh" })
	})
}

// readConstraint gives a rule the violations in its Constraint's status, or says why they are of no use.
func (c *Comparer) readConstraint(ctx context.Context, r *rule) (unusable string) {
	resource, found := c.resourceOf(r.source.kind)
	if !found {
		return "there is no Constraint of that kind"
	}
	var read constraint
	object, err := c.state.Get(ctx, resource, "", r.source.name)
	if err == nil {
		err = decode(object, &read)
	}
	status := read.Status
	switch {
	case err != nil:
		return "the Constraint can't be read: " + err.Error()
	case !read.isAudited():
		return "the audit isn't among the Constraint's enforcement points"
	case status.AuditTimestamp.IsZero() || status.TotalViolations == nil:
		return "the Constraint's status shows no audit"
	}
	r.audited, r.truncated = status.AuditTimestamp, *status.TotalViolations > len(status.Violations)
	if r.truncated {
		c.gaps = append(c.gaps, r.gap(report.NotChecked, fmt.Sprintf(
			"the status lists %d of %d violations, so only those were compared; raise Gatekeeper's --constraint-violations-limit", len(status.Violations), *status.TotalViolations)))
	}
	for _, v := range status.Violations {
		object := report.Object{APIVersion: schema.GroupVersion{Group: v.Group, Version: v.Version}.String(), Kind: v.Kind, Namespace: v.Namespace, Name: v.Name}
		c.note(r, record{object: object, result: fail, message: v.Message})
	}
	return ""
}

// findUnimportedConstraints notes each Constraint that no rule stands for.
func (c *Comparer) findUnimportedConstraints(ctx context.Context) {
	about := c.state.About()
	for _, resource := range slices.Concat(about.Served, about.Present) {
		if first, _ := c.resourceOf(resource.GroupKind()); resource.Group != gatekeeperGroup || resource != first {
			continue
		}
		err := c.state.List(ctx, resource, "", func(page []runtime.Object) error {
			for _, object := range page {
				metadata, err := meta.Accessor(object)
				if err != nil {
					return err
				}
				found := source{resource.GroupKind(), metadata.GetName()}
				if !slices.ContainsFunc(c.rules, func(r *rule) bool { return r.source == found }) {
					c.noteUnimported(found.String())
				}
			}
			return nil
		})
		if err != nil {
			c.gaps = append(c.gaps, report.Gap{Grade: report.NotChecked, About: report.AboutStep, What: "the comparison with " + resource.String(), Reason: err.Error()})
		}
	}
}
