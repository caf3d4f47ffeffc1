package policy

import (
	"crypto/sha256"
	"fmt"

	"github.com/vapmirror/vapmirror/internal/report"
)

// evidenceOf returns a digest of the object's fields that a failed validation reads.
func (r *recorder) evidenceOf(finding report.Finding) string {
	if finding.Validation == nil {
		return ""
	}
	read := sha256.New()
	for _, f := range scalars(r.fieldsRead(r.policy.original().Definition.Spec.Validations[*finding.Validation].Expression)) {
		// The server makes up a new UID for each create.
		if !f.isIncidental() && f.String() != "metadata.uid" {
			fmt.Fprintf(read, "%q %#v\n", f.String(), f.value)
		}
	}
	return string(read.Sum(nil))
}
