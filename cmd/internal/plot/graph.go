package plot

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
)

// A Graph is nodes on a circle, in their order, and arrows between them. An arrow is blue for a
// positive weight and orange for a negative one, and as wide as the weight is large. A large graph
// shows its first edges, as many as stay readable, with only their nodes, and says so.
type Graph struct {
	Title    string
	Nodes    []string
	Edges    []Edge // the most important first; one from a node to itself is not drawn
	MaxEdges int    // edges to draw; 0 is 120

	IsUndirected bool // draw lines without arrowheads
}

// An Edge is an arrow between two of a Graph's nodes.
type Edge struct {
	From, To int
	Weight   float64
	IsDashed bool // draw it paler and dashed, as for an unconfirmed edge
}

const (
	maxNodes                = 80
	maxEdges                = 120
	maxHorizontalLabelNodes = 20 // with more, names are rotated to point outward
	nodeRadius              = 5.0
)

// selectVisible returns the nodes to draw in their order around the circle, the edges to draw, and how many were left out.
func (g Graph) selectVisible() (nodes []int, edges []Edge, omitted int) {
	used := map[int]bool{}
	for _, e := range g.Edges {
		if e.From == e.To || !isFinite(e.Weight) || min(e.From, e.To) < 0 || max(e.From, e.To) >= len(g.Nodes) {
			continue
		}
		if omitted > 0 || len(edges) == cmp.Or(g.MaxEdges, maxEdges) || len(used) >= maxNodes && len(g.Nodes) > maxNodes {
			omitted++
			continue
		}
		edges, used[e.From], used[e.To] = append(edges, e), true, true
	}
	for i := 0; i < len(g.Nodes) && len(g.Nodes) <= maxNodes/2; i++ {
		used[i] = true
	}
	return slices.Sorted(maps.Keys(used)), edges, omitted
}

// measureLayout returns the radius of the circle of nodes, and the space for names beside and above it.
func (g Graph) measureLayout(nodes []int) (radius float64, labelSize point) {
	for _, node := range nodes {
		labelSize.x = max(labelSize.x, newLabelStyle(start).withMaxWidth(maxNameWidth).measureMaxWidth(g.Nodes[node:node+1])+2*margin+nodeRadius)
	}
	labelSize.y = labelSize.x
	if len(nodes) <= maxHorizontalLabelNodes {
		labelSize.y = 2 * lineHeight
	}
	return min(130+4*float64(len(nodes)), 280), labelSize
}

func (g Graph) computeSize() (width, height float64) {
	nodes, _, _ := g.selectVisible()
	radius, labelSize := g.measureLayout(nodes)
	return max(2*(radius+labelSize.x), 480), 2*(radius+labelSize.y) + getTitleHeight(g.Title) + 2*lineHeight
}

func (g Graph) draw(c canvas, area box) {
	nodes, edges, omitted := g.selectVisible()
	var entries []legendEntry
	if slices.ContainsFunc(edges, func(e Edge) bool { return e.Weight < 0 }) {
		entries = []legendEntry{{"positive", getSignColor(1)}, {"negative", getSignColor(-1)}}
	}
	area = drawLegend(c, drawTitle(c, area, g.Title, 13), entries)
	area.bottom -= lineHeight
	if footer := (point{area.left + margin, area.bottom + 6}); omitted > 0 {
		c.drawText(footer, fmt.Sprintf("The leading %d of %d edges.", len(edges), len(edges)+omitted), newLabelStyle(start))
	} else if len(edges) == 0 {
		c.drawText(footer, "No edges.", newLabelStyle(start))
	}

	radius, _ := g.measureLayout(nodes)
	positions := map[int]point{}
	for i, node := range nodes {
		angle := 2*math.Pi*float64(i)/float64(len(nodes)) - math.Pi/2
		outward := point{math.Cos(angle), math.Sin(angle)}
		positions[node] = area.getCenter().add(outward.scale(radius))
		c.drawDot(positions[node], nodeRadius, textColor)
		drawNodeName(c, positions[node], outward, g.Nodes[node], len(nodes) <= maxHorizontalLabelNodes)
	}
	maxWeight := math.SmallestNonzeroFloat64
	for _, e := range edges {
		maxWeight = max(maxWeight, math.Abs(e.Weight))
	}
	for _, e := range slices.Backward(edges) {
		stroke := strokeStyle{applyOpacity(getSignColor(e.Weight), 0.8), 0.7 + 2.8*(math.Abs(e.Weight)/maxWeight), e.IsDashed}
		if e.IsDashed {
			stroke.color = applyOpacity(stroke.color, 0.4)
		}
		drawEdge(c, positions[e.From], positions[e.To], area.getCenter(), stroke, !g.IsUndirected)
	}
}

func drawNodeName(c canvas, node, outward point, name string, isHorizontal bool) {
	style, distance := textStyle{size: 11, color: textColor, maxWidth: maxNameWidth}, nodeRadius+5
	if outward.x < 0 {
		style.anchor = end
	}
	if !isHorizontal {
		style.degrees = math.Atan(outward.y/outward.x) * 180 / math.Pi
	} else {
		distance += 3
	}
	if isHorizontal && math.Abs(outward.x) < 0.01 {
		style.anchor, distance = middle, distance+6
	}
	c.drawText(node.add(outward.scale(distance)), name, style)
}

// drawEdge draws a curve that bows toward center, and a little to its left, so that the two
// arrows of a pair stay apart and those between neighbors stay clear of the names.
func drawEdge(c canvas, from, to, center point, stroke strokeStyle, hasHead bool) {
	chord, midway := to.subtract(from), from.add(to).scale(0.5)
	controlPoint := midway.add(center.subtract(midway).scale(0.4)).add(point{chord.y, -chord.x}.scale(0.08))
	getDirection := func(p point) point { return controlPoint.subtract(p).scale(1 / controlPoint.subtract(p).getLength()) }
	back, head := getDirection(to), 6+1.5*stroke.width
	if !hasHead {
		head = 0
	}
	tail, tip := from.add(getDirection(from).scale(nodeRadius+1)), to.add(back.scale(nodeRadius+2))
	headBase, headOffset := tip.add(back.scale(head)), point{back.y, -back.x}.scale(0.4*head)
	curve := make([]point, 21)
	for i := range curve {
		t := float64(i) / float64(len(curve)-1)
		curve[i] = tail.scale((1 - t) * (1 - t)).add(controlPoint.scale(2 * t * (1 - t))).add(headBase.scale(t * t))
	}
	c.drawLine(curve, stroke)
	if hasHead {
		c.fillPolygon([]point{tip, headBase.add(headOffset), headBase.subtract(headOffset)}, stroke.color)
	}
}
