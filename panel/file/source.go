package file

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/varfit/varfit/internal/limit"
	"github.com/varfit/varfit/internal/option"
)

// source is the content of a file, which several goroutines may read at once.
type source = *io.SectionReader

func newMemorySource(data []byte) source {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// readPrefix returns up to n bytes from the start of src. A failure shows again when the rest is read.
func readPrefix(src source, n int) string {
	b := make([]byte, n)
	n, _ = src.ReadAt(b, 0)
	return string(b[:n])
}

// withSource calls use on the content of a file, decompressed if it is gzip. A regular file
// stays on disk; a pipe or an archive is read into memory.
func withSource(ctx context.Context, path string, stdin io.Reader, use func(source) error) error {
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return withoutPath(err)
		}
		defer f.Close()
		stdin = f
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			return withDecompressed(ctx, io.NewSectionReader(f, 0, info.Size()), use)
		}
	} else if stdin == nil {
		stdin = os.Stdin
	}
	data, err := readAll(ctx, stdin, getMaxInMemorySize())
	if err != nil {
		return withoutPath(err)
	}
	return withDecompressed(ctx, newMemorySource(data), use)
}

func withDecompressed(ctx context.Context, src source, use func(source) error) error {
	if readPrefix(src, 2) != "\x1f\x8b" {
		return use(src)
	}
	archive, err := gzip.NewReader(src)
	var data []byte
	if err == nil {
		data, err = readAll(ctx, archive, getMaxExpandedSize(src.Size()))
	}
	if err != nil {
		return fmt.Errorf("cannot decompress it: %w", err)
	}
	return use(newMemorySource(data))
}

// getMaxInMemorySize is the most bytes of a file to hold, leaving capacity for a copy and for the numbers.
func getMaxInMemorySize() int64 { return int64(min(limit.Memory()/4, 1<<40)) }

// getMaxExpandedSize is the most bytes that an archive may expand to. Tables compress about tenfold.
func getMaxExpandedSize(size int64) int64 { return min(max(256<<20, 200*size), getMaxInMemorySize()) }

// readAll reads r to its end, or until ctx is cancelled: a terminal or a pipe may never end.
func readAll(ctx context.Context, r io.Reader, maxValue int64) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = io.ReadAll(io.LimitReader(r, maxValue+1))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-done:
		if err == nil && int64(len(data)) > maxValue {
			return nil, fmt.Errorf("it goes on past the limit of %s; if that is real, save it as an uncompressed file", limit.Size(float64(maxValue)))
		}
		return data, err
	}
}

// decodeToUTF8 returns text in UTF-8, without a byte-order mark and with line feeds between its lines.
func decodeToUTF8(ctx context.Context, src source, name string) (source, error) {
	named, err := findEncoding(name)
	if err != nil {
		return nil, err
	}
	if start := readPrefix(src, 3); start == "\xef\xbb\xbf" { // needs no decoding, so the file can stay on disk
		src = io.NewSectionReader(src, 3, src.Size()-3)
	} else if named != encoding.Nop || strings.HasPrefix(start, "\xff\xfe") || strings.HasPrefix(start, "\xfe\xff") {
		data, err := readAll(ctx, transform.NewReader(src, unicode.BOMOverride(named.NewDecoder())), getMaxInMemorySize())
		if err != nil {
			return nil, err
		}
		src = newMemorySource(data)
	}
	start := readPrefix(src, 1<<16)
	if strings.Contains(start, "\x00") {
		return nil, option.Errorf("it is not a table in text, xlsx, Parquet or .npy; if it is UTF-16 without a byte-order mark, set %s to utf-16le", option.Name("Encoding"))
	}
	if strings.Count(start, "\r") > 2*strings.Count(start, "\n")+1 || strings.Contains(strings.TrimSpace(start), "\r") && !strings.Contains(start, "\n") {
		data, err := readAll(ctx, src, getMaxInMemorySize())
		return newMemorySource(bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))), err
	}
	return src, nil
}

func findEncoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return encoding.Nop, nil
	}
	named, err := htmlindex.Get(strings.Replace(strings.ToLower(name), "latin-", "latin", 1))
	if err != nil {
		return nil, fmt.Errorf("unknown encoding %q: try windows-1252, latin1, utf-16le, shift_jis, gbk or macintosh", name)
	}
	if named == unicode.UTF8 { // its decoder would hide invalid bytes
		return encoding.Nop, nil
	}
	return named, nil
}
