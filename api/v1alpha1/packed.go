package v1alpha1

// The most shards, and the greatest depth, in the names of the ConfigMaps that earlier releases published.
const (
	MaxShards      = 64
	MaxPackedDepth = 128
)

// Packed is accepted and ignored. Earlier releases needed it for a long list.
type Packed struct {
	// shards is ignored.
	// +optional
	Shards int32 `json:"shards,omitempty"`

	// depth is ignored.
	// +optional
	Depth int32 `json:"depth,omitempty"`
}
