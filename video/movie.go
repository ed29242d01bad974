package video

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// pixelFormats are the formats in which ffmpeg may deliver frames. It picks the nearest to the file's,
// so it rarely converts a sample: the rounding of its color conversions differs between versions.
const pixelFormats = "format=yuv420p|yuvj420p|yuv444p|yuvj444p|yuv420p10le|yuv420p12le|yuv420p16le|yuv444p10le|yuv444p12le|yuv444p16le|" +
	"gray|gray10le|gray12le|gray16le|gbrp|gbrp10le|gbrp12le|gbrp16le"

// streamInfo is what must be known of a video stream before it is decoded.
type streamInfo struct {
	rgbFormat       string // the RGB format to decode to; empty for YCbCr and gray
	colorSpace      string // ffmpeg's name of the YCbCr matrix; empty if unknown
	startsWithDelta bool   // the first packet may be other than a key frame
	// isH264 selects a decoder that itself withholds frames until they are intact. Under periodic
	// intra refresh that is at a recovery point, and no frame is ever a key frame.
	isH264 bool
}

// getInputArguments has ffmpeg read a local file and nothing else. Without the bitexact flag, version 5.1
// approximates the motion compensation of MPEG-4 Part 2 and related codecs.
func getInputArguments(path string) []string {
	args := []string{"-protocol_whitelist", "file", "-flags", "+bitexact", "-max_pixels", strconv.Itoa(maxPixels)}
	if strings.Contains(path, "%") { // the image demuxer would take the name for a pattern
		args = append(args, "-format_whitelist", "mov,matroska,avi,asf,flv,ogg,nut,mxf,dv,mpeg,mpegts,mpegvideo,h264,hevc,yuv4mpegpipe,gif,apng")
	}
	return append(args, "-i", "file:"+path)
}

// getOutputArguments has ffmpeg send every frame once, as YUV4MPEG2. That format has no RGB, so
// the three planes are stacked into one gray image.
func (s streamInfo) getOutputArguments() []string {
	filters := pixelFormats
	if s.rgbFormat != "" {
		filters = "format=" + s.rgbFormat + ",extractplanes=r+g+b,vstack=3"
	}
	if s.startsWithDelta {
		filters = "showinfo=checksum=0," + filters
	}
	if s.startsWithDelta && !s.isH264 {
		filters = "select='st(0,max(ld(0),key))'," + filters
	}
	return []string{
		"-map", "0:V:0", "-fps_mode", "passthrough", "-sws_flags", "neighbor+bitexact+accurate_rnd", "-vf", filters,
		"-strict", "unofficial", "-f", "yuv4mpegpipe", "pipe:1",
	}
}

var (
	colorSpacePattern = regexp.MustCompile(`^\[Parsed_showinfo.* color_space:(\w+)`)
	// In framecrc's output a packet has an F field unless its flags are exactly "key frame".
	packetFlagsPattern = regexp.MustCompile(`(?m)^0,.*, F=0x([0-9A-Fa-f]+)`)
)

// probeStream decodes the first frame of a file. It ignores failures, which the decoder then reports.
func probeStream(ctx context.Context, path string) (info streamInfo) {
	probe, err := newFFmpeg(ctx, slices.Concat(getInputArguments(path), []string{
		"-map", "0:V:0", "-frames:v", "1", "-c", "copy", "-copyinkf", "-f", "framecrc", "pipe:1",
		"-map", "0:V:0", "-frames:v", "1", "-vf", pixelFormats + "|pal8,showinfo", "-f", "null", "-",
	})...)
	if err != nil {
		return info
	}
	var log bytes.Buffer
	probe.Stderr = &log
	packets, _ := probe.Output()
	if match := packetFlagsPattern.FindSubmatch(packets); match != nil {
		flags, _ := strconv.ParseUint(string(match[1]), 16, 32)
		info.startsWithDelta = flags&1 == 0
	}
	info.isH264 = bytes.Contains(packets, []byte("#codec_id 0: h264\n"))
	for line := range strings.Lines(log.String()) {
		if match := frameLinePattern.FindStringSubmatch(line); match != nil {
			if strings.HasPrefix(match[1], "gbrp") {
				info.rgbFormat = match[1]
			} else if match[1] == "pal8" {
				info.rgbFormat = "rgb24" // the only exact expansion of a palette
			}
		} else if match := colorSpacePattern.FindStringSubmatch(line); match != nil {
			info.colorSpace = cmp.Or(info.colorSpace, match[1])
		}
	}
	return info
}

// movie is a video that ffmpeg decodes into a YUV4MPEG2 stream: a line that describes the frames,
// then a line and the planes for each frame.
type movie struct {
	path      string
	info      streamInfo
	decoder   *ffmpeg
	stream    *bufio.Reader
	converter *sampleConverter
}

// openMovie starts the decoder. A file that is not regular, such as a named pipe, can be read only
// once, so it is not probed.
func (c *Clip) openMovie(ctx context.Context, isRegular bool) (err error) {
	m := &movie{path: c.path, info: streamInfo{startsWithDelta: true}}
	if isRegular {
		m.info = probeStream(ctx, c.path)
	}
	m.decoder, err = newFFmpeg(ctx, slices.Concat(getInputArguments(c.path), m.info.getOutputArguments())...)
	if err != nil {
		return fmt.Errorf("%s: %w", c.path, err)
	}
	m.decoder.awaitsKeyFrame = m.info.startsWithDelta
	pipe, err := m.decoder.StdoutPipe()
	if err != nil {
		return err
	}
	if err := m.decoder.Start(); err != nil {
		return err
	}
	m.stream = bufio.NewReader(pipe)
	line, err := m.stream.ReadString('\n')
	if err == nil {
		_, err = m.stream.Peek(1)
	}
	if err != nil {
		return m.explainFailure(ctx, cmp.Or(m.decoder.waitForExit(), errors.New("it holds no key frame")))
	}
	header := parseStreamHeader(line, m.info)
	if err := checkSize(header.width, header.height); err != nil {
		return errors.Join(fmt.Errorf("%s %w", c.path, err), m.Close())
	}
	m.converter = newSampleConverter(header, m.info)
	c.layout, c.rate, c.source = header.layout, header.rate, m
	return nil
}

// explainFailure returns the error of a decoder that gave no frame. The same command is run on a valid
// stream: if that fails too, the ffmpeg program is at fault, and not the file.
func (m *movie) explainFailure(ctx context.Context, cause error) error {
	const validStream = "YUV4MPEG2 W2 H2 F25:1 C444\nFRAME\n000000000000"
	if strings.Contains(cause.Error(), "matches no streams") {
		return fmt.Errorf("%s has no video stream", m.path)
	}
	control, err := newFFmpeg(ctx, slices.Concat([]string{"-f", "yuv4mpegpipe", "-i", "pipe:0"}, m.info.getOutputArguments())...)
	if err != nil {
		return err
	}
	control.Stdin = strings.NewReader(validStream)
	err = control.Start()
	if err == nil {
		err = control.waitForExit()
	}
	if err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%s was not read, because %s fails on valid video too; version 5.1 or later is required: %w", m.path, control.Path, err))
	}
	return newCorruptError(m.path, cause)
}

func (m *movie) readFrames(ctx context.Context, l layout, frames []packedFrame) (int, error) {
	return readSequentially(ctx, frames, func(dst packedFrame) error {
		if err := m.readFrame(l, dst); err == nil {
			return nil
		}
		if err := m.decoder.waitForExit(); err != nil {
			return cmp.Or(ctx.Err(), newCorruptError(m.path, err))
		}
		return io.EOF
	})
}

// readFrame reads the next frame, and converts it into dst unless that is nil.
func (m *movie) readFrame(l layout, dst packedFrame) error {
	if _, err := m.stream.ReadSlice('\n'); err != nil {
		return err
	}
	if _, err := io.ReadFull(m.stream, m.converter.input); err != nil {
		return err
	}
	if dst != nil {
		m.converter.convertFrame(dst, l.planes)
	}
	return nil
}

func (m *movie) Close() error {
	m.decoder.killProcess()
	return nil
}
