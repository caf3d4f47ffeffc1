package manifest

import (
	"bytes"
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v3"
)

var anchorPattern = regexp.MustCompile(`(?:^|[\s\[{,:])&[\w-]`)

func tooLarge(limit int) error {
	return fmt.Errorf("the document is larger than the limit of %d MiB", limit>>20)
}

// A parser takes about 200 bytes of memory for each value, and a value can be written in 2 bytes. So the number of
// values needs a limit of its own.
const (
	// maxValues is the most values that fit in 3 MiB, the API server's limit for a request.
	maxValues = 3 << 20 / 2
	// A List that is parsed whole may have more: one for every bytesPerValue of its text. Real manifests take 10 to 20
	// bytes for each value.
	bytesPerValue = 6
)

// checkValues refuses a text with too many values, without parsing it. It counts the characters that can start a value,
// even inside quotes. It skips the byte after each, so the count is at most half the length, and no text that fits in a
// request is refused.
func checkValues(text []byte) error {
	limit, count := max(maxValues, len(text)/bytesPerValue), 0
	if len(text) <= 2*limit {
		return nil
	}
	for i := 0; i+1 < len(text); i++ {
		if char := text[i]; char == ',' || char == '[' || char == '{' || (char == '-' || char == ':' || char == '?') && text[i+1] <= ' ' {
			count, i = count+1, i+1
		}
	}
	if count > limit {
		return fmt.Errorf("the document has more than the limit of %d values", limit)
	}
	return nil
}

// cannotBeManifest reports whether a text is sure to have neither apiVersion nor kind. A text with an escape or a tag
// might have them, since either can spell a word in another way.
func cannotBeManifest(text []byte) bool {
	return !bytes.Contains(text, []byte("apiVersion")) && !bytes.Contains(text, []byte("kind")) && !bytes.ContainsAny(text, `\!`)
}

// checkAliases refuses a text that would grow past the limit when its aliases are expanded. The parsers themselves
// refuse more than 10,000 levels of nesting.
func (c *chunk) checkAliases(text []byte, limit int) error {
	if c.isJSON || bytes.IndexByte(text, '&') < 0 || bytes.IndexByte(text, '*') < 0 || !anchorPattern.Match(text) {
		return nil
	}
	if root := parseTree(text); root != nil && expandedSize(root, map[*yaml.Node]int{}) > limit {
		return fmt.Errorf("the document's aliases expand to more than the limit of %d MiB", limit>>20)
	}
	return nil
}

// expandedSize is the size that a node would have with its aliases written out, without doing so.
func expandedSize(node *yaml.Node, anchored map[*yaml.Node]int) int {
	if node.Alias != nil {
		return anchored[node.Alias]
	}
	size := len(node.Value) + 1
	for _, child := range node.Content {
		size = min(size+expandedSize(child, anchored), MaxWholeListBytes+1)
	}
	if node.Anchor != "" {
		anchored[node] = size
	}
	return size
}
