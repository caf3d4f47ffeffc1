package fetch

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/internal/util/spool"
)

// maxArchiveBytes bounds the time that a small archive of huge files can take.
const maxArchiveBytes = 256 << 20

// unpack returns the artifact's file from a compressed tar archive. It reads all of it, since a name may come twice.
func (a *artifact) unpack(packed io.Reader, limit int64) (*spool.Spool, error) {
	content := spool.New(spoolInMemory)
	if err := a.copyFile(content, packed, limit); err != nil {
		content.Close()
		if _, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, fileFailure(err)
		}
		if _, ok := errors.AsType[*pollerr.Error](err); !ok {
			err = pollerr.Errorf(pollerr.Malformed, "the layer is no compressed tar archive, or holds more than %d MiB", maxArchiveBytes>>20)
		}
		return nil, err
	}
	return content, nil
}

func (a *artifact) copyFile(to io.Writer, packed io.Reader, limit int64) error {
	unzipped, err := gzip.NewReader(packed)
	if err != nil {
		return err
	}
	limited := &io.LimitedReader{R: unzipped, N: maxArchiveBytes}
	archive, found := tar.NewReader(limited), false
	for {
		header, err := archive.Next()
		switch {
		case limited.N == 0:
			return io.ErrUnexpectedEOF
		case errors.Is(err, io.EOF) && !found:
			return a.missing()
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case cleanPath(header.Name) != a.file:
			continue
		case found || header.Typeflag != tar.TypeReg:
			return pollerr.Errorf(pollerr.FileMissing, "the artifact has %q twice, or as something other than a plain file", a.file)
		case header.Size > limit:
			return pollerr.Errorf(pollerr.TooLarge, "the artifact's file is larger than %d MiB", limit>>20)
		}
		found = true
		if _, err := io.CopyN(to, archive, header.Size); err != nil {
			return err
		}
	}
}
