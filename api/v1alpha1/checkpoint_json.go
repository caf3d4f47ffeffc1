package v1alpha1

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
)

// maxUnpacked is well above any list that fits in an Allowlist.
const maxUnpacked = 8 << 20

// +kubebuilder:object:generate=false
type checkpointFields Checkpoint

// +kubebuilder:object:generate=false
type packedCheckpoint struct {
	checkpointFields
	Entries []byte `json:"entries"`
}

// MarshalJSON compresses the entries, or leaves them out if they lie in parts.
func (c Checkpoint) MarshalJSON() ([]byte, error) {
	if len(c.Parts) > 0 {
		return json.Marshal(packedCheckpoint{checkpointFields(c), []byte{}})
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(writer).Encode(c.Entries), writer.Close()); err != nil {
		return nil, err
	}
	return json.Marshal(packedCheckpoint{checkpointFields(c), packed.Bytes()})
}

// UnmarshalJSON decompresses the entries. Damaged ones count as an empty list, since an error here would stop the
// watch of every other checkpoint, and the next poll mends them. An empty Denylist would refuse nothing,
// so its damaged entries are left nil, for the controller to recover. So are entries that lie in parts.
func (c *Checkpoint) UnmarshalJSON(data []byte) error {
	var stored struct {
		checkpointFields
		Entries json.RawMessage `json:"entries"`
	}
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	*c = Checkpoint(stored.checkpointFields)
	if err := unpack(stored.Entries, &c.Entries); err != nil || c.Entries == nil {
		c.Entries = Entries{}
		if c.List == KindDenylist || len(c.Parts) > 0 {
			c.Entries = nil
		}
	}
	return nil
}

func unpack(field json.RawMessage, entries *Entries) error {
	var packed []byte
	if err := json.Unmarshal(field, &packed); err != nil {
		return err
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	text, err := io.ReadAll(io.LimitReader(reader, maxUnpacked))
	if err != nil {
		return err
	}
	return json.Unmarshal(text, entries)
}
