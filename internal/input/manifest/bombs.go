package manifest

import (
	"compress/gzip"
	"fmt"
	"io"
)

// These limits keep the work that a file makes in proportion to its size.
const (
	// maxGzipRatio limits how far a gzip file may expand, once it has given more than MaxDocumentBytes. An export of a
	// cluster expands 10 to 100 times, and gzip can reach 1,032.
	maxGzipRatio = 250
	// A file may hold freeDocuments documents and items of Lists, and one more for every bytesPerDocument. Each takes a
	// few hundred bytes of memory however short it is. No real object is as short as bytesPerDocument, so only a
	// crafted file reaches this limit.
	freeDocuments, bytesPerDocument = 100_000, 32
	// maxListDepth is how many Lists may enclose an object. Each level reads all that is below it again.
	maxListDepth = 10
)

// fileLimitError refuses a whole file, of which nothing more is read.
type fileLimitError struct{ error }

var (
	errFileTooLarge     = fileLimitError{fmt.Errorf("the file is larger than the limit of %d GiB", MaxFileBytes>>30)}
	errUnpacksTooFar    = fileLimitError{fmt.Errorf("the file unpacks to more than the limit of %d times its size", maxGzipRatio)}
	errTooManyDocuments = fileLimitError{fmt.Errorf("the file has more documents and items than the limit of %d, and one more for every %d bytes", freeDocuments, bytesPerDocument)}
	errListTooDeep      = fmt.Errorf("the Lists are nested deeper than the limit of %d", maxListDepth)
)

// tooManyDocuments reports whether count documents and List items are more than a text of that many bytes may hold.
func tooManyDocuments(count int, bytes int64) bool {
	return int64(count) > freeDocuments+bytes/bytesPerDocument
}

// unzipper decompresses gzip, and fails as soon as the output is more than maxGzipRatio times the input so far.
type unzipper struct {
	packed, unpacked *countingReader
}

func newUnzipper(content io.Reader) (unzipper, error) {
	packed := &countingReader{source: content}
	text, err := gzip.NewReader(packed)
	return unzipper{packed, &countingReader{source: text}}, err
}

func (u unzipper) Read(into []byte) (int, error) {
	if u.unpacked.count > max(MaxDocumentBytes, maxGzipRatio*u.packed.count) {
		return 0, errUnpacksTooFar
	}
	return u.unpacked.Read(into)
}

type countingReader struct {
	source io.Reader
	count  int64
}

func (r *countingReader) Read(into []byte) (int, error) {
	n, err := r.source.Read(into)
	r.count += int64(n)
	return n, err
}
