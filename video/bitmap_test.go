package video

import (
	"image"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/varfit/varfit/internal/seeded"
)

func drawBitmap(t *rapid.T) bitmap {
	b := newBitmap(rapid.SampledFrom([]int{1, 5, 63, 64, 65, 128, 140}).Draw(t, "width"), rapid.IntRange(1, 12).Draw(t, "height"))
	for range rapid.IntRange(0, 60).Draw(t, "runs") {
		from := rapid.IntRange(0, b.width-1).Draw(t, "from")
		to := min(b.width, from+rapid.IntRange(1, 70).Draw(t, "length"))
		b.setRuns([]run{{rapid.IntRange(0, b.height-1).Draw(t, "y"), from, to}})
	}
	return b
}

// newBitmapFromPredicate builds a bitmap of b's size from a definition.
func newBitmapFromPredicate(b bitmap, holds func(x, y int) bool) bitmap {
	out := b.newBitmap()
	for y := range b.height {
		for x := range b.width {
			if holds(x, y) {
				out.getRow(y)[x/64] |= 1 << (x % 64)
			}
		}
	}
	return out
}

func countNeighbors(x, y, radius int, holds func(x, y int) bool) (n int) {
	for dy := -radius; dy <= radius; dy++ {
		for dx := -radius; dx <= radius; dx++ {
			if holds(x+dx, y+dy) {
				n++
			}
		}
	}
	return n
}

func TestMorphologyMatchesItsDefinitions(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		b, radius := drawBitmap(t), rapid.IntRange(1, 4).Draw(t, "radius")
		check := func(name string, actual bitmap, holds func(x, y int) bool) {
			if !slices.Equal(actual.words, newBitmapFromPredicate(b, holds).words) {
				t.Fatalf("%s differs from its definition", name)
			}
		}
		dilated := b.dilate(radius)
		check("dilated", dilated, func(x, y int) bool { return countNeighbors(x, y, radius, b.contains) > 0 })
		check("closed", b.closeGaps(radius), func(x, y int) bool { return countNeighbors(x, y, radius, dilated.getComplement().contains) == 0 })
		check("complement", b.getComplement(), func(x, y int) bool { return !b.contains(x, y) })
		filled := b.clone()
		for _, c := range b.getComplement().findComponents() {
			touchesBorder := slices.ContainsFunc(c, func(r run) bool { return r.y == 0 || r.y == b.height-1 || r.from == 0 || r.to == b.width })
			if !touchesBorder && 100*c.getArea() <= b.width*b.height {
				filled.setRuns(c)
			}
		}
		check("filled", b.clone().fillHoles(), filled.contains)
		check("median", b.filterMedian(), func(x, y int) bool {
			return countNeighbors(x, y, 1, func(x, y int) bool { return b.contains(x, min(max(y, 0), b.height-1)) }) >= 5
		})
	})
}

func TestComponentsMatchFloodFill(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		b, total := drawBitmap(t), 0
		for _, g := range b.findComponents() {
			flooded := map[image.Point]bool{}
			var flood func(p image.Point)
			flood = func(p image.Point) {
				if b.contains(p.X, p.Y) && !flooded[p] {
					flooded[p] = true
					for _, direction := range []image.Point{{X: -1}, {X: 1}, {Y: -1}, {Y: 1}} {
						flood(p.Add(direction))
					}
				}
			}
			flood(image.Pt(g[0].from, g[0].y))
			expected := newBitmapFromPredicate(b, func(x, y int) bool { return flooded[image.Pt(x, y)] })
			if g.getArea() != len(flooded) || expected.countOverlap(g) != len(flooded) {
				t.Fatalf("a component has %d pixels, %d of them among the %d flooded", g.getArea(), expected.countOverlap(g), len(flooded))
			}
			total += g.getArea()
		}
		if total != b.getArea() {
			t.Fatalf("the components have %d pixels of %d", total, b.getArea())
		}
	})
}

func TestMediansMatchSorting(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		const n = 11
		frames := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) frame {
			return rapid.SliceOfN(rapid.Uint16(), n, n).Draw(t, "frame")
		}), 1, 40).Draw(t, "frames")
		centered := newSeries(frames).subtractImage(slices.Repeat([]float32{100}, n))
		medians, sizes := centered.computeMedian(len(frames), n), centered.computeMedianMagnitude(len(frames), n)
		for i := range n {
			var values, absolute []int
			for _, f := range frames {
				values, absolute = append(values, int(f[i])-100), append(absolute, max(int(f[i])-100, 100-int(f[i])))
			}
			slices.Sort(values)
			slices.Sort(absolute)
			if middle := len(frames) / 2; int(medians[i]) != values[middle] || int(sizes[i]) != absolute[middle] {
				t.Fatalf("median %v and median size %v of %v", medians[i], sizes[i], values)
			}
		}
	})
}

func TestDilationRadiusMayExceedWordSize(t *testing.T) {
	b := newBitmap(400, 300)
	b.setRuns([]run{{150, 200, 201}})
	if actual, expected := b.dilate(144).getArea(), 289*289; actual != expected {
		t.Errorf("the dilated pixel has an area of %d, expected %d", actual, expected)
	}
}
