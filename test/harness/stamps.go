package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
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

// Backdate sends a JSON patch of a Deployment so that all of the result's time stamps are the given one. Past ten entries
// the API server folds the oldest into one named ancient-changes, and so loses its own stamp of a request under that name.
func Backdate(ctx context.Context, by client.Client, deployment client.Object, stamp time.Time, operation string, options ...client.PatchOption) error {
	entries, err := json.Marshal(ForgedEntries("apps/v1", 10, stamp))
	if err != nil {
		return err
	}
	body := fmt.Appendf(nil, `[%s,{"op":"add","path":"/metadata/managedFields","value":%s}]`, operation, entries)
	return by.Patch(ctx, deployment, client.RawPatch(types.JSONPatchType, body), append(options, client.FieldOwner("ancient-changes"))...)
}
