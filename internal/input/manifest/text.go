package manifest

import (
	"bufio"
	"cmp"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// copyText copies a file as kubectl decodes it: UTF-16 becomes UTF-8, a byte order mark is dropped, and a byte that
// is no UTF-8 is replaced.
func copyText(to io.Writer, content io.Reader) error {
	buffered := bufio.NewWriterSize(to, readSize) // The decoder gives 4 KiB at a time, and each write may go to a file.
	_, err := io.Copy(buffered, transform.NewReader(content, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	return cmp.Or(err, buffered.Flush())
}
