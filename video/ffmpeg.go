package video

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os/exec"
	"regexp"
)

// ffmpeg is a run of the ffmpeg program, and the parser of its log.
type ffmpeg struct {
	*exec.Cmd
	partialLine []byte
	firstError  string
	// awaitsKeyFrame discards the errors that precede the first frame in the log of a showinfo filter.
	awaitsKeyFrame bool
}

func newFFmpeg(ctx context.Context, args ...string) (*ffmpeg, error) {
	program, err := exec.LookPath("ffmpeg")
	if err != nil {
		return nil, errors.New("video files need the ffmpeg program, which is not on the PATH: " +
			"install it (Debian: apt install ffmpeg; macOS: brew install ffmpeg); a directory of frames needs nothing")
	}
	args = append([]string{"-nostdin", "-hide_banner", "-nostats", "-loglevel", "level+info"}, args...)
	f := &ffmpeg{Cmd: exec.CommandContext(ctx, program, args...)}
	f.Env = append(f.Environ(), "AV_LOG_FORCE_NOCOLOR=1")
	f.Stderr = f
	return f, nil
}

var (
	errorLinePattern = regexp.MustCompile(`^(?:\[[^\]]*\] )*?\[(?:error|fatal|panic)\] (.*\S)`)
	frameLinePattern = regexp.MustCompile(`^\[Parsed_showinfo.* n: *0 .* fmt:(\w+)`)
)

// Write parses the next part of ffmpeg's log.
func (f *ffmpeg) Write(text []byte) (int, error) {
	const maxLineLength = 1000
	for part := range bytes.Lines(text) {
		f.partialLine = append(f.partialLine, part[:min(len(part), maxLineLength-len(f.partialLine))]...)
		if part[len(part)-1] != '\n' {
			continue
		}
		if f.awaitsKeyFrame && frameLinePattern.Match(f.partialLine) {
			f.awaitsKeyFrame, f.firstError = false, ""
		} else if match := errorLinePattern.FindSubmatch(f.partialLine); match != nil {
			f.firstError = cmp.Or(f.firstError, string(match[1]))
		}
		f.partialLine = f.partialLine[:0]
	}
	return len(text), nil
}

// waitForExit waits for ffmpeg. Any error in its log is a failure, since ffmpeg skips or conceals
// what it cannot decode and still exits with status 0.
func (f *ffmpeg) waitForExit() error {
	err := f.Wait()
	if f.firstError != "" {
		return errors.New("ffmpeg: " + f.firstError)
	}
	return err
}

// killProcess ends ffmpeg if it still runs. Its errors no longer matter.
func (f *ffmpeg) killProcess() {
	_ = f.Process.Kill()
	_ = f.Wait()
}
