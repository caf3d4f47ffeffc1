package inventory

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// headBytes is how much of a body is kept in memory while it arrives.
const headBytes = 256 << 10

// download holds a reply's body while it arrives and while it waits for the budget. All but its start is
// in a file, so that an inventory which stalls halfway holds no memory that other polls need.
type download struct {
	head []byte
	rest *os.File
	size int
}

// CheckTempDir reports whether large pages can be kept in files. If not, they are kept in memory.
func CheckTempDir() error {
	file, err := namelessFile()
	if err == nil {
		closeFile(file)
	}
	return err
}

func namelessFile() (*os.File, error) {
	file, err := os.CreateTemp("", "vapmirror-page-")
	if err == nil {
		_ = os.Remove(file.Name()) // Windows refuses while the file is open, so closeFile tries again.
	}
	return file, err
}

func closeFile(file *os.File) {
	_ = file.Close() // Nothing in it is needed any more.
	_ = os.Remove(file.Name())
}

func (d *download) discard() {
	if d.rest != nil {
		closeFile(d.rest)
	}
	*d = download{}
}

// receive reads a reply's body, in place of that of any earlier attempt.
func (d *download) receive(response *http.Response) error {
	d.discard()
	if response.StatusCode != http.StatusOK {
		return nil
	}
	tooLarge := pollerr.Errorf(pollerr.TooLarge, "the reply is larger than %d MiB", MaxPageBytes>>20)
	if response.ContentLength > MaxPageBytes {
		return tooLarge
	}
	err := d.copyFrom(io.LimitReader(response.Body, MaxPageBytes+1))
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return fileFailure(err)
	}
	switch {
	case err != nil:
		return pollerr.Errorf(pollerr.Incomplete, "the reply broke off: %s", pollerr.RootCause(err))
	case d.size > MaxPageBytes:
		return tooLarge
	}
	return nil
}

func (d *download) copyFrom(body io.Reader) (err error) {
	d.head, err = io.ReadAll(io.LimitReader(body, headBytes))
	if d.size = len(d.head); err != nil || d.size < headBytes {
		return err
	}
	if d.rest, err = namelessFile(); err != nil {
		d.head, err = io.ReadAll(io.MultiReader(bytes.NewReader(d.head), body))
		d.size = len(d.head)
		return err
	}
	written, err := io.Copy(d.rest, body)
	d.size += int(written)
	return err
}

// fileFailure leaves out the file's name, which differs on every poll.
func fileFailure(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return pollerr.Errorf(pollerr.OutOfMemory, "the reply can't be kept in the temporary directory: %w", err)
}

func (d *download) reader() io.Reader {
	if d.rest == nil {
		return bytes.NewReader(d.head)
	}
	return io.MultiReader(bytes.NewReader(d.head), io.NewSectionReader(d.rest, 0, int64(d.size-len(d.head))))
}

func (d *download) bytes() ([]byte, error) {
	if d.rest == nil {
		return d.head, nil
	}
	body := make([]byte, d.size)
	if _, err := io.ReadFull(d.reader(), body); err != nil {
		return nil, fileFailure(err)
	}
	return body, nil
}
