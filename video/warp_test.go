package video

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/varfit/varfit/internal/seeded"
)

func TestWarpsMatchTheirDefinitions(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		b, random := drawBitmap(t), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		l := layout{width: b.width, height: b.height, planes: 1}
		var motion transform
		for i, amplitude := range [...]float64{6, 0.1, 0.1, 6, 0.1, 0.1} {
			motion[i] = amplitude * (2*random.Float64() - 1) * random.Float64()
		}
		src := l.newFrame()
		for i := range src {
			src[i] = uint16(random.IntN(1000))
		}
		getSample := func(x, y float64) float64 {
			return float64(src[min(max(int(y), 0), l.height-1)*l.width+min(max(int(x), 0), l.width-1)])
		}
		warpedBitmap := warpBitmap(b, motion)
		for i, actual := range l.warpFrame(l.newFrame(), src, motion) {
			x, y := motion.mapPoint(float64(i%l.width), float64(i/l.width))
			expected := 0.0
			for corner := range 4 {
				u, v := math.Floor(x)+float64(corner%2), math.Floor(y)+float64(corner/2)
				expected += (1 - math.Abs(x-u)) * (1 - math.Abs(y-v)) * getSample(u, v)
			}
			if math.Abs(float64(actual)-expected) > 0.55 {
				t.Fatalf("sample %d under %v is %d, expected %.2f", i, motion, actual, expected)
			}
			isTie := min(math.Abs(math.Remainder(x+0.5, 1)), math.Abs(math.Remainder(y+0.5, 1))) < 1e-4
			isExpected := b.contains(min(max(int(math.Round(x)), 0), l.width-1), min(max(int(math.Round(y)), 0), l.height-1))
			if !isTie && warpedBitmap.contains(i%l.width, i/l.width) != isExpected {
				t.Fatalf("pixel %d under %v is %v, expected %v", i, motion, !isExpected, isExpected)
			}
		}
	})
}
