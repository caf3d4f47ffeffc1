package cli

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/scan"
)

func hasTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// isTerminal reports whether w is a terminal that takes escape codes.
func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && hasTerminal(file) && os.Getenv("TERM") != "dumb"
}

// isRedirected is false for a terminal and for the null device.
func isRedirected(stdin io.Reader) bool {
	file, ok := stdin.(*os.File)
	if !ok {
		return true
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&fs.ModeCharDevice == 0
}

const (
	barWidth  = 24
	clearLine = "\r\x1b[K"
)

// progressBar draws on a terminal and does nothing elsewhere. done takes the bar away.
func progressBar(w io.Writer) (draw func(scan.Progress), done func()) {
	if !isTerminal(w) {
		return nil, func() {}
	}
	return func(p scan.Progress) {
		filled := barWidth * (p.Kind + 1) / (p.Kinds + 1)
		fmt.Fprintf(w, "%s[%s%s] %s, at %.30s", clearLine, strings.Repeat("#", filled), strings.Repeat("-", barWidth-filled),
			report.Count(p.Objects, "object"), report.Printable(p.Name))
	}, func() { fmt.Fprint(w, clearLine) }
}
