// Command film writes the synthetic street clip as a CDnet sequence, or the manual's figure of it.
package main

import (
	"context"
	"flag"
	"image"
	"image/draw"
	"log"
	"slices"

	"github.com/varfit/varfit/video"
	"github.com/varfit/varfit/video/internal/street"
)

func main() {
	sequence := flag.String("sequence", "", "write frames and ground truth into this `directory`")
	figure := flag.String("figure", "", "write a subset frames and their parts to this PNG `file`")
	flag.Parse()
	clip := street.Clip{Width: 320, Height: 240, Frames: 1000, StopFrame: 120, LeaveFrame: 800, Noise: 2, Illumination: street.ComputeCloudIllumination}
	var err error
	switch {
	case *sequence != "":
		err = clip.Save(*sequence)
	case *figure != "":
		clip.Width, clip.Height = 200, 150
		err = writeFigure(*figure, clip, []int{105, 330, 560, 795})
	default:
		flag.Usage()
	}
	if err != nil {
		log.Fatal(err)
	}
}

// writeFigure gives each numbered frame a column: the frame, its background and its foreground.
func writeFigure(path string, scene street.Clip, numbers []int) error {
	const gap = 4
	frames, _ := scene.Images()
	clip, err := video.FromImages(frames, video.ClipOptions{})
	if err != nil {
		return err
	}
	canvas := image.NewRGBA(image.Rect(0, 0, len(numbers)*(scene.Width+gap)-gap, 3*(scene.Height+gap)-gap))
	draw.Draw(canvas, canvas.Rect, image.White, image.Point{}, draw.Src)
	for chunk, err := range video.Separate(context.Background(), clip, video.Options{}) {
		if err != nil {
			return err
		}
		for _, r := range chunk {
			if column := slices.Index(numbers, r.Number); column >= 0 {
				for row, part := range []image.Image{r.Frame(), r.Background(), r.Foreground()} {
					corner := image.Pt(column*(scene.Width+gap), row*(scene.Height+gap))
					draw.Draw(canvas, part.Bounds().Add(corner), part, image.Point{}, draw.Src)
				}
			}
		}
	}
	return street.SavePNG(path, canvas)
}
