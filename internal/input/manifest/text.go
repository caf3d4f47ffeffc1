package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// copyText copies a file as kubectl decodes it: UTF-16 becomes UTF-8, a byte order mark is dropped, and a byte that
// is no UTF-8 is replaced. The decoder is slow and leaves well-formed UTF-8 as it is, so it takes over only where it
// has something to do.
func copyText(to io.Writer, content *bufio.Reader) error {
	decoder := unicode.BOMOverride(unicode.UTF8.NewDecoder())
	for first := true; ; first = false {
		block, err := content.Peek(content.Size())
		ends := errors.Is(err, io.EOF)
		if err != nil && !ends {
			return err
		}
		if !ends {
			block = withoutLastRune(block)
		}
		if !utf8.Valid(block) || first && bytes.HasPrefix(block, []byte("\ufeff")) {
			if !first {
				decoder = unicode.UTF8.NewDecoder() // A byte order mark means something only at the start.
			}
			_, err = io.Copy(to, transform.NewReader(content, decoder))
			return err
		}
		if _, err := to.Write(block); err != nil || ends {
			return err
		}
		_, _ = content.Discard(len(block)) // It is buffered.
	}
}

// withoutLastRune drops the last character, which the block's end may have cut in two.
func withoutLastRune(block []byte) []byte {
	end := len(block) - 1
	for end > len(block)-utf8.UTFMax && !utf8.RuneStart(block[end]) {
		end--
	}
	return block[:end]
}
