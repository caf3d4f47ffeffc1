package harness

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ForgedEntries returns managedFields as a requester can write them, all with one time. For none it returns the value that clears them.
func ForgedEntries(apiVersion string, count int, stamp time.Time) []metav1.ManagedFieldsEntry {
	entries := make([]metav1.ManagedFieldsEntry, max(count, 1))
	for i := range count {
		entries[i] = metav1.ManagedFieldsEntry{
			Manager: fmt.Sprint("forged-", i), Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: apiVersion, Time: &metav1.Time{Time: stamp},
			FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(fmt.Sprintf(`{"f:metadata":{"f:annotations":{"f:forged-%d":{}}}}`, i)),
		}
	}
	return entries
}
