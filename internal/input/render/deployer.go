package render

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
)

// whoseIs returns where a deployer lies, where it deploys to, and whose it is. It doesn't ask the deployer's plan, since a
// unit that fails may have none.
func whoseIs(deployer *manifest.Document, ownerLabel string) manifest.Whose {
	var fields struct {
		Metadata struct {
			Labels map[string]string `json:"labels"`
		} `json:"metadata"`
		Spec struct {
			TargetNamespace string `json:"targetNamespace"`
			Destination     struct {
				Namespace string `json:"namespace"`
			} `json:"destination"`
		} `json:"spec"`
	}
	_ = deployer.Decode(&fields) // What can't be read stays empty, and the unit then concerns everyone.
	return manifest.Whose{
		Namespace: ifKnown(deployer.Namespace), TargetNamespace: ifKnown(cmp.Or(fields.Spec.TargetNamespace, fields.Spec.Destination.Namespace)),
		Owner: fields.Metadata.Labels[ownerLabel],
	}
}

// ifKnown drops a namespace that still holds a variable, or a stand-in for one.
func ifKnown(namespace string) string {
	if len(validation.IsDNS1123Label(namespace)) > 0 || strings.Contains(namespace, manifest.StandIn) {
		return ""
	}
	return namespace
}

func (u *unit) whose() manifest.Whose {
	if u.deployer != nil {
		return whoseIs(u.deployer.Document, u.OwnerLabel)
	}
	if o := u.overlayAt(u.root.entries[0].path); o != nil {
		return manifest.Whose{Namespace: ifKnown(o.namespace)}
	}
	return manifest.Whose{Namespace: u.Namespace}
}

// placed gives a gap the namespaces and the owner of its unit.
func placed(gap report.Gap, whose manifest.Whose) report.Gap {
	gap.Namespace, gap.TargetNamespace, gap.Owner = whose.Namespace, whose.TargetNamespace, whose.Owner
	return gap
}
