// Package street draws a synthetic clip whose true foreground is known, for tests, benchmarks and
// the manual: two cars pass again and again, and a person walks in, stands still and walks on.
package street

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"

	"github.com/varfit/varfit/internal/parallel"
)

// An Illumination gives the brightness, around 1, in frame t at a position whose coordinates run from 0 to 1.
type Illumination func(t int, x, y float64) float64

// A Clip describes what happens in the street.
type Clip struct {
	Width, Height, Frames int
	StopFrame, LeaveFrame int          // the frames between which the person stands still
	Noise                 float64      // its standard deviation, in gray levels
	Illumination          Illumination // nil for constant illumination
}

// ComputeCloudIllumination returns an illumination that drifts, differently from left to right.
func ComputeCloudIllumination(t int, x, _ float64) float64 {
	return 1 + 0.25*math.Sin(float64(t)/70) + 0.3*(x-0.5)*math.Sin(float64(t)/45)
}

// A box is a rectangle of one color, in an image whose sides are 100 long.
type box struct {
	x, y, width, height float64
	r, g, b             uint8
}

func (c Clip) paintBoxes(dst *image.RGBA, boxes []box, shift float64) {
	for _, b := range boxes {
		corner := func(x, y float64) image.Point {
			return image.Pt(int(math.Round((x+shift)*float64(c.Width)/100)), int(math.Round(y*float64(c.Height)/100)))
		}
		area := image.Rectangle{Min: corner(b.x, b.y), Max: corner(b.x+b.width, b.y+b.height)}
		draw.Draw(dst, area, image.NewUniform(color.RGBA{b.r, b.g, b.b, 255}), image.Point{}, draw.Src)
	}
}

func listSceneryBoxes() []box {
	boxes := []box{{0, 0, 100, 45, 140, 165, 190}, {0, 45, 100, 17, 160, 155, 145}, {0, 62, 100, 38, 95, 95, 100}}
	for i := range 5 {
		left, top := 1+20*float64(i), 4+float64(i*7%15)
		boxes = append(boxes, box{left, top, 18, 45 - top, uint8(165 - 12*i), uint8(115 + 5*i), 100}, box{left + 3, 80, 10, 2, 185, 185, 175})
		for y := top + 3; y < 39; y += 9 {
			boxes = append(boxes, box{left + 3, y, 4, 5, 75, 90, 110}, box{left + 11, y, 4, 5, 75, 90, 110})
		}
	}
	return boxes
}

func listCarBoxes(y float64, r, g, b uint8) []box {
	return []box{
		{0, y + 5, 22, 7, r, g, b}, {5, y, 12, 5, r, g, b}, {7, y + 1, 8, 4, 175, 195, 205},
		{3, y + 10, 4, 4, 25, 25, 25}, {15, y + 10, 4, 4, 25, 25, 25},
	}
}

var person = []box{{1.5, 33, 4, 6, 70, 45, 30}, {0, 39, 7, 11, 20, 130, 60}, {1, 50, 5, 10, 30, 35, 70}}

// A randomPair is a uniform variate from −0.5 to 0.5, and a standard normal one.
type randomPair struct{ uniform, normal float64 }

// getRandomTable returns the variates of every frame's texture and noise.
var getRandomTable = sync.OnceValue(func() *[1 << 16]randomPair {
	table, random := new([1 << 16]randomPair), rand.New(rand.NewPCG(0, 0))
	for i := range table {
		table[i] = randomPair{random.Float64() - 0.5, random.NormFloat64()}
	}
	return table
})

// Draw returns frame t, counted from 0, and its true mask. Unless hasObjects is set, the street is empty.
func (c Clip) Draw(t int, hasObjects bool) (*image.RGBA, *image.Gray) {
	bounds := image.Rect(0, 0, c.Width, c.Height)
	frame, front, mask := image.NewRGBA(bounds), image.NewRGBA(bounds), image.NewGray(bounds)
	c.paintBoxes(frame, listSceneryBoxes(), 0)
	if hasObjects {
		c.paintBoxes(front, person, 46+1.5*float64(min(t-c.StopFrame, 0)+max(t-c.LeaveFrame, 0)))
		c.paintBoxes(front, listCarBoxes(64, 185, 35, 35), 100-math.Mod(1.1*float64(t), 130))
		c.paintBoxes(front, listCarBoxes(84, 190, 165, 30), math.Mod(1.7*float64(t), 140)-22)
		draw.Draw(frame, bounds, front, image.Point{}, draw.Over)
	}
	const noiseStride = 20011 // a prime, so that each frame takes a different range of the table
	table := getRandomTable()
	for i := range mask.Pix {
		mask.Pix[i] = front.Pix[4*i+3]
		texture, brightness := 1+0.16*table[uint16(i)].uniform*float64(1-mask.Pix[i]/255), 1.0
		if c.Illumination != nil {
			brightness = c.Illumination(t, float64(i%c.Width)/float64(c.Width), float64(i/c.Width)/float64(c.Height))
		}
		noiseSample := c.Noise*table[uint16(t*noiseStride+i)].normal + 0.5
		for j := 4 * i; j < 4*i+3; j++ {
			frame.Pix[j] = uint8(min(max(int(float64(frame.Pix[j])*texture*brightness+noiseSample), 0), 255))
		}
	}
	return frame, mask
}

// Images returns every frame and its true mask.
func (c Clip) Images() (frames, masks []image.Image) {
	frames, masks = make([]image.Image, c.Frames), make([]image.Image, c.Frames)
	parallel.Do(c.Frames, func(_, t int) { frames[t], masks[t] = c.Draw(t, true) })
	return frames, masks
}

// Save writes the clip as a CDnet sequence: JPEG frames in directory/input, and masks in directory/groundtruth.
func (c Clip) Save(directory string) error {
	frames, masks := c.Images()
	for t := range frames {
		err := errors.Join(
			writeFile(filepath.Join(directory, "input", fmt.Sprintf("in%06d.jpg", t+1)), func(w io.Writer) error {
				return jpeg.Encode(w, frames[t], &jpeg.Options{Quality: 90})
			}),
			SavePNG(filepath.Join(directory, "groundtruth", fmt.Sprintf("gt%06d.png", t+1)), masks[t]))
		if err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(directory, "temporalROI.txt"), fmt.Appendln(nil, 1, c.Frames), 0o666)
}

// SavePNG writes an image, and creates its directory.
func SavePNG(path string, img image.Image) error {
	return writeFile(path, func(w io.Writer) error { return png.Encode(w, img) })
}

func writeFile(path string, encode func(io.Writer) error) error {
	var data bytes.Buffer
	if err := errors.Join(encode(&data), os.MkdirAll(filepath.Dir(path), 0o777)); err != nil {
		return err
	}
	return os.WriteFile(path, data.Bytes(), 0o666)
}
