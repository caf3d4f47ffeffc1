package param

import "k8s.io/apimachinery/pkg/util/json"

// DecodeAttributes returns all of an entry's attributes, from its end and its query as a shard holds them. Whole numbers
// are int64, as in a policy.
func DecodeAttributes(end, query string) (attributes map[string]any, err error) {
	record, err := decodeRecord(end + "\t" + query)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(record.Raw, &attributes)
	return attributes, err
}
