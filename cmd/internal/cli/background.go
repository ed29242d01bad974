package cli

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/varfit/varfit/panel/file"
	"github.com/varfit/varfit/video"
)

type backgroundFlags struct {
	directory, method, radii, frames, truth string
	write                                   []string
	chunk, hold                             int
	gray                                    bool
	summary                                 outputFlags
}

func backgroundCommand(a *app) *cobra.Command {
	var f backgroundFlags
	cmd := &cobra.Command{
		Use:   "background FRAMES|VIDEO -o DIR",
		Short: "Split a fixed camera's video into background and foreground",
		Long: `Background subtraction: split a fixed camera's video into a low-rank background and a sparse
foreground.

The input is a directory of JPEG or PNG frames, read in natural order (frame2 before frame10), an
animated GIF, or any video that ffmpeg reads. It is processed a chunk at a time, so its length
does not matter. The default method compensates for changing illumination and camera jitter,
ignores moving foliage, water and shadows, and keeps someone who stands still in the foreground.
Frames with more than 8 bits a sample give 16-bit output.

DIR/masks, DIR/background and DIR/foreground get one PNG file a frame, named after the frame.
Masks are white on the foreground. A summary goes to standard output.`,
		Example: `  varfit background street.mp4 -o parts
  varfit background frames -o parts --write masks,video
  varfit background highway/input --truth highway/groundtruth
  varfit background highway/input -o parts --method altpgd --radii cv --grey --frames 1-1600`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			clipOptions, options, err := f.buildOptions(cmd.Flags().Changed)
			if err != nil {
				return usageError{err}
			}
			options.Seed = a.seed
			return a.runBackground(cmd.Context(), args[0], &f, clipOptions, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.directory, "output", "o", "", "write into `DIR`; optional with --truth")
	flags.StringSliceVar(&f.write, "write", []string{"masks", "background", "foreground"}, "`parts` to write: masks, background, foreground, video (side by side)")
	flags.StringVar(&f.method, "method", "track", "`name`: track, or altpgd for the paper's estimator on each chunk")
	flags.StringVar(&f.radii, "radii", "pilot", "`source` of altpgd's radii: pilot (the temporal median) or cv (held-out pixels)")
	flags.IntVar(&f.chunk, "chunk", 0, fmt.Sprintf("`frames` to process at once (default %d, or fewer if they would take over 256 MB)", video.DefaultChunk))
	flags.IntVar(&f.hold, "hold", video.DefaultHold, "`frames` after which a stationary object becomes background")
	flags.StringVar(&f.frames, "frames", "", fmt.Sprintf("read only a `range` of frames, from 1 to %d: 801-1000, 801- or -1000", video.MaxFrames))
	flags.BoolVar(&f.gray, "grey", false, "drop the color")
	flags.StringVar(&f.truth, "truth", "", "score the masks against the ground truth in `DIR`, by CDnet's rules")
	f.summary.registerFormat(cmd)
	return cmd
}

// buildOptions checks the flags, and turns them into the library's options.
func (f *backgroundFlags) buildOptions(isSet func(flag string) bool) (clipOptions video.ClipOptions, options video.ExportOptions, err error) {
	if f.directory == "" && (f.truth == "" || isSet("write")) {
		return clipOptions, options, errors.New("-o DIR is required, unless --truth is set without --write")
	}
	options = video.ExportOptions{Folder: f.directory, Parts: []video.Part{}, Options: video.Options{Chunk: f.chunk, Hold: f.hold}}
	for _, name := range f.write {
		if err := video.Part(name).Check(); err != nil {
			return clipOptions, options, fmt.Errorf("--write: %w", err)
		}
		options.Parts = append(options.Parts, video.Part(name))
	}
	options.Method, err = f.parseMethod(isSet)
	if err != nil {
		return clipOptions, options, err
	}
	clipOptions.First, clipOptions.Last, err = parseFrameRange(f.frames)
	if err != nil {
		return clipOptions, options, err
	}
	clipOptions.Grey = f.gray
	_, err = f.summary.resolveFormat()
	return clipOptions, options, err
}

func (f *backgroundFlags) parseMethod(isSet func(flag string) bool) (video.Method, error) {
	switch {
	case f.method == "track" && isSet("radii"):
		return 0, errors.New("--radii needs --method altpgd")
	case f.method == "track":
		return video.Track, nil
	case f.method != "altpgd":
		return 0, fmt.Errorf("--method %s: choose track or altpgd", f.method)
	case isSet("hold"):
		return 0, errors.New("--hold needs --method track: altpgd treats each chunk on its own")
	case f.radii == "pilot":
		return video.AltPGD, nil
	case f.radii == "cv":
		return video.AltPGDValidated, nil
	}
	return 0, fmt.Errorf("--radii %s: choose pilot or cv", f.radii)
}

// parseFrameRange reads FIRST-LAST. An end that is left out is zero.
func parseFrameRange(text string) (first, last int, err error) {
	from, to, valid := strings.Cut(text, "-")
	parseBound := func(field string) int {
		n, err := strconv.Atoi(field)
		valid = valid && (field == "" || err == nil && n > 0 && n <= video.MaxFrames)
		return n
	}
	first, last = parseBound(from), parseBound(to)
	if text != "" && (!valid || last > 0 && last < first) {
		return 0, 0, fmt.Errorf("--frames %s: give FIRST-LAST, in order and between 1 and %d, as in 801-1000", text, video.MaxFrames)
	}
	return first, last, nil
}

func (a *app) runBackground(ctx context.Context, path string, f *backgroundFlags, clipOptions video.ClipOptions, options video.ExportOptions) error {
	clip, err := video.Open(ctx, path, clipOptions)
	if err != nil {
		return err
	}
	defer clip.Close()
	if f.truth != "" {
		options.Truth, err = video.OpenTruth(f.truth)
		if err != nil {
			return err
		}
	}
	// The heap is a few large buffers, which are cheap to mark. Frequent collection keeps the peak
	// memory of a long clip near that of a short one.
	debug.SetGCPercent(20)
	report, finish := a.progress()
	options.Progress = func(done int) {
		report(fmt.Sprint(done, " frames"), min(done, clip.Len()), clip.Len())
	}
	summary, err := video.Export(ctx, clip, options)
	finish()
	if errors.Is(err, video.ErrOverwrite) {
		return usageError{err}
	} else if err != nil {
		return err
	}
	return a.writeTable(&f.summary, buildBackgroundSummary(clip, summary))
}

func buildBackgroundSummary(clip *video.Clip, summary video.Summary) file.Table {
	count := func(name string, n int) file.Column { return file.Ints(name, []int{n}) }
	ratio := func(name string, v float64) file.Column { return file.Floats(name, []float64{v}) }
	columns := []file.Column{
		count("frames", summary.Frames), count("width", clip.Size().X), count("height", clip.Size().Y),
		ratio("foreground", summary.Foreground),
	}
	if score := summary.Score; score.Frames > 0 {
		columns = append(columns, count("scored", score.Frames), ratio("recall", score.Recall()), ratio("precision", score.Precision()),
			ratio("specificity", score.Specificity()), ratio("percent_wrong", score.PercentWrong()), ratio("f_measure", score.FMeasure()))
	}
	return file.Table{Columns: columns}
}
