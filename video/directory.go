package video

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	_ "image/jpeg" // registers the format
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/varfit/varfit/internal/parallel"
)

// imageSource is a source whose images can be loaded in any order, and so on every core.
type imageSource struct {
	count, next int
	load        func(i int) (image.Image, error)
}

func (s *imageSource) readFrames(ctx context.Context, l layout, frames []packedFrame) (int, error) {
	n := min(len(frames), s.count-s.next)
	err := parallel.Try(ctx, n, func(_, i int) error {
		if frames[i] == nil {
			return nil
		}
		img, err := s.load(s.next + i)
		if err == nil {
			l.storeImage(frames[i], img)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	s.next += n
	if s.next == s.count {
		return n, io.EOF
	}
	return n, nil
}

func (*imageSource) Close() error { return nil }

// openDirectory reads every header first, so that an invalid image stops the run before it starts.
func (c *Clip) openDirectory(ctx context.Context) (err error) {
	c.files, err = listFrames(c.path)
	if err != nil {
		return err
	}
	c.names, err = getFrameNames(c.files)
	if err != nil {
		return err
	}
	headers := make([]layout, len(c.files))
	err = parallel.Try(ctx, len(c.files), func(_, i int) (err error) {
		headers[i], err = readHeader(c.files[i])
		return err
	})
	if err != nil {
		return err
	}
	c.layout = headers[0]
	size, colorIndex := headers[0].getBounds().Max, 0
	for i, header := range headers {
		if header.getBounds().Max != size {
			return fmt.Errorf("%s is %d×%d, but %s is %d×%d: frames must have one size",
				c.files[i], header.width, header.height, c.files[0], size.X, size.Y)
		}
		if header.planes > headers[colorIndex].planes {
			colorIndex = i
		}
		c.includeFormat(header)
	}
	load := func(i int) (image.Image, error) { return readImage(c.files[i], size) }
	img, err := load(colorIndex) // only decoding shows the chroma subsampling
	if err != nil {
		return err
	}
	c.shift, c.length, c.source = getLayout(img).shift, len(c.files), &imageSource{count: len(c.files), load: load}
	return nil
}

func isFrameFile(path string) bool {
	return slices.Contains([]string{".jpg", ".jpeg", ".png"}, strings.ToLower(filepath.Ext(path)))
}

// listFrames returns the JPEG and PNG files of a directory in natural order, without hidden ones.
func listFrames(directory string) ([]string, error) {
	entries, err := os.ReadDir(directory)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		if name := entry.Name(); isFrameFile(name) && !entry.IsDir() && name[0] != '.' {
			files = append(files, filepath.Join(directory, name))
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s holds no JPEG or PNG files", directory)
	}
	slices.SortStableFunc(files, func(a, b string) int { return compareNaturally(getStem(a), getStem(b)) })
	return files, nil
}

func getStem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// getFrameNames returns the files' stems, which must differ even where a file system ignores case.
func getFrameNames(files []string) ([]string, error) {
	names := make([]string, len(files))
	filesByName := make(map[string]string, len(files))
	for i, file := range files {
		names[i] = getStem(file)
		key := strings.ToLower(names[i])
		if other, exists := filesByName[key]; exists {
			return nil, fmt.Errorf("%s and %s would both be written as %s.png: rename or remove one", other, file, names[i])
		}
		filesByName[key] = file
	}
	return names, nil
}

const digits = "0123456789"

// compareNaturally orders names by their letters, in either case, and by the value of their numbers.
func compareNaturally(a, b string) int {
	a, b = strings.ToLower(a), strings.ToLower(b)
	for a != "" && b != "" {
		restA, restB := strings.TrimLeft(a, digits), strings.TrimLeft(b, digits)
		var order int
		if len(restA) < len(a) && len(restB) < len(b) {
			x, y := strings.TrimLeft(a[:len(a)-len(restA)], "0"), strings.TrimLeft(b[:len(b)-len(restB)], "0")
			order, a, b = cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y)), restA, restB
		} else {
			order, a, b = cmp.Compare(a[0], b[0]), a[1:], b[1:]
		}
		if order != 0 {
			return order
		}
	}
	return cmp.Compare(len(a), len(b))
}

// readHeader returns the size and the planes that an image declares.
func readHeader(path string) (layout, error) {
	file, err := os.Open(path)
	if err != nil {
		return layout{}, err
	}
	defer file.Close()
	return decodeHeader(path, file)
}

func decodeHeader(path string, r io.Reader) (layout, error) {
	header, _, err := image.DecodeConfig(r)
	if err != nil {
		return layout{}, newCorruptError(path, err)
	}
	if err := checkSize(header.Width, header.Height); err != nil {
		return layout{}, fmt.Errorf("%s %w", path, err)
	}
	return newLayout(header.Width, header.Height, header.ColorModel), nil
}

// readImage decodes an image that must have the given size.
func readImage(path string, size image.Point) (image.Image, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	header, err := decodeHeader(path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if header.getBounds().Max != size {
		return nil, fmt.Errorf("%s is %d×%d, but the frames are %d×%d", path, header.width, header.height, size.X, size.Y)
	}
	img, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, newCorruptError(path, err)
	}
	return img, nil
}

// newCorruptError names the file that a decoder failed on. Its result is never taken for the end of a clip.
func newCorruptError(path string, cause error) error {
	if errors.Is(cause, io.EOF) {
		cause = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("%s is corrupt or in an unsupported format: %w", path, cause)
}
