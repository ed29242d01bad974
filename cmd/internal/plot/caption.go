package plot

import "strings"

// Captioned is a figure with a caption under it, such as its identification and units.
type Captioned struct {
	Figure  Figure
	Caption string
}

// wrapCaption returns the caption's lines at the figure's width.
func (f Captioned) wrapCaption() (lines []string) {
	width, _ := f.Figure.computeSize()
	for word := range strings.FieldsSeq(f.Caption) {
		if last := len(lines) - 1; last >= 0 && newLabelStyle(start).width(lines[last]+" "+word) <= width-2*margin {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

func (f Captioned) computeSize() (width, height float64) {
	width, height = f.Figure.computeSize()
	return width, height + lineHeight*float64(len(f.wrapCaption())) + margin
}

func (f Captioned) draw(c canvas, area box) {
	lines := f.wrapCaption()
	area.bottom -= lineHeight*float64(len(lines)) + margin
	f.Figure.draw(c, area)
	for k, line := range lines {
		c.drawText(point{area.left + margin, area.bottom + lineHeight*(float64(k)+0.5)}, line, newLabelStyle(start).withMaxWidth(area.width()-2*margin))
	}
}
