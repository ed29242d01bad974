package file

import (
	"math"
	"slices"
	"strings"

	"github.com/varfit/varfit/internal/list"
)

// getKeys returns for each row the texts of the given columns, joined.
func (t *table) getKeys(columns, rows []int) []string {
	keys, parts := make([]string, len(rows)), make([]string, len(columns))
	for k, i := range rows {
		if k > 0 && t.hasSameCells(columns, i, rows[k-1]) {
			keys[k] = keys[k-1]
			continue
		}
		for c, j := range columns {
			parts[c] = t.unescapeName(t.getText(t.getCell(i, j)))
		}
		keys[k] = strings.Join(parts, "_")
	}
	return keys
}

func (g *grid) hasSameCells(columns []int, a, b int) bool {
	for _, j := range columns {
		if math.Float64bits(g.getCell(a, j)) != math.Float64bits(g.getCell(b, j)) {
			return false
		}
	}
	return true
}

// enumerate numbers entries by first appearance, and returns the position of each first one.
func enumerate[T comparable](n int, getEntry func(k int) T) (numbers, firsts []int) {
	numbers = make([]int, n)
	known := map[T]int{}
	var previous T
	for k := range numbers {
		key := getEntry(k)
		if k > 0 && key == previous { // as in a sorted table
			numbers[k] = numbers[k-1]
			continue
		}
		number, ok := known[key]
		if !ok {
			number, known[key], firsts = len(firsts), len(firsts), append(firsts, k)
		}
		numbers[k], previous = number, key
	}
	return numbers, firsts
}

// getLevels numbers the body's rows by what they have in the given columns.
func (t *table) getLevels(columns ...int) (numbers, firsts []int) {
	if len(columns) != 1 {
		keys := t.getKeys(columns, t.body)
		return enumerate(len(keys), func(k int) string { return keys[k] })
	}
	// Equal cells have equal texts, so only the distinct cells are compared as text.
	j := columns[0]
	numbers, firsts = enumerate(len(t.body), func(k int) uint64 { return math.Float64bits(t.getCell(t.body[k], j)) })
	if !slices.ContainsFunc(firsts, func(k int) bool { return math.IsNaN(t.getCell(t.body[k], j)) }) {
		return numbers, firsts
	}
	keys := t.getKeys(columns, list.Pick(t.body, firsts))
	levels, firstCells := enumerate(len(keys), func(k int) string { return keys[k] })
	return list.Pick(levels, numbers), list.Pick(firsts, firstCells)
}

// crossLevels numbers the pairs of an entry of groups and one of levelCount levels, and returns how many are distinct.
func crossLevels(groups, levels []int, levelCount int) (numbers []int, count int) {
	const maxSparsity = 4 // up to this many table entries for each row, a table is cheaper than a map
	getPair := func(k int) int { return groups[k]*levelCount + levels[k] }
	pairCount := (slices.Max(groups) + 1) * levelCount
	if pairCount > maxSparsity*len(groups) {
		numbers, firsts := enumerate(len(groups), getPair)
		return numbers, len(firsts)
	}
	numbers = make([]int, len(groups))
	ranks := make([]int, pairCount) // from 1; 0 for a pair that has not occurred
	for k := range numbers {
		pair := getPair(k)
		if ranks[pair] == 0 {
			count++
			ranks[pair] = count
		}
		numbers[k] = ranks[pair] - 1
	}
	return numbers, count
}

// countBlocks returns the number of maximal sequences of equal levels.
func countBlocks(levels []int) (count int) {
	for k := range levels {
		if k == 0 || levels[k] != levels[k-1] {
			count++
		}
	}
	return count
}

// isBalanced reports whether each of levelCount levels occurs equally often.
func isBalanced(levels []int, levelCount int) bool {
	counts := make([]int, levelCount)
	for _, level := range levels {
		counts[level]++
		if counts[level]*levelCount > len(levels) {
			return false
		}
	}
	return true
}
