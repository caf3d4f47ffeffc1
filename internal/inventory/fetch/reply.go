package fetch

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/internal/util/spool"
)

// spoolInMemory is the size up to which a body waits in memory.
const spoolInMemory = 256 << 10

// Reply is the inventory's answer for one page. The caller must close it.
//
// Until Load, a large body is in a temporary file. So an inventory that stalls halfway, or a page that
// waits for its turn, holds no memory that other polls need.
type Reply struct {
	// URL is where the reply came from, after redirects.
	URL    *url.URL
	Header http.Header
	// Unframed says that only the closing of the connection marked the body's end.
	Unframed bool
	// Text is the body, once Load has been called.
	Text []byte

	request Request
	status  int
	body    *spool.Spool
	// borrowed says that body outlives the reply.
	borrowed bool
	// reuses counts the polls in a row in which the inventory answered 304 for this page.
	reuses int
}

// Peek passes the body to read, without bringing it into memory. Call it before Load.
func (r *Reply) Peek(read func(*io.SectionReader) error) error {
	if err := read(io.NewSectionReader(r.body, 0, r.body.Size())); err != nil {
		return fileFailure(err)
	}
	return nil
}

// Load moves the body into Text.
func (r *Reply) Load() error {
	defer r.Close()
	r.Text = make([]byte, r.body.Size())
	if _, err := r.body.ReadAt(r.Text, 0); err != nil {
		return fileFailure(err)
	}
	return nil
}

// Close frees a body that has not been loaded.
func (r *Reply) Close() {
	if r.body != nil && !r.borrowed {
		r.body.Close()
	}
	r.body = nil
}

// receive reads a response's body, in place of that of any earlier attempt.
func (r *Reply) receive(response *http.Response, limit int64) error {
	r.Close()
	if response.StatusCode != http.StatusOK {
		return nil
	}
	tooLarge := pollerr.Errorf(pollerr.TooLarge, "the reply is larger than %d MiB", limit>>20)
	if response.ContentLength > limit {
		return tooLarge
	}
	r.body = spool.New(spoolInMemory)
	size, err := io.Copy(r.body, io.LimitReader(response.Body, limit+1))
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return fileFailure(err)
	}
	switch {
	case err != nil:
		return pollerr.Errorf(pollerr.Incomplete, "the reply broke off: %s", pollerr.RootCause(err))
	case size > limit:
		return tooLarge
	}
	return nil
}

// fileFailure leaves out the file's name, which differs on every poll.
func fileFailure(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return pollerr.Errorf(pollerr.OutOfMemory, "the reply can't be kept in the temporary directory: %w", err)
}
