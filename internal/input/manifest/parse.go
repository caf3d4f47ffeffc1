package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/input/manifest/quick"
	"github.com/vapmirror/vapmirror/internal/util/panics"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
	"github.com/vapmirror/vapmirror/internal/util/spool"
)

// Parse returns the documents in the content of one file.
func Parse(file string, content []byte) []*Document {
	documents, err := (&parser{file: file, spool: newSpool()}).documents(bytes.NewReader(content))
	if err != nil {
		return []*Document{{File: file, Err: err}}
	}
	return documents
}

// parser reads one file. Its errors are those of the reader and the spool; a syntax error goes into Document.Err.
type parser struct {
	file  string
	spool *spool.Spool
	// sawList is set if the file holds a List. An empty List is a valid export, while a file with no document may be a
	// mistake.
	sawList atomic.Bool
	text    *span
	// size is the length of the file's text. flattened counts the items of the Lists that were parsed whole.
	size      int64
	flattened atomic.Int64
}

func (p *parser) documents(content io.Reader) ([]*Document, error) {
	parts, err := p.split(content)
	if err != nil {
		return nil, err
	}
	return p.parseAll(parts)
}

// split copies a file to the spool and finds its documents. Nothing else may add to the spool while it runs.
func (p *parser) split(content io.Reader) (parts []part, err error) {
	err = panics.Try(func() error {
		text, err := p.copy(content)
		if err == nil {
			p.text, p.size = &text, text.size
			parts, err = split(text)
		}
		return err
	})
	if fault := contentFault(err); fault != nil {
		return []part{badPart(0, fault)}, nil
	}
	return parts, err
}

func (p *parser) copy(content io.Reader) (span, error) {
	limited := &io.LimitedReader{R: content, N: MaxFileBytes + 1}
	start := p.spool.Size()
	switch err := copyText(p.spool, bufio.NewReaderSize(limited, readSize)); {
	case err != nil:
		return span{}, fmt.Errorf("reading %s: %w", p.file, err)
	case limited.N == 0:
		return span{}, errFileTooLarge
	}
	return span{p.spool, start, p.spool.Size() - start}, nil
}

// contentFault returns the cause of an error if the file's content is to blame: a limit, or a parser's panic. Such an
// error is reported for that file, and the others are still read. For any other error it returns nil.
func contentFault(err error) error {
	if limit, ok := errors.AsType[fileLimitError](err); ok {
		return limit
	}
	if caught, ok := errors.AsType[*panics.Error](err); ok {
		return caught
	}
	return nil
}

func (p *parser) parseAll(parts []part) ([]*Document, error) {
	documents, err := parallel.Try(parts, func(part part) (own []*Document, err error) {
		if caught := panics.Catch(func() { own, err = p.parsePart(part) }); caught != nil {
			return []*Document{{File: p.file, chunk: part.chunk, Err: caught}}, nil
		}
		return own, err
	})
	if fault := contentFault(err); fault != nil {
		return []*Document{{File: p.file, Err: fault}}, nil //nolint:nilerr // The error is reported in the document.
	}
	all := slices.Concat(documents...)
	for _, document := range all {
		document.fileText = p.text
	}
	return all, err
}

func (p *parser) parsePart(part part) ([]*Document, error) {
	document, limit := &Document{File: p.file, chunk: part.chunk, Err: part.err}, MaxDocumentBytes
	if part.list != nil {
		documents, err := p.itemByItem(part.chunk, part.list)
		if err == nil || errors.Is(err, errTooManyDocuments) {
			return documents, err
		}
		if !part.list.inFlowMap {
			limit = MaxWholeListBytes
		}
		if part.size > int64(limit) {
			document.Err = fmt.Errorf("%w for a List that can't be read item by item: %w", tooLarge(limit), err)
		}
	}
	if document.Err != nil {
		return []*Document{document}, nil //nolint:nilerr // A syntax error is reported in the document.
	}
	text, data, err := p.parse(document, limit)
	var dropped []*Document
	if errors.Is(document.Err, errDropped) { // kubectl does send the first document, so that is still judged.
		document.Err, dropped = nil, []*Document{{File: p.file, chunk: part.chunk, Err: errDropped, notManifest: cannotBeManifest(text)}}
	}
	switch {
	case err != nil || document.Err != nil:
		return []*Document{document}, err
	case bytes.Equal(data, []byte("null")):
		return dropped, nil
	default:
		documents, err := p.flatten(document, data, 0)
		return append(documents, dropped...), err
	}
}

// parse returns a document's text and its JSON, or sets its Err.
func (p *parser) parse(d *Document, limit int) (text, data []byte, err error) {
	if d.chunk.size > int64(limit) {
		d.Err = tooLarge(limit)
		return nil, nil, nil
	}
	if text, err = d.chunk.text(); err != nil {
		return nil, nil, err
	}
	d.Err = checkValues(text)
	if d.Err != nil {
		d.notManifest = cannotBeManifest(text)
		return nil, nil, nil //nolint:nilerr // The error is reported in the document.
	}
	d.Err = d.chunk.checkAliases(text, limit)
	if d.Err == nil {
		data, d.RepeatedKeys, d.Err = d.chunk.toJSON(text)
	}
	if d.Err != nil {
		d.errLine, d.Err = d.chunk.explain(text, d.Err)
	}
	return text, data, nil
}

// toJSON returns what kubectl would send for a text, and the paths of its repeated keys. It returns both
// with errDropped too.
func toJSON(text []byte, isJSON bool) (data []byte, repeated []string, err error) {
	convert := quick.FromYAML
	if isJSON {
		convert = quick.FromJSON
	}
	if data, ok := convert(text); ok {
		return data, nil, nil
	}
	if isJSON {
		return normalizeJSON(text)
	}
	if data, err = yaml.YAMLToJSONStrict(text); err != nil {
		if data, err = yaml.YAMLToJSON(text); err != nil {
			return nil, nil, err
		}
		repeated = repeatedKeys(parseTree(text))
	}
	if hasDroppedText(text) {
		err = errDropped
	}
	return data, repeated, err
}

// normalizeJSON decodes and encodes as kubectl does, which turns 1.0 into 1 and drops repeated keys.
func normalizeJSON(text []byte) (data []byte, repeated []string, err error) {
	var value any
	faults, err := kjson.UnmarshalStrict(text, &value, kjson.DisallowDuplicateFields)
	if err != nil {
		return nil, nil, err
	}
	for _, fault := range faults {
		if field, ok := errors.AsType[kjson.FieldError](fault); ok {
			repeated = append(repeated, field.FieldPath())
		}
	}
	data, err = json.Marshal(value)
	return data, repeated, err
}
