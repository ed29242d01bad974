package video

import (
	"encoding/binary"
	"regexp"
	"strconv"
	"strings"

	"github.com/varfit/varfit/internal/linalg"
)

// streamHeader describes the frames of a YUV4MPEG2 stream.
type streamHeader struct {
	layout
	rate           string
	bitDepth       int
	isLimitedRange bool // luma spans 16 to 235 at 8 bits, and chroma 16 to 240
}

var chromaFieldPattern = regexp.MustCompile(`^C(mono|420|444)p?(\d*)`)

// parseStreamHeader parses a line such as "YUV4MPEG2 W320 H240 F25:1 C420p10 XCOLORRANGE=FULL".
func parseStreamHeader(line string, info streamInfo) streamHeader {
	h := streamHeader{layout: layout{planes: 3, shift: 1}, rate: defaultRate, bitDepth: 8}
	for field := range strings.FieldsSeq(line) {
		switch value := field[1:]; field[0] {
		case 'W':
			h.width, _ = strconv.Atoi(value) // checkSize rejects the zero of a failure
		case 'H':
			h.height, _ = strconv.Atoi(value)
		case 'F':
			h.rate = value
		}
		if match := chromaFieldPattern.FindStringSubmatch(field); match != nil {
			if match[1] != "420" {
				h.shift = 0
			}
			if match[1] == "mono" {
				h.planes = 1
			}
			if depth, err := strconv.Atoi(match[2]); err == nil {
				h.bitDepth = depth
			}
		}
	}
	// Gray is taken as it is, whatever its tag: its samples may be measurements.
	h.isLimitedRange = h.planes > 1 && !strings.Contains(line, "XCOLORRANGE=FULL")
	if info.rgbFormat != "" {
		h.planes, h.height = 3, h.height/3
	}
	h.deep = h.bitDepth > 8
	return h
}

// lumaWeights has the weights of red and blue in the YCbCr matrices other than BT.601, by ffmpeg's names.
var lumaWeights = map[string][2]float64{
	"bt709": {0.2126, 0.0722}, "bt2020nc": {0.2627, 0.0593}, "bt2020c": {0.2627, 0.0593}, "smpte240m": {0.212, 0.087},
}

// A sampleConverter turns the frames of a stream into full-range BT.601 of 8 or 16 bits.
type sampleConverter struct {
	layout
	input       []byte        // one frame of the stream, in which deep samples are little-endian
	weights     [3][3]float32 // by output plane, then by input plane
	offsets     [3]float32
	row, chroma []float32
}

func newSampleConverter(h streamHeader, info streamInfo) *sampleConverter {
	const negligibleWeight = 1e-9
	c := &sampleConverter{layout: h.layout, input: h.newPackedFrame(), row: make([]float32, h.width), chroma: make([]float32, h.width)}
	toYCbCr, toRGB := getRGBToYCbCr(redWeight, blueWeight), getYCbCrToRGB(redWeight, blueWeight)
	if weights, ok := lumaWeights[info.colorSpace]; ok {
		toRGB = getYCbCrToRGB(weights[0], weights[1])
	}
	step, fullRange := float64(int(1)<<(h.bitDepth-8)), float64(int(1)<<h.bitDepth-1)
	origins, ranges := [3]float64{0, 128 * step, 128 * step}, [3]float64{fullRange, fullRange, fullRange}
	if h.isLimitedRange {
		origins[0], ranges = 16*step, [3]float64{219 * step, 224 * step, 224 * step}
	}
	if info.rgbFormat != "" {
		origins, toRGB = [3]float64{}, colorMatrix{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}
	}
	for output := range h.planes {
		offset := float64(min(output, 1) * h.getNeutralChroma())
		for input := range h.planes {
			weight := 0.0
			for channel := range toRGB {
				weight += toYCbCr[output][channel] * toRGB[channel][input]
			}
			if weight*weight > negligibleWeight*negligibleWeight {
				weight *= float64(h.getMaxSample()) / ranges[input]
				c.weights[output][input] = float32(weight)
				offset -= weight * origins[input]
			}
		}
		c.offsets[output] = float32(offset)
	}
	return c
}

// convertFrame writes the first planeCount planes of the frame in c.input to dst. Between YCbCr
// matrices chroma does not depend on luma, so no plane is ever downsampled.
func (c *sampleConverter) convertFrame(dst packedFrame, planeCount int) {
	for output := range planeCount {
		width, height := c.getPlaneSize(output)
		row := c.row[:width]
		for y := range height {
			chroma := row
			if c.getShift(output) < c.shift {
				chroma = c.chroma[:(width+1)/2]
			}
			for x := range chroma {
				chroma[x] = c.offsets[output]
			}
			for input := 1; input < c.planes; input++ {
				c.addInputRow(chroma, c.weights[output][input], input, y>>(c.shift-c.getShift(output)))
			}
			if c.getShift(output) < c.shift {
				linalg.Stretch(row, chroma)
			}
			c.addInputRow(row, c.weights[output][0], 0, y)
			from, to := c.getRowRange(output, y)
			if !c.deep {
				linalg.RoundBytes(dst[from:to], row)
				continue
			}
			for x, value := range row {
				dst.setSample(from+x, value)
			}
		}
	}
}

// addInputRow adds weight times row y of an input plane to dst.
func (c *sampleConverter) addInputRow(dst []float32, weight float32, plane, y int) {
	from, _ := c.getRowRange(plane, y)
	switch {
	case weight == 0:
	case c.deep:
		for x := range dst {
			dst[x] += weight * float32(binary.LittleEndian.Uint16(c.input[2*(from+x):]))
		}
	default:
		linalg.AddScaledBytes(dst, weight, c.input[from:])
	}
}
