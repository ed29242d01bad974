package video

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/varfit/varfit/internal/parallel"
)

// A Part is something that Export can write.
type Part string

// The first three parts are directories of that name, with a PNG file for each frame.
const (
	Masks      Part = "masks"
	Background Part = "background"
	Foreground Part = "foreground"
	// Video is side-by-side.mp4, which shows frame, background and foreground. It needs ffmpeg.
	Video Part = "video"
)

// Check returns an error unless p is one of the four parts.
func (p Part) Check() error {
	if !slices.Contains([]Part{Masks, Background, Foreground, Video}, p) {
		return fmt.Errorf("unknown part %q: choose among masks, background, foreground and video", p)
	}
	return nil
}

// ExportOptions configures Export.
type ExportOptions struct {
	Options
	Folder   string           // where to write, created if it does not exist; empty to write nothing
	Parts    []Part           // what to write; nil means masks, background and foreground
	Truth    *Truth           // what to score the masks against, or nil
	Progress func(frames int) // if not nil, called after each chunk with the number of frames processed
}

// A Summary describes what Export found.
type Summary struct {
	Frames     int
	Foreground float64 // the share of all pixels that are foreground
	Score      Score   // zero without ground truth
}

// Export separates a clip, and writes and scores the results. It replaces files of the same names,
// but rejects an output that holds the clip or the ground truth. After an error, the images of the chunks
// before it remain.
func Export(ctx context.Context, clip *Clip, options ExportOptions) (Summary, error) {
	e := exporter{ExportOptions: options}
	if err := e.prepareOutputs(ctx, clip); err != nil {
		return Summary{}, err
	}
	if e.video != nil {
		defer e.video.discard()
	}
	for chunk, err := range Separate(ctx, clip, options.Options) {
		if err == nil {
			err = e.exportChunk(ctx, chunk)
		}
		if err != nil {
			return Summary{}, err
		}
	}
	if e.video != nil {
		if err := e.video.commit(); err != nil {
			return Summary{}, err
		}
	}
	if e.Truth != nil && e.summary.Score.Frames == 0 {
		return Summary{}, e.Truth.newUnmatchedError()
	}
	e.summary.Foreground /= float64(e.summary.Frames)
	return e.summary, nil
}

type exporter struct {
	ExportOptions
	images  []Part // the parts that are directories of images
	video   *sideBySide
	writers []imageWriter // by worker
	summary Summary
}

func (e *exporter) getPath(part Part) string {
	if part == Video {
		return filepath.Join(e.Folder, "side-by-side.mp4")
	}
	return filepath.Join(e.Folder, string(part))
}

// prepareOutputs checks the outputs, then makes their directories.
func (e *exporter) prepareOutputs(ctx context.Context, clip *Clip) (err error) {
	if e.Folder == "" {
		return nil
	}
	parts := slices.Compact(slices.Sorted(slices.Values(e.Parts)))
	if e.Parts == nil {
		parts = []Part{Masks, Background, Foreground}
	}
	inputs := clip.files
	if e.Truth != nil {
		inputs = slices.Concat(inputs, slices.Sorted(maps.Values(e.Truth.files)))
	}
	for _, part := range parts {
		if err := cmp.Or(part.Check(), checkNoOverwrite(e.getPath(part), inputs)); err != nil {
			return err
		}
	}
	e.images = slices.DeleteFunc(slices.Clone(parts), func(part Part) bool { return part == Video })
	for _, part := range e.images {
		if err := os.MkdirAll(e.getPath(part), 0o777); err != nil {
			return err
		}
	}
	if slices.Contains(parts, Video) {
		e.video, err = startSideBySide(ctx, e.getPath(Video), clip)
	}
	return err
}

// ErrOverwrite is the error of an output that would replace an input.
var ErrOverwrite = errors.New("an output would overwrite an input")

// checkNoOverwrite rejects an output, file or directory, that is an input or the directory of an input image.
func checkNoOverwrite(output string, inputs []string) error {
	target, err := os.Stat(output)
	if err != nil {
		return nil //nolint:nilerr // nothing is there to overwrite
	}
	checked := ""
	for _, input := range inputs {
		location := input
		if info, err := os.Lstat(input); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			location, err = filepath.EvalSymlinks(input)
			if err != nil {
				return err
			}
		}
		if target.IsDir() && isFrameFile(location) {
			location = filepath.Dir(location)
		}
		if location == checked {
			continue
		}
		if info, err := os.Stat(location); err == nil && os.SameFile(info, target) {
			return fmt.Errorf("%w: %s holds %s", ErrOverwrite, output, input)
		}
		checked = location
	}
	return nil
}

// exportChunk writes and scores one chunk.
func (e *exporter) exportChunk(ctx context.Context, chunk []Result) error {
	for len(e.writers) < parallel.Workers(len(chunk)) {
		e.writers = append(e.writers, imageWriter{})
	}
	scores := make([]Score, len(chunk))
	err := parallel.Try(ctx, len(chunk), func(worker, i int) (err error) {
		for _, part := range e.images {
			if err := e.writers[worker].writePart(filepath.Join(e.getPath(part), chunk[i].Name+".png"), chunk[i], part); err != nil {
				return err
			}
		}
		if e.Truth != nil {
			scores[i], err = e.Truth.scoreResult(chunk[i])
		}
		return err
	})
	if err != nil {
		return err
	}
	for i, r := range chunk {
		e.summary.Frames++
		e.summary.Foreground += r.mask.getCoverage()
		e.summary.Score.add(scores[i])
		if e.video != nil {
			if err := e.video.addFrame(r); err != nil {
				return err
			}
		}
	}
	if e.Progress != nil {
		e.Progress(e.summary.Frames)
	}
	return nil
}
