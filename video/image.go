package video

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"math"
)

// The weights of red and blue in BT.601 luma, which JPEG and all frames here use.
const (
	redWeight  = 0.299
	blueWeight = 0.114
)

// getLayout returns the smallest layout that suits img.
func getLayout(img image.Image) layout {
	l := newLayout(img.Bounds().Dx(), img.Bounds().Dy(), img.ColorModel())
	if planar, ok := img.(*image.YCbCr); ok && planar.SubsampleRatio != image.YCbCrSubsampleRatio444 {
		l.shift = 1
	}
	return l
}

// newLayout returns the layout, without chroma subsampling, of images in a color model.
func newLayout(width, height int, model color.Model) layout {
	l := layout{width: width, height: height, planes: 3}
	if model == color.GrayModel || model == color.Gray16Model {
		l.planes = 1
	}
	l.deep = model == color.Gray16Model || model == color.RGBA64Model || model == color.NRGBA64Model
	return l
}

// includeFormat extends l to the planes and the bit depth of other.
func (l *layout) includeFormat(other layout) {
	l.planes, l.deep = max(l.planes, other.planes), l.deep || other.deep
}

// storeImage converts img, which has the layout's size, into dst. Transparent pixels become black.
func (l layout) storeImage(dst packedFrame, img image.Image) {
	if l.deep {
		l.storeDeepImage(dst, img)
		return
	}
	src := convertToYCbCr(img)
	origin := src.Rect.Min
	for y := range l.height {
		copy(dst[y*l.width:][:l.width], src.Y[src.YOffset(origin.X, origin.Y+y):])
	}
	for plane, samples := range [][]uint8{src.Cb, src.Cr}[:l.planes-1] {
		_, height := l.getPlaneSize(plane + 1)
		for y := range height {
			from, to := l.getRowRange(plane+1, y)
			row, top := dst[from:to], origin.Y+y<<l.shift
			if src.SubsampleRatio == l.getSubsampleRatio() && origin == (image.Point{}) {
				copy(row, samples[src.COffset(0, top):])
				continue
			}
			for x := range row {
				row[x] = samples[src.COffset(origin.X+x<<l.shift, top)]
			}
		}
	}
}

func (l layout) storeDeepImage(dst packedFrame, img image.Image) {
	if l.planes == 1 {
		draw.Draw(&image.Gray16{Pix: dst, Stride: 2 * l.width, Rect: l.getBounds()}, l.getBounds(), img, img.Bounds().Min, draw.Src)
		return
	}
	src := image.NewRGBA64(l.getBounds())
	draw.Draw(src, src.Rect, img, img.Bounds().Min, draw.Src)
	toYCbCr := getRGBToYCbCr(redWeight, blueWeight)
	for plane, weights := range toYCbCr {
		width, height := l.getPlaneSize(plane)
		shift, origin := l.getShift(plane), float64(min(plane, 1)*l.getNeutralChroma())
		for y := range height {
			from, _ := l.getRowRange(plane, y)
			for x := range width {
				pixel := src.RGBA64At(x<<shift, y<<shift)
				dst.setSample(from+x, float32(origin+weights[0]*float64(pixel.R)+weights[1]*float64(pixel.G)+weights[2]*float64(pixel.B)))
			}
		}
	}
}

// A colorMatrix maps three color components to three others. Chroma is centered on zero.
type colorMatrix [3][3]float64

// getRGBToYCbCr returns the matrix of the YCbCr whose luma has the given weights of red and blue.
func getRGBToYCbCr(red, blue float64) colorMatrix {
	green := 1 - red - blue
	return colorMatrix{
		{red, green, blue},
		{-red / (2 - 2*blue), -green / (2 - 2*blue), 0.5},
		{0.5, -green / (2 - 2*red), -blue / (2 - 2*red)},
	}
}

// getYCbCrToRGB returns the inverse of getRGBToYCbCr.
func getYCbCrToRGB(red, blue float64) colorMatrix {
	green := 1 - red - blue
	return colorMatrix{
		{1, 0, 2 - 2*red},
		{1, -blue * (2 - 2*blue) / green, -red * (2 - 2*red) / green},
		{1, 2 - 2*blue, 0},
	}
}

func (l layout) getSubsampleRatio() image.YCbCrSubsampleRatio {
	if l.shift == 1 {
		return image.YCbCrSubsampleRatio420
	}
	return image.YCbCrSubsampleRatio444
}

func convertToYCbCr(img image.Image) *image.YCbCr {
	switch img := img.(type) {
	case *image.YCbCr:
		return img
	case *image.Gray: // every row shares one row of neutral chroma
		chroma := bytes.Repeat([]byte{128}, img.Rect.Dx())
		return &image.YCbCr{Y: img.Pix, YStride: img.Stride, Cb: chroma, Cr: chroma, Rect: img.Rect}
	}
	src := convertToRGBA(img)
	dst := image.NewYCbCr(src.Rect, image.YCbCrSubsampleRatio444)
	for y := range src.Rect.Dy() {
		row, start := src.Pix[y*src.Stride:], y*dst.YStride
		luma, cb, cr := dst.Y[start:][:dst.YStride], dst.Cb[start:], dst.Cr[start:]
		for x := range luma {
			luma[x], cb[x], cr[x] = color.RGBToYCbCr(row[4*x], row[4*x+1], row[4*x+2])
		}
	}
	return dst
}

func convertToRGBA(img image.Image) *image.RGBA {
	rgba, ok := img.(*image.RGBA)
	if !ok {
		rgba = image.NewRGBA(img.Bounds())
		draw.Draw(rgba, rgba.Rect, img, rgba.Rect.Min, draw.Src)
	}
	return rgba
}

// getImage returns src as an *image.Gray, *image.Gray16 or *image.YCbCr that shares its memory, or as
// an *image.RGBA64.
func (l layout) getImage(src packedFrame) image.Image {
	switch {
	case l.planes == 1 && l.deep:
		return &image.Gray16{Pix: src, Stride: 2 * l.width, Rect: l.getBounds()}
	case l.planes == 1:
		return &image.Gray{Pix: src, Stride: l.width, Rect: l.getBounds()}
	case l.deep:
		return l.convertToRGBA64(src)
	}
	cb, end := l.getRowRange(1, 0)
	cr, _ := l.getRowRange(2, 0)
	return &image.YCbCr{
		Y: src[:cb], Cb: src[cb:cr], Cr: src[cr:], YStride: l.width, CStride: end - cb,
		SubsampleRatio: l.getSubsampleRatio(), Rect: l.getBounds(),
	}
}

func (l layout) convertToRGBA64(src packedFrame) *image.RGBA64 {
	dst := image.NewRGBA64(l.getBounds())
	toRGB, channels := getYCbCrToRGB(redWeight, blueWeight), packedFrame(dst.Pix)
	for y := range l.height {
		for x := range l.width {
			first, luma := 4*(y*l.width+x), float64(l.getSample(src, y*l.width+x))
			cb := float64(int(l.getSample(src, l.getIndex(1, x, y))) - l.getNeutralChroma())
			cr := float64(int(l.getSample(src, l.getIndex(2, x, y))) - l.getNeutralChroma())
			for channel, weights := range toRGB {
				channels.setSample(first+channel, float32(luma+weights[1]*cb+weights[2]*cr))
			}
			channels.setSample(first+3, math.MaxUint16)
		}
	}
	return dst
}
