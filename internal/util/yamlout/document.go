package yamlout

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// document writes one object, a few members at a time. The YAML library keeps some hundred bytes for each value until
// its encoder is closed, so a list of 50,000 entries would take 300 MiB if it were encoded in one go.
type document struct {
	out io.Writer
	// pieceBytes is about how much JSON one encoder is given.
	pieceBytes int
	// path holds the keys of the maps around the members that are being written. The lines of the first
	// pathWritten of them are already in the output.
	path        []string
	pathWritten int
}

// oneLineKey matches keys that are sure to take exactly one line, as writePiece needs of those in the path.
var oneLineKey = regexp.MustCompile(`^[\w./-]{1,64}$`)

func (d *document) writeMap(members []member) error {
	if len(members) == 0 {
		return d.writePiece(nil)
	}
	for len(members) > 0 {
		var err error
		count := d.pieceLength(members)
		if count > 0 {
			err = d.writePiece(members[:count])
		} else {
			count = 1
			err = d.writeLargeMap(members[0])
		}
		if err != nil {
			return err
		}
		members = members[count:]
	}
	return nil
}

// pieceLength returns how many of the members make the next piece. It is zero if the first must itself be divided.
func (d *document) pieceLength(members []member) int {
	size := 0
	for i, m := range members {
		isLargeMap := len(m.value) > d.pieceBytes && m.value[0] == '{' && oneLineKey.MatchString(m.key)
		if isLargeMap || size > d.pieceBytes {
			return i
		}
		size += len(m.key) + len(m.value)
	}
	return len(members)
}

func (d *document) writeLargeMap(m member) error {
	depth := len(d.path)
	d.path = append(d.path, m.key)
	err := d.writeMap(membersOf(m.value))
	d.path, d.pathWritten = d.path[:depth], depth
	return err
}

// writePiece encodes members inside the maps of the path, so that the library indents them. It then leaves
// out the lines of the path that an earlier piece has written.
func (d *document) writePiece(members []member) error {
	node := &yaml.Node{Kind: yaml.MappingNode}
	for _, m := range members {
		node.Content = append(node.Content, textNode(m.key), read(newDecoder(m.value)))
	}
	for _, key := range slices.Backward(d.path) {
		node = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{textNode(key), node}}
	}
	style(node)

	var encoded bytes.Buffer
	encoder := yaml.NewEncoder(&encoded)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := errors.Join(encoder.Encode(node), encoder.Close()); err != nil {
		return err
	}
	text := encoded.Bytes()
	for range d.pathWritten {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	d.pathWritten = len(d.path)
	_, err := d.out.Write(text)
	return err
}
