package video_test

import (
	"context"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"log"

	"github.com/varfit/varfit/video"
)

// A white square crosses a gray scene that grows brighter.
func ExampleSeparate() {
	var frames []image.Image
	for t := range 40 {
		frame := image.NewGray(image.Rect(0, 0, 100, 60))
		draw.Draw(frame, frame.Rect, image.NewUniform(color.Gray{Y: uint8(80 + t)}), image.Point{}, draw.Src)
		draw.Draw(frame, image.Rect(2*t, 20, 2*t+10, 30), image.White, image.Point{}, draw.Src)
		frames = append(frames, frame)
	}
	clip, err := video.FromImages(frames, video.ClipOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for chunk, err := range video.Separate(context.Background(), clip, video.Options{}) {
		if err != nil {
			log.Fatal(err)
		}
		r := chunk[30]
		fmt.Println(r.Name, r.Frame().At(65, 25), r.Background().At(65, 25), r.Mask().At(65, 25), r.Mask().At(5, 5))
	}
	// Output: frame000031 {255} {110} {255} {0}
}

func ExampleExport() {
	ctx := context.Background()
	clip, err := video.Open(ctx, "street.mp4", video.ClipOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer clip.Close()
	summary, err := video.Export(ctx, clip, video.ExportOptions{Folder: "parts", Parts: []video.Part{video.Masks}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Frames, "masks are in parts/masks")
}
