package schemas

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

const (
	maxBytes = 16 << 20
	timeout  = 30 * time.Second
	// maxAge is how long a download is used before the server is asked again.
	maxAge = 24 * time.Hour
)

func isURL(place string) bool {
	return strings.HasPrefix(place, "http://") || strings.HasPrefix(place, "https://")
}

var credentials = regexp.MustCompile(`^(https?://)[^/]*@|\?.*`)

// withoutCredentials drops a URL's user and query, since either may hold a token and reports are shared.
func withoutCredentials(place string) string {
	if !isURL(place) {
		return place
	}
	return credentials.ReplaceAllString(place, "$1")
}

// read returns the content of a file or a URL. The error is fs.ErrNotExist if there is none.
func read(ctx context.Context, place string) ([]byte, error) {
	if !isURL(place) {
		return readFile(place)
	}
	folder, err := os.UserCacheDir()
	if err != nil { // A container's user often has no home.
		return download(ctx, place)
	}
	cached := filepath.Join(folder, "vapmirror", "schemas", fmt.Sprintf("%x.json", sha256.Sum256([]byte(place))))
	if info, err := os.Stat(cached); err == nil && time.Since(info.ModTime()).Abs() < maxAge {
		// A file that another run is still writing isn't valid JSON yet.
		if data, err := readFile(cached); err == nil && json.Valid(data) {
			return data, nil
		}
	}
	data, err := download(ctx, place)
	if err == nil && os.MkdirAll(filepath.Dir(cached), 0o700) == nil {
		_ = os.WriteFile(cached, data, 0o600) // A cache that can't be written only costs time.
	}
	return data, err
}

func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readLimited(file)
}

func download(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, withoutURL(err)
	}
	response, err := (&http.Client{Timeout: timeout}).Do(request)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return readLimited(response.Body)
	case http.StatusNotFound:
		return nil, fs.ErrNotExist
	default:
		return nil, fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
}

// withoutURL keeps only the cause, as text, so that the URL's credentials aren't shown, and a failure to connect can't
// be mistaken for fs.ErrNotExist.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return errors.New(err.Error())
}

func readLimited(reader io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(reader, maxBytes+1))
	if len(data) > maxBytes {
		return nil, fmt.Errorf("it is larger than %d MiB", maxBytes>>20)
	}
	return data, err
}
